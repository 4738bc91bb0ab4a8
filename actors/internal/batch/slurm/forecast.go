package slurm

import (
	"slices"

	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// firstStride is how far past the first end of a job Slurm looks at once, when it asks
// when nodes will have room. Each further look reaches twice as far.
const firstStride = 30 * protocol.Second

// earliest returns the time at which Slurm expects a job to start, and the rooms among
// which it chooses. The time is Never if it is past the limit.
func (s *site) earliest(e *entry, limit protocol.Time, origin protocol.Duration) (protocol.Time, []policy.Room) {
	shape := s.shapeOf(e)
	s.openings = s.openings[:0]
	for _, i := range shape.nodes {
		if !s.nodes[i].Down {
			s.openings = append(s.openings, opening{node: i, ready: s.readyAt(shape, i)})
		}
	}
	for start := s.now; ; {
		start = s.enoughOpen(e, start, limit)
		if start > limit {
			return protocol.Never, nil
		}
		s.candidates = s.candidates[:0]
		nextOpening := protocol.Never
		for _, o := range s.openings {
			if s.unreserved(o.node, start, e.Estimate) == start {
				s.candidates = append(s.candidates, o)
			} else {
				nextOpening = min(nextOpening, o.from)
			}
		}
		ready := s.roomsWhenReady(e, origin)
		if ready <= start {
			return start, s.rooms
		}
		start = min(ready, nextOpening)
	}
}

// An opening is a node that suits the job that is being planned.
type opening struct {
	node int
	// ready is when the running jobs leave room for a part of the job. From is the
	// first time after that, and after the start under test, at which no reservation
	// is in the way.
	ready, from protocol.Time
}

func (s *site) readyAt(shape *shape, i int) protocol.Time {
	n := &s.nodes[i]
	at, free := s.now, n.Free
	for _, r := range s.releases[i] {
		if free.Cores > 0 {
			if tasks, _ := shape.needs.Fit(n.Group, free); tasks > 0 {
				break
			}
		}
		at, free = r.at, free.Plus(r.amount, 1)
	}
	return at
}

// enoughOpen returns the first time from start on at which as many nodes are open as
// the job needs at least, or some time past the limit.
func (s *site) enoughOpen(e *entry, start, limit protocol.Time) protocol.Time {
	for start <= limit {
		s.times = s.times[:0]
		for k := range s.openings {
			o := &s.openings[k]
			if o.from <= start {
				o.from = s.unreserved(o.node, max(start, o.ready), e.Estimate)
			}
			s.times = append(s.times, o.from)
		}
		next := nth(s.times, e.Nodes)
		if next == start {
			break
		}
		start = next
	}
	return start
}

// roomsWhenReady finds the rooms of the candidates at the time when running jobs have
// left enough of them, and returns that time or Never. Slurm lets the running jobs end
// in ever larger batches, so its estimate is late for a job that must wait long.
func (s *site) roomsWhenReady(e *entry, origin protocol.Duration) protocol.Time {
	firstEnd, lastEnd := protocol.Never, s.now
	s.times = s.times[:0]
	for _, o := range s.candidates {
		s.times = append(s.times, o.ready)
		if releases := s.releases[o.node]; len(releases) > 0 {
			firstEnd, lastEnd = min(firstEnd, releases[0].at), max(lastEnd, releases[len(releases)-1].at)
		}
	}
	soonest := nth(s.times, e.Nodes)
	base := roundDown(firstEnd, firstStride, origin).Add(firstStride)
	horizon := s.now
	for stride := firstStride; ; stride = min(stride, protocol.Duration(protocol.Never/2)) * 2 {
		last := s.endOfBatch(horizon)
		if last >= soonest && pool.Holds(e.BatchJob, s.roomsAt(e, last)) {
			return last
		}
		if horizon >= lastEnd {
			return protocol.Never
		}
		horizon = base.Add(stride)
	}
}

// endOfBatch returns when the last job on the candidates ends that Slurm counts as over by a
// horizon. Recorded runs show that a batch always ends with a job on the candidates: if the last
// to end by the horizon is elsewhere on the site, the batch takes in the candidates' next one.
func (s *site) endOfBatch(horizon protocol.Time) protocol.Time {
	last, next := s.now, protocol.Never
	for _, o := range s.candidates {
		for _, r := range s.releases[o.node] {
			if r.at > horizon {
				next = min(next, r.at)
				break
			}
			last = max(last, r.at)
		}
	}
	ended, _ := slices.BinarySearch(s.ends, horizon.Add(protocol.Microsecond))
	if ended > 0 && s.ends[ended-1] > last && next != protocol.Never {
		return next
	}
	return last
}

// roomsAt returns the rooms that the candidates have at a time.
func (s *site) roomsAt(e *entry, at protocol.Time) []policy.Room {
	s.rooms = s.rooms[:0]
	for _, o := range s.candidates {
		if o.ready <= at {
			s.addRoom(e.shape, o.node, s.freeAt(o.node, at))
		}
	}
	return s.rooms
}

// nth returns the nth earliest of some times, which it may reorder, or Never if they
// are fewer.
func nth(times []protocol.Time, n int) protocol.Time {
	switch {
	case len(times) < n:
		return protocol.Never
	case n == 1:
		return slices.Min(times)
	}
	slices.Sort(times)
	return times[n-1]
}
