package backfill

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors/internal/batch/timeline"
	"github.com/gridstage/gridstage/actors/policy"
)

// conservative gives every queued job a reservation, which no later job may
// delay.
type conservative struct {
	free  timeline.Paged // what the running jobs and the reservations leave
	slots slots
	plan  policy.BatchPlan // the last, kept for its memory
	// planned says that there has been a decision.
	planned bool
}

func newConservative(policy.BatchOptions) policy.Batch { return new(conservative) }

func (c *conservative) Decide(v *policy.BatchView) policy.BatchPlan {
	if !c.planned || v.Disturbed {
		c.replan(v)
	} else {
		c.free.Advance(v.Now)
		if c.release(v) {
			c.compress()
		}
	}
	plan := &c.plan
	clear(plan.Start) // or it would keep jobs that have ended
	clear(plan.Wait)
	*plan = policy.BatchPlan{Start: plan.Start[:0], Wait: slices.Grow(plan.Wait[:0], v.Arrived)}
	free := v.Free.Len()
	start := func(job *policy.BatchJob, why string) {
		plan.Start = append(plan.Start, policy.Start{Job: job, Why: why})
		free -= job.Nodes
	}
	plan.Wake = c.slots.startDue(v.Now, func(s slot) { start(s.job, startedReserved) })
	for _, job := range v.Queue[len(v.Queue)-v.Arrived:] {
		s := slot{job: job, nodes: job.Nodes, length: job.Estimate}
		c.reserve(&s)
		if s.start == v.Now {
			start(job, startedOnArrival)
			continue
		}
		why := waitsForReservation
		if s.nodes > free {
			why = waitsForNodes
		}
		plan.Wait, plan.Wake = append(plan.Wait, waitUntil(job, why, s.start)), min(plan.Wake, s.start)
		c.slots.list = append(c.slots.list, s)
	}
	return *plan
}

func (c *conservative) reserve(s *slot) {
	s.start = c.free.Reserve(s.nodes, s.length)
}

// release frees what ended and cancelled jobs no longer need, and reports
// whether there was any.
func (c *conservative) release(v *policy.BatchView) bool {
	freed := len(v.Cancelled) > 0
	for _, job := range v.Ended {
		if job.End > v.Now {
			c.free.Give(v.Now, job.End, job.Nodes)
			freed = true
		}
	}
	for _, job := range v.Cancelled {
		s := c.slots.remove(job)
		c.free.Give(s.start, s.end(), s.nodes)
	}
	return freed
}

// compress moves each reservation, in order of arrival, to its earliest fit.
func (c *conservative) compress() {
	slots := c.slots.packed()
	for i := range slots {
		s := &slots[i]
		s.start = c.free.Move(s.nodes, s.length, s.start)
	}
}

// replan makes all reservations again, in the order of their old starts. In
// that order none moves later unless the site has less to offer than before.
func (c *conservative) replan(v *policy.BatchView) {
	for _, job := range v.Cancelled {
		c.slots.remove(job)
	}
	slots := c.slots.packed()
	order := make([]*slot, len(slots))
	for i := range slots {
		order[i] = &slots[i]
	}
	slices.SortStableFunc(order, func(a, b *slot) int { return cmp.Compare(a.start, b.start) })
	c.free.Reset(timeline.Unplanned(v, c.free.Profile()))
	c.planned = true
	for _, s := range order {
		c.reserve(s)
	}
}

// Inspect implements actors.Inspector.
func (c *conservative) Inspect() any {
	reservations := []string{}
	for _, s := range c.slots.list {
		if s != vacant {
			reservations = append(reservations, fmt.Sprintf("%s reserves %d node(s) from %v to %v", s.job.ID, s.nodes, s.start, s.end()))
		}
	}
	return reservations
}
