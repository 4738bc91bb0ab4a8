package classify

import (
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// An exposure is the evidence on two sites of a class for one batch. Its unseen
// tasks are those of the batch that only one of the two has run.
type exposure struct {
	sites [2]int // indexes into the class
	evidence
}

// exposures reports false if the class is known not to compute alike.
func (b *batch) exposures(class *class) (all []exposure, sound bool) {
	for j, y := range class.sites {
		for i, x := range class.sites[:j] {
			c := b.app.pair(x, y)
			all = append(all, exposure{[2]int{i, j}, evidence{accidents: c.accidents, shared: c.shared}})
		}
	}
	// Most tasks run on one site of the class. So a pair's unseen tasks are
	// counted as those of either site, less twice those of both.
	ran := make([]int, len(class.sites))
	for t := 0; t < b.admitted && all != nil; t++ {
		runs := b.tasks[t].resultsIn(class)
		for j, y := range runs {
			if y == nil {
				continue
			}
			ran[j]++
			for i, x := range runs[:j] {
				if x == nil {
					continue
				}
				if x.result != y.result {
					return nil, false
				}
				all[j*(j-1)/2+i].unseen -= 2
			}
		}
	}
	for i := range all {
		all[i].unseen += ran[all[i].sites[0]] + ran[all[i].sites[1]]
	}
	return all, !b.app.unstable
}

// resultsIn returns the task's run on each site of a class, or nil there.
func (t *task) resultsIn(class *class) []*run {
	runs := make([]*run, len(class.sites))
	for _, r := range t.observed {
		if i := slices.Index(class.sites, r.site); i >= 0 && r.current() {
			runs[i] = r
		}
	}
	return runs
}

func (b *batch) confidence(class *class) float64 {
	exposures, sound := b.exposures(class)
	if !sound {
		return 0
	}
	least := 1.0
	for _, e := range exposures {
		least = min(least, e.p())
	}
	return least
}

// refine has all the sites of each class run as many more of the tasks as
// bring its confidence to the target, if no accident turns up.
func (c *classifier) refine(ctx actors.Context, b *batch) {
	target := b.method.Parts.Target
	if target == 0 || b.cancelled {
		return
	}
	o := c.newOrders(ctx)
	below := func(e exposure) bool { return !e.reaches(e.p(), target) }
	for _, class := range b.classes {
		exposures, sound := b.exposures(class)
		for t := 0; sound && t < b.admitted && slices.ContainsFunc(exposures, below); t++ {
			task := &b.tasks[t]
			if hope(exposures, task, class) {
				o.spread(task, class, protocol.RoleRefine, whyRefine)
			}
		}
	}
	b.confirmed = false
	o.send(ctx)
}

// hope counts a task as if the sites that have not tried it had agreed on it.
// It reports whether that changes anything.
func hope(exposures []exposure, t *task, class *class) (changed bool) {
	runs := t.resultsIn(class)
	if !slices.ContainsFunc(runs, func(r *run) bool { return r != nil }) {
		return false // it has failed
	}
	failed := func(i int) bool { return runs[i] == nil && t.triedOn(class.sites[i]) }
	for i := range exposures {
		e := &exposures[i]
		x, y := runs[e.sites[0]], runs[e.sites[1]]
		if x != nil && y != nil || failed(e.sites[0]) || failed(e.sites[1]) {
			continue
		}
		e.shared++
		if x != nil || y != nil {
			e.unseen--
		}
		changed = true
	}
	return changed
}
