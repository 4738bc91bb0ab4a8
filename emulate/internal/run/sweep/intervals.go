package sweep

import (
	"errors"
	"math"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/csvout"
)

// A Combination sums up the repetitions of one value for each axis.
type Combination struct {
	Values []string
	// IsBaseline says that differences are taken from this combination.
	IsBaseline bool
	// Means has each numeric figure's mean over the seeds. Differences has its mean
	// difference, seed by seed, from the combination that has the baseline's value and
	// is otherwise the same. Pairing removes what the seeds' workloads have in common,
	// so that is the interval that tells policies apart.
	Means, Differences map[string]Estimate
}

// An Estimate is the mean of N values. Margin is the half width of its 95%
// confidence interval. It is zero if there is no interval, because there is only one
// value or all are equal.
type Estimate struct {
	N            int
	Mean, Margin float64
}

// ExcludesZero reports whether there is an interval, and zero lies outside it.
func (e Estimate) ExcludesZero() bool { return e.Margin > 0 && math.Abs(e.Mean) > e.Margin }

// NoSpread reports whether several seeds gave the same figures.
func (c *Combination) NoSpread() bool {
	repeated := false
	for _, e := range c.Means {
		if e.Margin > 0 {
			return false
		}
		repeated = repeated || e.N > 1
	}
	return repeated
}

func (p *Plan) estimate(f *figures) []Combination {
	all := make([]Combination, len(p.Points)/p.Repeat)
	for i := range all {
		first, base := i*p.Repeat, p.baseline.of(i, p.Axes)*p.Repeat
		c := Combination{Values: p.Points[first].Values, IsBaseline: first == base, Means: map[string]Estimate{}, Differences: map[string]Estimate{}}
		for _, name := range f.names {
			var values, differences []float64
			for k := range p.Repeat {
				value, ok := f.points[first+k][name].(float64)
				if !ok {
					continue
				}
				values = append(values, value)
				if reference, ok := f.points[base+k][name].(float64); ok && p.Points[base+k].Seed == p.Points[first+k].Seed {
					differences = append(differences, value-reference)
				}
			}
			if values != nil {
				c.Means[name], c.Differences[name] = estimateOf(values), estimateOf(differences)
			}
		}
		all[i] = c
	}
	return all
}

func estimateOf(sample []float64) Estimate {
	e := Estimate{N: len(sample)}
	if e.N == 1 {
		e.Mean = sample[0]
	} else if e.N > 1 {
		e.Mean, e.Margin = interval(sample)
	}
	return e
}

// writeIntervals writes a row for each combination and numeric figure.
func (p *Plan) writeIntervals(path string, figures []string) error {
	w, err := csvout.Create(path, slices.Concat(p.keys(),
		[]string{"figure", "n", "mean", "low", "high", "pairs", "difference", "difference_low", "difference_high", "baseline"})...)
	for _, c := range p.Combinations {
		for _, name := range figures {
			if c.Means[name].N == 0 || err != nil {
				continue
			}
			for _, value := range c.Values {
				w.Text(value)
			}
			w.Text(name)
			addEstimate(w, c.Means[name])
			addEstimate(w, c.Differences[name])
			w.Text(p.Baseline())
			err = w.EndRow()
		}
	}
	return errors.Join(err, w.Close())
}

func addEstimate(w *csvout.Writer, e Estimate) {
	w.Int(e.N)
	switch {
	case e.N == 0:
		w.Blank(3)
	case e.Margin == 0:
		w.Float(e.Mean)
		w.Blank(2)
	default:
		w.Float(e.Mean)
		w.Float(e.Mean - e.Margin)
		w.Float(e.Mean + e.Margin)
	}
}

// interval returns the mean of two or more values, and the half width of its
// 95% confidence interval by Student's t.
func interval(sample []float64) (mean, margin float64) {
	n := float64(len(sample))
	for _, x := range sample {
		mean += x - sample[0] // so that equal values have exactly their mean
	}
	mean = sample[0] + mean/n
	squares := 0.0
	for _, x := range sample {
		squares += (x - mean) * (x - mean)
	}
	return mean, studentT(len(sample)-1) * math.Sqrt(squares/(n-1)/n)
}

// studentT returns the 97.5th percentile of Student's t, by bisection. With t
// as sqrt(df) tan(x), the density is in proportion to cos(x)^(df-1), whose
// integral has a recurrence.
func studentT(df int) float64 {
	within := func(x float64) float64 {
		sin, cos := math.Sincos(x)
		sum, term := 2*x/math.Pi, 2*sin*cos/math.Pi
		if df%2 == 0 {
			sum, term = 0, sin
		}
		for k := df % 2; k < df-1; k += 2 {
			sum += term
			term *= cos * cos * float64(k+1) / float64(k+2)
		}
		return sum
	}
	low, high := 0.0, math.Pi/2
	for range 60 {
		mid := (low + high) / 2
		if within(mid) < 0.95 {
			low = mid
		} else {
			high = mid
		}
	}
	return math.Sqrt(float64(df)) * math.Tan(low)
}
