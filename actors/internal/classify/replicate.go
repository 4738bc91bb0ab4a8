package classify

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

const (
	// An idle site first gets a probe of tasks, and then at most growth times as
	// many as it has shared, so that one that differs costs little.
	probe  = 10
	growth = 4
	// backlog bounds, in waves, the spares that wait at one site. A slow site
	// thus takes from the budget only as fast as it computes.
	backlog = 2
)

// replicate copies the tasks of the class in use to idle sites, for the
// observations that C2 and C3 otherwise never make. Nobody waits for these runs.
//
// Equation 2 holds every task that only one of two sites has run against them.
// So the budget goes to few sites, which catch up on past tasks too.
func (o *orders) replicate(b *batch) {
	class := b.classes[0]
	// No site can share more than 1/k of its tasks with each of k sites that
	// divide the work, and p is at most that share.
	hopeless := b.method.Alpha > 1/float64(len(class.sites))
	if b.budget == 0 || hopeless || b.cancelled || b.app.unstable {
		return
	}
	shared := func(s *site) int { return b.app.pair(s, class.reference).shared }
	idle := slices.DeleteFunc(o.able(b.real, b.width), func(s *site) bool {
		return o.busy(s) || slices.ContainsFunc(class.sites, func(member *site) bool { return b.app.pair(s, member).accidents > 0 })
	})
	slices.SortStableFunc(idle, func(x, y *site) int {
		return cmp.Or(cmp.Compare(shared(y), shared(x)), cmp.Compare(y.power(), x.power()))
	})
	for _, s := range idle {
		quota := min(b.budget, min(max(probe, growth*shared(s)), backlog*b.wave)-len(s.spares))
		b.budget -= o.catchUp(b, s, quota)
	}
}

// topUp spends what is left of the budgets, once a site has run out of spares.
func (c *classifier) topUp(ctx actors.Context) {
	o := c.newOrders(ctx)
	for _, b := range c.batches {
		if b.awaited > 0 {
			o.replicate(b)
		}
	}
	o.send(ctx)
}

// catchUp gives a site up to quota of the tasks that it lacks, newest batch
// first, and returns how many.
func (o *orders) catchUp(b *batch, s *site, quota int) (given int) {
	reference := b.classes[0].reference
	for _, past := range slices.Backward(b.app.past) {
		if past.cancelled || past.real != b.real || past.width > s.Nodes {
			continue
		}
		for i := range past.admitted {
			if given >= quota {
				return given
			}
			if t := &past.tasks[i]; (past == b || t.resultOn(reference) != nil) && !t.triedOn(s) {
				o.add(&run{task: t, role: protocol.RoleSpare, site: s}, whySpare)
				given++
			}
		}
	}
	return given
}

// busy reports whether a running batch uses the site.
func (c *classifier) busy(s *site) bool {
	return slices.ContainsFunc(c.batches, func(b *batch) bool {
		return !b.ended && slices.ContainsFunc(b.classes, func(class *class) bool { return slices.Contains(class.sites, s) })
	})
}

// recall cancels the site's spares, which must not delay a task.
func (s *site) recall(ctx actors.Context, why string) {
	for _, r := range s.spares {
		r.recall(ctx, why)
	}
}
