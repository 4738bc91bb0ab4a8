package slurm

import (
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// mainPass starts the first jobs of the queue in order, or all for a depth of zero. A job
// that does not fit blocks its partition, and keeps that partition's nodes from the jobs
// of others. One that a limit holds, or that waits for nodes that are down, blocks nobody.
func (s *scheduler) mainPass(depth int) {
	defer func() {
		s.site.reopen()
		s.prospects = nil
	}()
	var blockers []*entry
	for place, e := range s.queue.entries {
		if depth > 0 && place >= depth {
			return
		}
		i := slices.IndexFunc(blockers, func(b *entry) bool { return b.Partition == e.Partition })
		if i >= 0 && e.told != 0 {
			continue
		}
		limit := s.held(e)
		switch {
		case limit != nil:
			s.explain(e, waitLimit, func() *protocol.Reason { return limit }, 0)
		case i >= 0:
			s.explain(e, waitBehind, func() *protocol.Reason { return behind(blockers[i]) }, 0)
		case !s.tryStart(e, "the main pass reached it, and it had room"):
			s.explain(e, waitRoom, func() *protocol.Reason { return s.whyBlocked(e, blockers) }, 0)
			if s.mayReserve(e) && !s.site.lacksWorkingNodes(e) {
				blockers = append(blockers, e)
				s.site.close(e.Partition)
			}
		}
	}
}

// mayReserve reports whether a job has waited long enough for nodes to be kept for it.
func (s *scheduler) mayReserve(e *entry) bool {
	return s.view.Now.Sub(e.Eligible) >= s.settings.Backfill.ReserveAfter
}

// whyBlocked explains the first job of a partition that does not start. If it has room,
// that is kept for the blocker of an overlapping partition.
func (s *scheduler) whyBlocked(e *entry, blockers []*entry) *protocol.Reason {
	reason := s.site.whyNot(e)
	if reason.Cause != protocol.WouldDelay {
		return reason
	}
	for _, b := range blockers {
		if overlap(e.Partition, b.Partition) {
			return behind(b)
		}
	}
	return reason
}

func behind(e *entry) *protocol.Reason {
	return &protocol.Reason{Cause: protocol.Behind, Name: string(e.ID)}
}

// overlap reports whether two partitions have a node in common. Nil has all nodes.
func overlap(a, b *protocol.Partition) bool {
	return a == nil || b == nil || a.Nodes.Intersect(b.Nodes) != nil
}
