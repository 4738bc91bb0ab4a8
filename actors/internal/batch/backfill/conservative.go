package backfill

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors/internal/batch/timeline"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// conservative gives every queued job a reservation, which no later job may
// delay.
type conservative struct {
	free  timeline.Paged   // what the running jobs and the reservations leave
	slots []slot           // in the order of the queue
	plan  policy.BatchPlan // the last, kept for its memory
	// planned says that there has been a decision.
	planned bool
}

// A slot is a reservation. It copies the job's size, so that the loops over a
// long queue stay in one array.
type slot struct {
	job    *policy.BatchJob
	nodes  int
	length protocol.Duration
	start  protocol.Time
}

func (s *slot) end() protocol.Time { return s.start.Add(s.length) }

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
	for _, job := range v.Queue[len(v.Queue)-v.Arrived:] {
		s := slot{job: job, nodes: job.Nodes, length: job.Estimate}
		c.reserve(&s)
		c.slots = append(c.slots, s)
	}
	return c.startDue(v)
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
		i := slices.IndexFunc(c.slots, func(s slot) bool { return s.job == job })
		c.free.Give(c.slots[i].start, c.slots[i].end(), job.Nodes)
		c.slots = slices.Delete(c.slots, i, i+1)
	}
	return freed
}

// compress moves each reservation, in order of arrival, to its earliest fit.
func (c *conservative) compress() {
	for i := range c.slots {
		s := &c.slots[i]
		s.start = c.free.Move(s.nodes, s.length, s.start)
	}
}

// replan makes all reservations again, in the order of their old starts. In
// that order none moves later unless the site has less to offer than before.
func (c *conservative) replan(v *policy.BatchView) {
	c.slots = slices.DeleteFunc(c.slots, func(s slot) bool { return slices.Contains(v.Cancelled, s.job) })
	order := make([]*slot, len(c.slots))
	for i := range c.slots {
		order[i] = &c.slots[i]
	}
	slices.SortStableFunc(order, func(a, b *slot) int { return cmp.Compare(a.start, b.start) })
	c.free.Reset(timeline.Unplanned(v, c.free.Profile()))
	c.planned = true
	for _, s := range order {
		c.reserve(s)
	}
}

// startDue starts the jobs whose reservation has come.
func (c *conservative) startDue(v *policy.BatchView) policy.BatchPlan {
	plan := &c.plan
	clear(plan.Start) // or it would keep jobs that have ended
	clear(plan.Wait)
	*plan = policy.BatchPlan{Start: plan.Start[:0], Wait: plan.Wait[:0], Wake: protocol.Never}
	free, kept := v.Free.Len(), 0
	for i, s := range c.slots {
		if s.start == v.Now {
			why := startedReserved
			if isNew(v, i) {
				why = startedOnArrival
			}
			plan.Start = append(plan.Start, policy.Start{Job: s.job, Why: why})
			free -= s.nodes
			continue
		}
		if isNew(v, i) {
			why := waitsForReservation
			if s.nodes > free {
				why = waitsForNodes
			}
			plan.Wait = append(plan.Wait, waitUntil(s.job, why, s.start))
		}
		plan.Wake = min(plan.Wake, s.start)
		if kept < i {
			c.slots[kept] = s
		}
		kept++
	}
	c.slots = slices.Delete(c.slots, kept, len(c.slots))
	return *plan
}

// Inspect implements actors.Inspector.
func (c *conservative) Inspect() any {
	reservations := make([]string, len(c.slots))
	for i, s := range c.slots {
		reservations[i] = fmt.Sprintf("%s reserves %d node(s) from %v to %v", s.job.ID, s.nodes, s.start, s.end())
	}
	return reservations
}
