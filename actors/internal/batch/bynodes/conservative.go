package bynodes

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// conservative reserves nodes for every queued job. It compresses the queue
// after every completion, early or not, since that can change a job's nodes.
type conservative struct {
	free  timeline // what the running jobs and the reservations leave
	slots []*slot  // in the order of the queue
}

// A slot is a reservation.
type slot struct {
	job   *policy.BatchJob
	start protocol.Time
	nodes mask
}

func (s *slot) end() protocol.Time { return s.start.Add(s.job.Estimate) }

func (c *conservative) Decide(v *policy.BatchView) policy.BatchPlan {
	c.slots = slices.DeleteFunc(c.slots, func(s *slot) bool {
		cancelled := slices.Contains(v.Cancelled, s.job)
		if cancelled {
			c.free.give(s.start, s.end(), s.nodes)
		}
		return cancelled
	})
	if c.free.from == nil || v.Disturbed {
		c.replan(v)
	} else {
		c.free.advance(v.Now)
		for _, job := range v.Ended {
			c.free.give(v.Now, job.End, c.free.mask(job.Held))
		}
	}
	if v.Disturbed || len(v.Ended)+len(v.Cancelled) > 0 {
		for _, s := range c.slots {
			c.free.give(s.start, s.end(), s.nodes)
			s.start = c.free.reserve(s.job, s.nodes)
		}
	}
	for _, job := range v.Queue[len(v.Queue)-v.Arrived:] {
		s := &slot{job: job, nodes: c.free.mask(nil)}
		s.start = c.free.reserve(job, s.nodes)
		c.slots = append(c.slots, s)
	}
	return c.startDue(v)
}

// replan goes through the reservations in the order of their starts. Each stays
// if its nodes are still free then, and else takes its earliest fit. So none
// moves later unless the site has less to offer than before.
func (c *conservative) replan(v *policy.BatchView) {
	old := c.free.first()
	c.free.reset(v)
	for _, s := range slices.SortedStableFunc(slices.Values(c.slots), func(a, b *slot) int { return cmp.Compare(a.start, b.start) }) {
		s.nodes = c.free.mask(s.nodes.nodes(old))
		c.free.freeDuring(s.start, s.end(), s.nodes)
		if s.nodes.count() == s.job.Nodes {
			c.free.take(s.start, s.end(), s.nodes)
		} else {
			s.start = c.free.reserve(s.job, s.nodes)
		}
	}
}

// startDue starts the jobs whose reservation has come.
func (c *conservative) startDue(v *policy.BatchView) policy.BatchPlan {
	plan := policy.BatchPlan{Wake: protocol.Never}
	free := v.Free.Len()
	for i, s := range c.slots {
		isNew := i >= len(c.slots)-v.Arrived
		if s.start > v.Now {
			plan.Wake = min(plan.Wake, s.start)
			if isNew {
				plan.Wait = append(plan.Wait, explain(s.job, free, s.start))
			}
			continue
		}
		why := startedReserved
		if isNew {
			why = startedOnArrival
		}
		plan.Start = append(plan.Start, policy.Start{Job: s.job, Nodes: c.free.nodes(s.nodes), Why: why})
		free -= s.job.Nodes
	}
	c.slots = slices.DeleteFunc(c.slots, func(s *slot) bool { return s.start <= v.Now })
	return plan
}

// Inspect implements actors.Inspector.
func (c *conservative) Inspect() any {
	reservations := make([]string, len(c.slots))
	for i, s := range c.slots {
		reservations[i] = fmt.Sprintf("%s reserves nodes %v from %v to %v", s.job.ID, c.free.nodes(s.nodes), s.start, s.end())
	}
	return reservations
}
