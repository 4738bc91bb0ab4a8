package composed

import (
	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/internal/batch/timeline"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A space is what a site has free over the time to come. Its methods are those of
// pool.Timeline, which names nodes.
type space interface {
	Reset(*policy.BatchView)
	Advance(now protocol.Time)
	Widest() int
	Fits(*policy.BatchJob) bool
	Fit(*policy.BatchJob) (pool.Slot, bool)
	Earliest(*policy.BatchJob) pool.Slot
	Move(pool.Slot) pool.Slot
	Holds(pool.Slot) bool
	Suits(*policy.BatchJob, []protocol.Share) bool
	Take(pool.Slot)
	Give(pool.Slot)
	WhyNot(*policy.BatchJob) *protocol.Reason
}

// counted is the space of a site whose reservations only count whole nodes. With it,
// a part changes nothing of a plain policy's schedule but what that part decides.
type counted struct{ free timeline.Paged }

func (c *counted) Reset(v *policy.BatchView) { c.free.Reset(timeline.Unplanned(v, c.free.Profile())) }
func (c *counted) Advance(now protocol.Time) { c.free.Advance(now) }
func (c *counted) Take(s pool.Slot)          { c.free.Take(s.Start, s.End, s.Job.Nodes) }
func (c *counted) Give(s pool.Slot)          { c.free.Give(s.Start, s.End, s.Job.Nodes) }

// Holds reports false, since a slot that names no nodes is not worth keeping.
func (*counted) Holds(pool.Slot) bool { return false }

func (*counted) Suits(*policy.BatchJob, []protocol.Share) bool { return true }

func (c *counted) Widest() int { return c.free.First().Free }

func (c *counted) Fits(job *policy.BatchJob) bool { return c.free.Fits(job.Nodes, job.Estimate) }

func (c *counted) Fit(job *policy.BatchJob) (pool.Slot, bool) {
	return slotAt(job, c.free.First().At), c.Fits(job)
}

func (c *counted) Earliest(job *policy.BatchJob) pool.Slot {
	return slotAt(job, c.free.Earliest(job.Nodes, job.Estimate))
}

func (c *counted) Move(old pool.Slot) pool.Slot {
	return slotAt(old.Job, c.free.Move(old.Job.Nodes, old.Job.Estimate, old.Start))
}

func (c *counted) WhyNot(job *policy.BatchJob) *protocol.Reason {
	now, atLast := c.free.First().Free, c.free.Last().Free
	switch {
	case job.Nodes > atLast:
		return &protocol.Reason{Cause: protocol.NodesDown}
	case job.Nodes > now:
		return &protocol.Reason{Cause: protocol.LacksNodes, Need: int64(job.Nodes), Have: int64(now)}
	}
	return &protocol.Reason{Cause: protocol.WouldDelay}
}

func slotAt(job *policy.BatchJob, start protocol.Time) pool.Slot {
	return pool.Slot{Job: job, Start: start, End: start.Add(job.Estimate)}
}
