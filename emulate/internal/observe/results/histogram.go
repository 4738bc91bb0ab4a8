package results

import (
	"maps"
	"math"
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// A histogram gives percentiles of durations in memory that does not grow with
// their number. A bucket spans at most a thousandth of its values.
type histogram map[uint32]bucket

type bucket struct {
	count   int
	longest protocol.Duration
}

func (h histogram) add(d protocol.Duration) {
	// The key is the exponent of d as a float, and the first bits of its fraction.
	const fractionBits, keptBits = 52, 10
	d = max(d, 0)
	h.addTo(uint32(math.Float64bits(float64(d))>>(fractionBits-keptBits)), bucket{count: 1, longest: d})
}

func (h histogram) addTo(key uint32, more bucket) {
	b := h[key]
	h[key] = bucket{count: b.count + more.count, longest: max(b.longest, more.longest)}
}

func (h histogram) merge(other histogram) {
	for key, b := range other {
		h.addTo(key, b)
	}
}

// percentiles returns, for each of some ascending percentages, the least of the
// durations that so many do not exceed, or another that is at most 0.1% longer.
func (h histogram) percentiles(percentages ...int) []protocol.Duration {
	total := 0
	for _, b := range h {
		total += b.count
	}
	found := make([]protocol.Duration, len(percentages))
	next, seen := 0, 0
	for _, key := range slices.Sorted(maps.Keys(h)) {
		seen += h[key].count
		for ; next < len(found) && 100*seen >= percentages[next]*total; next++ {
			found[next] = h[key].longest
		}
	}
	return found
}
