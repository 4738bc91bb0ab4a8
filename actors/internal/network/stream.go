package network

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// A stream is the flows that are moving along one route. They all have the same rate, so
// none overtakes another.
type stream struct {
	lanes   []*lane
	latency protocol.Duration
	rate    float64 // of each flow, in bytes/s
	// flows are in the order of their numbers.
	flows []*flow
	// bands has the same flows, those that end first in the first. None is empty.
	bands []*band
}

func (s *stream) oldest() *flow { return s.flows[0] }

func (s *stream) add(f *flow) {
	i, _ := slices.BinarySearchFunc(s.flows, f, byNumber)
	s.flows = slices.Insert(s.flows, i, f)
	s.putInBand(f, float64(f.Bytes))
}

func (s *stream) putInBand(f *flow, left float64) {
	const nothing = 0x1p-500 // takes no time, but unlike zero has a band
	left = max(left, nothing)
	floor := floorOf(left)
	i, found := slices.BinarySearchFunc(s.bands, floor, func(b *band, floor float64) int { return cmp.Compare(b.floor, floor) })
	if !found {
		s.bands = slices.Insert(s.bands, i, &band{floor: floor})
	}
	s.bands[i].add(f, left)
}

func (s *stream) remove(f *flow) {
	i, _ := slices.BinarySearchFunc(s.flows, f, byNumber)
	s.flows = without(s.flows, i)
	for _, b := range s.bands {
		i := slices.Index(b.flows, f)
		if i >= 0 {
			b.flows = without(b.flows, i)
			break
		}
	}
	s.dropEmptyBands()
}

func (s *stream) dropEmptyBands() {
	s.bands = slices.DeleteFunc(s.bands, func(b *band) bool { return len(b.flows) == 0 })
}

// nextEnd returns when the first flow ends at the present rate, if it has been moved up to now.
func (s *stream) nextEnd(now protocol.Time) protocol.Time {
	first := s.bands[0]
	return now.Add(protocol.Seconds(first.left(first.flows[0]) / s.rate))
}

// advance moves the flows from one time to another, and takes out those that are through.
func (s *stream) advance(from, to protocol.Time) (through []*flow) {
	for len(s.flows) > 0 && s.nextEnd(from) <= to {
		f := s.bands[0].flows[0]
		through = append(through, f)
		s.remove(f)
	}
	if to > from {
		s.move(float64(s.rate * to.Sub(from).Seconds()))
	}
	return through
}

// move moves each flow by some bytes.
func (s *stream) move(bytes float64) {
	var strays []stray
	for _, b := range s.bands {
		strays = b.move(bytes, strays)
	}
	if strays == nil {
		return
	}
	for _, f := range strays {
		s.putInBand(f.flow, f.left)
	}
	s.dropEmptyBands()
}
