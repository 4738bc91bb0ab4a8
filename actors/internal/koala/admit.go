package koala

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// admit queues a new job, or rejects one that can never be placed.
func (k *koala) admit(ctx actors.Context, spec *protocol.Job) (err error) {
	if k.jobs[spec.ID] != nil {
		return fmt.Errorf("job %s was submitted twice", spec.ID)
	}
	k.arrivals++
	j := newJob(spec, k.arrivals)
	reason := k.flaw(j)
	if reason == "" {
		k.timeTransfers(j)
		j.alone, err = k.place(ctx.Now(), j, j.whole(), func(s *site) int { return s.Nodes })
		if err != nil {
			return err
		}
		// Workers come and go, so no job is too wide for the real sites.
		if j.alone == nil && j.Command == nil {
			reason = k.whyNever(j)
		}
	}
	if reason != "" {
		k.end(ctx, j, protocol.Rejected, reason)
		return nil
	}
	k.jobs[j.ID] = j
	k.queue.add(j)
	return nil
}

// flaw says what is wrong with a request, whatever the size of the grid.
func (k *koala) flaw(j *job) string {
	r := &j.request
	m := r.Malleable
	switch {
	case r.Flexible && len(r.Components) > 1:
		return "it is flexible and has components"
	case m != nil && (m.Min < 1 || j.least < m.Min || j.least > m.Max):
		return fmt.Sprintf("it begins with %d nodes, which is not from its min %d to its max %d", j.least, m.Min, m.Max)
	case r.Inputs != nil && j.Command != nil:
		return "the files of a scenario are not on real sites"
	}
	for _, c := range r.Components {
		s := k.sitesByName[c.Site]
		switch {
		case c.Nodes < 1:
			return "it asks for no nodes"
		case c.Site != "" && s == nil && j.Command == nil:
			return "there is no site " + c.Site
		case s != nil && s.Real != (j.Command != nil):
			return fmt.Sprintf("it names site %s, but commands run on real sites, and nothing else does", s.Name)
		}
	}
	for _, name := range r.Inputs {
		if !k.routes.Has(name) {
			return "there is no file " + name
		}
	}
	return ""
}

// suits reports whether a job can run on a site at all.
func (j *job) suits(s *site) bool {
	if j.Command != nil {
		return s.Real && (j.Command.Sites == nil || slices.Contains(j.Command.Sites, s.Name))
	}
	_, reached := j.transfer[s]
	return !s.Real && (reached || j.request.Inputs == nil)
}

// whyNever explains why a job does not fit the empty grid.
func (k *koala) whyNever(j *job) string {
	total, largest, sites := 0, 0, "site"
	for _, s := range k.sites {
		if j.suits(s) {
			total, largest = total+s.Nodes, max(largest, s.Nodes)
		} else if !s.Real {
			sites = "site that its files can reach"
		}
	}
	fixed := map[string]int{}
	for _, c := range j.request.Components {
		if s := k.sitesByName[c.Site]; s != nil {
			fixed[s.Name] += c.Nodes
			if !j.suits(s) {
				return "its files cannot reach " + s.Name
			}
			if fixed[s.Name] > s.Nodes {
				return fmt.Sprintf("it needs %d nodes of %s, which has %d", fixed[s.Name], s.Name, s.Nodes)
			}
		}
	}
	switch {
	case j.least > total:
		return fmt.Sprintf("it needs %d nodes, and the sites that it can use have %d", j.least, total)
	case j.request.Flexible:
		return fmt.Sprintf("it must be split, which placement %s does not do; use flexible-cluster-min", k.config.Placement)
	case j.widest > largest:
		return fmt.Sprintf("it needs %d nodes of one site, and the largest %s has %d", j.widest, sites, largest)
	}
	return fmt.Sprintf("placement %s cannot fit its components even on an empty grid", k.config.Placement)
}
