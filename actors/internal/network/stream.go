package network

import (
	"slices"

	"github.com/gridstage/gridstage/actors/internal/network/topology"
	"github.com/gridstage/gridstage/protocol"
)

// A stream is the flows that are moving along one route. They all have the same rate, so
// none overtakes another.
type stream struct {
	topology.Route
	rate float64 // of each flow, in bytes/s
	// flows are in the order in which they will end, and left has their bytes.
	flows []*flow
	left  []float64
	// aged has the same flows by their numbers.
	aged []*flow
}

func (s *stream) oldest() *flow { return s.aged[0] }

func (s *stream) add(f *flow) {
	i, _ := slices.BinarySearch(s.left, float64(f.Bytes))
	s.flows, s.left = slices.Insert(s.flows, i, f), slices.Insert(s.left, i, float64(f.Bytes))
	i, _ = slices.BinarySearchFunc(s.aged, f, byNumber)
	s.aged = slices.Insert(s.aged, i, f)
}

func (s *stream) remove(f *flow) {
	i := slices.Index(s.flows, f)
	s.flows, s.left = without(s.flows, i), without(s.left, i)
	i, _ = slices.BinarySearchFunc(s.aged, f, byNumber)
	s.aged = without(s.aged, i)
}

// without removes an element, and is quick near the front.
func without[T any](list []T, i int) []T {
	copy(list[1:], list[:i])
	return list[1:]
}

// end returns when flow i ends at the present rate, if it has been moved up to now.
func (s *stream) end(i int, now protocol.Time) protocol.Time {
	return now.Add(protocol.Seconds(s.left[i] / s.rate))
}

// advance moves the flows from one time to another, and takes out those that are through.
//
// One count for the whole stream would save the last loop. But it would round differently,
// and so move some arrivals by a microsecond from where every release has had them.
func (s *stream) advance(from, to protocol.Time) (through []*flow) {
	for len(s.flows) > 0 && s.end(0, from) <= to {
		through = append(through, s.flows[0])
		s.remove(s.flows[0])
	}
	if to > from {
		left, moved := s.left, float64(s.rate*to.Sub(from).Seconds())
		for i := range left {
			left[i] -= moved
		}
	}
	return through
}
