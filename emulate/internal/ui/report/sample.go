package report

import (
	"maps"
	"math"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/ui/plot"
)

// A bucket holds numbers that differ by less than 1%. Buckets ascend with their numbers.
type bucket uint32

// bucketOf takes the exponent of a float, and the first bits of its fraction.
func bucketOf(v float64) bucket {
	const fractionBits, keptBits = 52, 7
	return bucket(math.Float64bits(max(v, 0)) >> (fractionBits - keptBits))
}

// A sample holds a value for each of some jobs, or for a large run only how many lie
// in each bucket. Either way its line is exact at every point that it has.
type sample struct {
	values  []float64
	buckets map[bucket]*contents
	count   int
}

type contents struct {
	count   int
	largest float64
}

func (r *run) newSample() *sample {
	if r.large() {
		return &sample{buckets: map[bucket]*contents{}}
	}
	return new(sample)
}

func (s *sample) add(v float64) {
	s.count++
	if s.buckets == nil {
		s.values = append(s.values, v)
		return
	}
	c := s.buckets[bucketOf(v)]
	if c == nil {
		c = &contents{largest: v}
		s.buckets[bucketOf(v)] = c
	}
	c.count++
	c.largest = max(c.largest, v)
}

// cumulative returns, at up to bins of the values, the percentage that is no greater.
func (s *sample) cumulative() plot.Line {
	line, next := plot.Line{Steps: true}, 0
	s.eachDistinct(func(v float64, atMost int) {
		if atMost > next || atMost == s.count {
			line.X, line.Y = append(line.X, v), append(line.Y, 100*float64(atMost)/float64(s.count))
			next = atMost - 1 + (s.count+bins-1)/bins
		}
	})
	return line
}

// eachDistinct visits the known values in ascending order, each with how many are no greater.
func (s *sample) eachDistinct(visit func(v float64, atMost int)) {
	slices.Sort(s.values)
	for i, v := range s.values {
		if i == len(s.values)-1 || v != s.values[i+1] {
			visit(v, i+1)
		}
	}
	atMost := 0
	for _, b := range slices.Sorted(maps.Keys(s.buckets)) {
		atMost += s.buckets[b].count
		visit(s.buckets[b].largest, atMost)
	}
}
