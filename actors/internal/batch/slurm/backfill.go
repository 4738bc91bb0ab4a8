package slurm

import (
	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/protocol"
)

// backfillPass goes through the queue in order. Each job starts if it has room on nodes
// that no job before it has reserved, and else reserves nodes itself.
//
// No plan is kept for the next pass. So the pass ends once no job is left that could
// start now, which on a busy site spares most of the planning.
func (s *scheduler) backfillPass() {
	settings := &s.settings.Backfill
	jobs := s.backfillQueue()
	starts := 0
	reservations := map[protocol.JobID]int{} // by array
	for {
		for len(jobs) > 0 && !s.mayStart(jobs[len(jobs)-1]) {
			jobs = jobs[:len(jobs)-1]
		}
		if len(jobs) == 0 || reached(starts, settings.Starts) {
			return
		}
		e := jobs[0]
		jobs = jobs[1:]
		array := arrayOf(e)
		switch {
		case starts > 0 && s.held(e) != nil:
		case s.tryStart(e, "backfilling found that it delays no job before it"):
			starts++
		case array != "" && reached(reservations[array], settings.DepthPerArray):
		case s.mayReserve(e):
			s.reserveFor(e)
			reservations[array]++
		}
	}
}

// backfillQueue returns the jobs that a pass tries.
func (s *scheduler) backfillQueue() []*entry {
	settings := &s.settings.Backfill
	var jobs []*entry
	byUser, byPartition := map[string]int{}, map[*protocol.Partition]int{}
	for _, e := range s.queue.entries {
		if reached(len(jobs), settings.Depth) {
			break
		}
		tooMany := reached(byUser[e.Terms.User], settings.DepthPerUser) || reached(byPartition[e.Partition], settings.DepthPerPartition)
		if !e.started && !tooMany && s.held(e) == nil {
			jobs = append(jobs, e)
			byUser[e.Terms.User]++
			byPartition[e.Partition]++
		}
	}
	return jobs
}

// reached reports whether a count has reached its limit, of which zero is none.
func reached(count, limit int) bool { return limit > 0 && count >= limit }

func arrayOf(e *entry) protocol.JobID {
	if e.Spec.Hold == nil {
		return ""
	}
	return e.Spec.Hold.Array
}

// reserveFor promises a job the nodes on which it can start first, if that is within the
// window. Both ends of the reservation are rounded down.
func (s *scheduler) reserveFor(e *entry) {
	start, rooms := s.prospectOf(e).site.earliest(e, s.view.Now.Add(s.settings.Backfill.Window), s.origin)
	if start == protocol.Never {
		return
	}
	resolution := s.settings.Backfill.Resolution
	during := span{roundDown(start, resolution, s.origin), roundDown(start.Add(e.Estimate), resolution, s.origin)}
	s.site.reserve(pool.Held(s.place(e, rooms)), during)
	s.explain(e, waitPlanned, func() *protocol.Reason { return s.site.whyNot(e) }, start)
}

// roundDown rounds a time by a clock that showed origin at time zero.
func roundDown(t protocol.Time, unit, origin protocol.Duration) protocol.Time {
	return t - (t%protocol.Time(unit)+protocol.Time(origin))%protocol.Time(unit)
}
