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
	nodes protocol.NodeSet
}

func (s *slot) end() protocol.Time { return s.start.Add(s.job.Estimate) }

func (c *conservative) Decide(v *policy.BatchView) policy.BatchPlan {
	for _, job := range v.Cancelled {
		i := len(c.slots) - 1 // mostly the last, which another has overtaken
		for c.slots[i].job != job {
			i--
		}
		c.free.give(c.slots[i].start, c.slots[i].end(), c.slots[i].nodes)
		c.slots = slices.Delete(c.slots, i, i+1)
	}
	if c.free.spans == nil || v.Disturbed {
		c.replan(v)
	} else {
		c.free.advance(v.Now)
		for _, job := range v.Ended {
			c.free.give(v.Now, job.End, job.Held)
		}
	}
	if v.Disturbed || len(v.Ended)+len(v.Cancelled) > 0 {
		for _, s := range c.slots {
			c.free.give(s.start, s.end(), s.nodes)
			c.reserve(s)
		}
	}
	for _, job := range v.Queue[len(v.Queue)-v.Arrived:] {
		s := &slot{job: job}
		c.reserve(s)
		c.slots = append(c.slots, s)
	}
	return c.startDue(v)
}

func (c *conservative) reserve(s *slot) { s.start, s.nodes = c.free.reserve(s.job, s.nodes[:0]) }

// replan goes through the reservations in the order of their starts. Each stays
// if its nodes are still free then, and else takes its earliest fit. So none
// moves later unless the site has less to offer than before.
func (c *conservative) replan(v *policy.BatchView) {
	c.free.reset(v)
	for _, s := range slices.SortedStableFunc(slices.Values(c.slots), func(a, b *slot) int { return cmp.Compare(a.start, b.start) }) {
		free := c.free.freeDuring(c.free.index(s.start), s.end(), s.job.Nodes)
		if free.Intersect(s.nodes).Len() == s.job.Nodes {
			c.free.take(s.start, s.end(), s.nodes)
		} else {
			c.reserve(s)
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
		plan.Start = append(plan.Start, policy.Start{Job: s.job, Nodes: s.nodes, Why: why})
		free -= s.job.Nodes
	}
	c.slots = slices.DeleteFunc(c.slots, func(s *slot) bool { return s.start <= v.Now })
	return plan
}

// Inspect implements actors.Inspector.
func (c *conservative) Inspect() any {
	reservations := make([]string, len(c.slots))
	for i, s := range c.slots {
		reservations[i] = fmt.Sprintf("%s reserves nodes %v from %v to %v", s.job.ID, s.nodes, s.start, s.end())
	}
	return reservations
}
