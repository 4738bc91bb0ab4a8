package network

import (
	"math"
	"slices"
	"sort"
)

// A band is the flows of a stream whose bytes left are from a power of two to below the
// next. They all round alike, so one count moves them all: see rounding.go.
type band struct {
	floor float64
	// flows are in the order in which they will end.
	flows []*flow
	// moved counts units. It may wrap around, since only its distance to a flow's mark matters.
	moved uint64
}

func (b *band) unit() float64 { return b.floor / unitsPerFloor }

// left returns the bytes that a flow of the band has yet to move.
func (b *band) left(f *flow) float64 { return float64(int64(f.mark-b.moved)) * b.unit() }

func (b *band) add(f *flow, left float64) {
	f.mark = b.moved + uint64(left/b.unit())
	later := sort.Search(len(b.flows), func(i int) bool { return b.left(b.flows[i]) > left })
	b.flows = slices.Insert(b.flows, later, f)
}

// A stray is a flow that is between two bands.
type stray struct {
	*flow
	left float64
}

// move moves each flow by some bytes. It takes out those that may fall below the floor or
// round in their own way, and appends them to strays.
func (b *band) move(bytes float64, strays []stray) []stray {
	units := bytes / b.unit()
	halfway := units-math.Floor(units) == 0.5
	for len(b.flows) > 0 {
		left := b.left(b.flows[0]) - bytes
		if left > b.floor && !halfway {
			b.moved += uint64(math.Round(units))
			break
		}
		strays = append(strays, stray{b.flows[0], left})
		b.flows = without(b.flows, 0)
	}
	return strays
}

// without removes a flow, and is quick near the front.
func without(flows []*flow, i int) []*flow {
	copy(flows[1:], flows[:i])
	flows[0] = nil
	return flows[1:]
}
