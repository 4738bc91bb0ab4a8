package plot

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// A scale maps the values of an axis to positions on the page.
type scale struct {
	log       bool
	low, high float64 // values
	from, to  float64 // their positions
	ticks     []Tick
}

// extent is the range of the values that an axis can show.
type extent struct {
	log       bool
	low, high float64
}

func newExtent(a Axis) extent { return extent{a.Log, math.Inf(1), math.Inf(-1)} }

func (e *extent) add(values ...float64) {
	for _, v := range values {
		if !math.IsNaN(v) && !math.IsInf(v, 0) && (v > 0 || !e.log) {
			e.low, e.high = min(e.low, v), max(e.high, v)
		}
	}
}

// newScale chooses the range and at most about n ticks. With round, the range
// grows to end on ticks.
func newScale(a Axis, data extent, n int, round bool) scale {
	s := scale{log: a.Log, low: data.low, high: data.high}
	if a.Min != a.Max {
		s.low, s.high, round = a.Min, a.Max, false
	}
	n = max(n, 2)
	switch {
	case a.Names != nil:
		s.log, s.low, s.high = false, -0.5, float64(max(len(a.Names), 1))-0.5
		for i := 0; i < len(a.Names); i += (len(a.Names) + n - 1) / n {
			s.ticks = append(s.ticks, Tick{float64(i), shorten(a.Names[i])})
		}
	case a.Log:
		s.decades(n)
	default:
		s.linear(n, a.Whole, round)
	}
	if a.Ticks != nil {
		s.ticks = slices.DeleteFunc(slices.Clone(a.Ticks), func(t Tick) bool { return t.Value < s.low || t.Value > s.high })
	}
	return s
}

func (s *scale) linear(n int, whole, round bool) {
	if s.low > s.high {
		s.low, s.high = 0, 0
	}
	if s.high-s.low <= 1e-9*math.Abs(s.high) {
		s.high = s.low + max(1, math.Abs(s.low)/10)
	}
	step := roundUp((s.high - s.low) / float64(n))
	if whole {
		step = max(step, 1)
	}
	const slack = 1e-9 // for rounding errors
	if round {
		s.low, s.high = math.Floor(s.low/step+slack)*step, math.Ceil(s.high/step-slack)*step
	}
	for i := math.Ceil(s.low/step - slack); i <= s.high/step+slack; i++ {
		s.ticks = append(s.ticks, Tick{i * step, number(i * step)})
	}
}

func (s *scale) decades(n int) {
	if s.low > s.high || s.low <= 0 {
		s.low, s.high = 1, 10
	}
	first := int(math.Floor(math.Log10(s.low) + 1e-9))
	last := max(first+1, int(math.Ceil(math.Log10(s.high)-1e-9)))
	s.low, s.high = math.Pow10(first), math.Pow10(last)
	for i := first; i <= last; i += (last - first + n - 1) / n {
		s.ticks = append(s.ticks, Tick{math.Pow10(i), number(math.Pow10(i))})
	}
}

// roundUp returns the least of 1, 2 or 5 times a power of ten that is at least v.
func roundUp(v float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(v))))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= v*(1-1e-9) {
			return factor * power
		}
	}
	return 10 * power
}

// at returns the position of v, which is on an edge if v is out of range.
func (s *scale) at(v float64) float64 {
	v = min(max(v, s.low), s.high)
	share := (v - s.low) / (s.high - s.low)
	if s.log {
		share = math.Log(v/s.low) / math.Log(s.high/s.low)
	}
	return s.from + share*(s.to-s.from)
}

// number writes a tick's value briefly.
func number(v float64) string {
	suffix := ""
	switch size := math.Abs(v); {
	case size == 0:
		return "0"
	case size >= 1e12 || size < 1e-4:
		return strings.Replace(strconv.FormatFloat(v, 'g', 6, 64), "e+", "e", 1)
	case size >= 1e9:
		v, suffix = v/1e9, "G"
	case size >= 1e6:
		v, suffix = v/1e6, "M"
	case size >= 1e4:
		v, suffix = v/1e3, "k"
	}
	return strconv.FormatFloat(v, 'g', 10, 64) + suffix
}

// shorten cuts the middle out of a name that would crowd out the plot.
func shorten(name string) string {
	const half = 24
	if r := []rune(name); len(r) > 2*half+1 {
		return string(r[:half]) + "…" + string(r[len(r)-half:])
	}
	return name
}
