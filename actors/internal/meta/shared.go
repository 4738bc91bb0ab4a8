package meta

import (
	"slices"

	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/internal/lease"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A sharedSite is the forecast of a site with a Cluster, node by node.
type sharedSite struct {
	cluster *protocol.Cluster
	all     protocol.NodeSet
	// idle are its nodes as if all worked, and nodes the same as of the forecast.
	idle, nodes []policy.Node
	free        pool.Timeline
	// offered is the slot of the last offer.
	offered pool.Slot
	usage   usage
}

// newSharedSite returns nil for a site without a Cluster.
func newSharedSite(c *protocol.Cluster) *sharedSite {
	if c == nil {
		return nil
	}
	s := &sharedSite{cluster: c, idle: pool.Idle(c), nodes: pool.Idle(c)}
	for _, g := range c.Groups {
		s.all = s.all.Union(g.Nodes)
	}
	return s
}

func (s *sharedSite) foresee(now protocol.Time, forecast *protocol.Forecast) {
	pool.MarkDown(s.nodes, forecast.Down)
	s.free.Foresee(now, s.nodes, forecast.Busy)
	s.usage = usage{down: forecast.Down, unweighed: slices.Clip(forecast.Busy)}
}

// describe returns a task as the site's policy would see it, or nil if the site
// would reject it.
func (s *sharedSite) describe(task *protocol.Job) *policy.BatchJob {
	spec, partition, refusal := s.cluster.Resolve(*task)
	if refusal != nil {
		return nil
	}
	return &policy.BatchJob{ID: spec.ID, Nodes: spec.Nodes, Spec: &spec, Partition: partition}
}

// holds reports whether the nodes that work, and stay long enough, can hold a task.
func (s *sharedSite) holds(task *protocol.Job, load *protocol.Load, now protocol.Time) bool {
	job := s.describe(task)
	return job != nil && pool.CouldHold(job, s.idle, lease.Lasting(s.all.Minus(load.Down), load.Working.Leases, lease.Need(job.Spec, now)))
}

// offer returns the earliest completion of a task that the site holds.
func (s *sharedSite) offer(task *protocol.Job, d protocol.Duration, now, ready protocol.Time) protocol.Time {
	job := s.describe(task)
	job.Estimate = d
	s.free.Advance(ready)
	s.offered = s.free.Earliest(job)
	s.free.Advance(now)
	return s.offered.End
}

// takeOffered books the slot of the last offer.
func (s *sharedSite) takeOffered() {
	s.free.Take(s.offered)
	s.usage.unweighed = s.offered.AppendSpans(s.usage.unweighed, "")
}
