package classify

import (
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// A standing grid gets a new classifier in each epoch. That one is given what the
// last has left: the runs of the batches under way, and the claims of those delivered.

// inherit gives a batch's tasks the runs that they have had.
func (c *classifier) inherit(b *batch, runs []protocol.EarlierRun) {
	if runs == nil {
		return
	}
	tasks := make(map[protocol.JobID]*task, len(b.tasks))
	for i := range b.tasks {
		tasks[b.tasks[i].ID] = &b.tasks[i]
	}
	for _, earlier := range runs {
		if t := tasks[earlier.Task]; t != nil {
			t.earlier = append(t.earlier, &earlier)
		}
		if earlier.State == "" {
			c.unclaimed[earlier.Job] = &earlier
		}
	}
}

// noteEarlierEnd reports whether an outcome is that of an earlier run which stands
// for no run yet. It may still come to.
func (c *classifier) noteEarlierEnd(o *protocol.Outcome) bool {
	earlier := c.unclaimed[o.Job]
	if earlier == nil {
		return false
	}
	earlier.State, earlier.Result = o.State, o.Result
	delete(c.unclaimed, o.Job)
	return true
}

// reuseEarlier lets an earlier run stand for a new one, and reports whether it could.
func (o *orders) reuseEarlier(r *run) bool {
	t := r.task
	if t.earlier == nil {
		return false
	}
	sites := []*site{r.site}
	if class := t.batch.classOf(r.site); class != nil && r.to == class.meta {
		sites = class.sites
	}
	i := slices.IndexFunc(t.earlier, func(earlier *protocol.EarlierRun) bool {
		s := o.sitesByName[earlier.Site]
		return slices.Contains(sites, s) && s.Fingerprint == earlier.Fingerprint && earlier.State != protocol.Killed
	})
	if i < 0 {
		return false
	}
	earlier := t.earlier[i]
	t.earlier = slices.Delete(t.earlier, i, i+1)
	delete(o.unclaimed, earlier.Job)
	r.id, r.site = earlier.Job, o.sitesByName[earlier.Site]
	r.to = r.site.batch
	if earlier.State != "" {
		o.over = append(o.over, protocol.Outcome{
			Job: r.id, State: earlier.State, Result: earlier.Result,
			Attempts: 1, Start: o.now, Finish: o.now, Spans: []protocol.Span{{Site: earlier.Site, Start: o.now, End: o.now}},
		})
	}
	return true
}

// classOf returns the class in use that has a site, or nil.
func (b *batch) classOf(s *site) *class {
	for _, class := range b.classes {
		if slices.Contains(class.sites, s) {
			return class
		}
	}
	return nil
}

// restorePast puts the claims of a delivered batch under review. A site that has
// changed since has no part in them.
func (c *classifier) restorePast(past *protocol.PastBatch) {
	a := c.application(past.Application)
	b := &batch{name: past.Name, owner: ownerOrRecord(past.Owner), method: method{Method: past.Method}}
	for _, class := range past.Classes {
		claim := &claim{known: map[[2]*site]int{}}
		for _, then := range past.Sites {
			s := c.sitesByName[then.Name]
			if s != nil && slices.Contains(class, s.Name) && a.sites[s.index].Fingerprint == then.Fingerprint {
				claim.standing = append(claim.standing, s)
			}
		}
		for _, p := range past.Differed {
			x, y := c.sitesByName[p.A], c.sitesByName[p.B]
			claim.known[[2]*site{x, y}], claim.known[[2]*site{y, x}] = p.Accidents, p.Accidents
		}
		b.claims = append(b.claims, claim)
	}
	a.archive(b)
}
