package composed

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// conservative gives every queued job a reservation, which no job behind it may delay.
type conservative struct {
	*scheduler
	slots []pool.Slot // in the order of the queue
	// planned says that the space holds the running jobs and the slots.
	planned bool
	// freed has what was given back since the last compression began. Nothing else can
	// let a reservation move, unless all were replanned since.
	freed     []pool.Slot
	replanned bool
}

func (c *conservative) Decide(v *policy.BatchView) policy.BatchPlan {
	queue := c.begin(v)
	c.planned = c.planned && !v.Disturbed
	freed := c.planned && c.releaseEnded()
	// Starts may bring jobs to a limit, or let others within the depth. Either calls
	// for another round.
	for before := -1; len(queue) != before; freed = false {
		before = len(queue)
		c.reserveFor(queue[:min(len(queue), c.depth)], freed)
		queue = c.startDue(queue)
	}
	c.preemptForFirst()

	for i, slot := range c.slots {
		c.explainReserved(slot, i)
		c.plan.Wake = min(c.plan.Wake, slot.Start)
	}
	if len(c.slots) > 0 && len(queue) > c.depth {
		c.explainBehind(c.slots[0].Job, queue[c.depth:], len(c.slots))
	}
	return c.plan
}

// reserveFor gives a slot to each of the jobs, and to no other. Freed says that the
// old slots may move.
func (c *conservative) reserveFor(jobs []*policy.BatchJob, freed bool) {
	freed = c.follow(jobs) || freed
	if !c.planned {
		c.replan()
		freed = c.namesNodes
	}
	if freed {
		c.compress()
	}
	for _, job := range jobs[len(c.slots):] {
		c.slots = append(c.slots, c.reserve(job))
	}
}

// releaseEnded frees what ended jobs no longer need, and reports whether that calls
// for compressing. Where slots name their nodes, any end may change those.
func (c *conservative) releaseEnded() (freed bool) {
	c.space.Advance(c.view.Now)
	for _, job := range c.view.Ended {
		if job.End > c.view.Now {
			c.free(pool.SlotOf(job))
		}
		freed = freed || c.namesNodes || job.End > c.view.Now
	}
	return freed
}

// follow keeps the slots that match the front of the queue, and reports whether it
// dropped any. So a job loses its slot when one that was behind it comes before it.
func (c *conservative) follow(queue []*policy.BatchJob) (dropped bool) {
	kept := 0
	for _, slot := range c.slots {
		if kept < len(queue) && slot.Job == queue[kept] {
			c.slots[kept] = slot
			kept++
			continue
		}
		dropped = true
		if c.planned {
			c.free(slot)
		}
	}
	c.slots = slices.Delete(c.slots, kept, len(c.slots))
	return dropped
}

func (c *conservative) reserve(job *policy.BatchJob) pool.Slot {
	slot := c.space.Earliest(job)
	c.space.Take(slot)
	return slot
}

func (c *conservative) free(slot pool.Slot) {
	c.space.Give(slot)
	c.freed = append(c.freed, slot)
}

// compress moves each reservation in turn to its earliest fit. It passes over those to
// which nothing that was freed is of use.
func (c *conservative) compress() {
	before := len(c.freed)
	for i, old := range c.slots {
		ofUse := func(freed pool.Slot) bool { return freed.Start < old.End && c.space.Suits(old.Job, freed.Shares) }
		if !c.replanned && !slices.ContainsFunc(c.freed, ofUse) {
			continue
		}
		c.slots[i] = c.space.Move(old)
		if !c.slots[i].Equal(old) {
			c.freed = append(c.freed, old)
		}
	}
	c.freed, c.replanned = slices.Delete(c.freed, 0, before), false
}

// replan goes through the reservations in the order of their starts. Each stays if
// it is still free, and else takes its earliest fit. So none moves later unless the
// site has less to offer than before.
func (c *conservative) replan() {
	c.space.Reset(c.view)
	c.planned, c.replanned, c.freed = true, true, nil
	order := make([]*pool.Slot, len(c.slots))
	for i := range c.slots {
		order[i] = &c.slots[i]
	}
	slices.SortStableFunc(order, func(a, b *pool.Slot) int { return cmp.Compare(a.Start, b.Start) })
	for _, slot := range order {
		if c.space.Holds(*slot) {
			c.space.Take(*slot)
		} else {
			*slot = c.reserve(slot.Job)
		}
	}
}

// startDue starts the jobs whose reservation has come, and returns the rest of the
// queue without the jobs that those starts have brought to a limit.
func (c *conservative) startDue(queue []*policy.BatchJob) (rest []*policy.BatchJob) {
	due := func(slot pool.Slot) bool { return slot.Start <= c.view.Now }
	if !slices.ContainsFunc(c.slots, due) {
		return queue
	}
	unplanned := queue[len(c.slots):]
	c.slots = slices.DeleteFunc(c.slots, func(slot pool.Slot) bool {
		if !due(slot) || !c.stillAdmits(slot.Job) {
			rest = append(rest, slot.Job)
			return false
		}
		why := startedReserved
		if c.unexplained[slot.Job] {
			why = startedOnArrival
		}
		c.start(slot, why)
		return true
	})
	return slices.DeleteFunc(append(rest, unplanned...), func(job *policy.BatchJob) bool { return !c.stillAdmits(job) })
}

// preemptForFirst lets the first job that waits preempt others. The batch system then
// voids the other reservations.
func (c *conservative) preemptForFirst() {
	if c.Preempt == nil || len(c.slots) == 0 {
		return
	}
	free := &pool.Timeline{Place: c.Place}
	free.Reset(c.view)
	for _, s := range c.plan.Start {
		free.Take(pool.Slot{Start: c.view.Now, End: c.view.Now.Add(s.Job.Estimate), Shares: s.Shares})
	}
	if c.startByPreempting(c.slots[0].Job, free) {
		c.slots = c.slots[1:]
	}
}

// Inspect implements actors.Inspector.
func (c *conservative) Inspect() any {
	reservations := make([]string, len(c.slots))
	for i, s := range c.slots {
		nodes := fmt.Sprintf("%d node(s)", s.Job.Nodes)
		if c.namesNodes && s.Start != protocol.Never {
			nodes = fmt.Sprintf("room on nodes %v", pool.Held(s.Shares))
		}
		reservations[i] = fmt.Sprintf("%s reserves %s from %v to %v", s.Job.ID, nodes, s.Start, s.End)
	}
	return reservations
}
