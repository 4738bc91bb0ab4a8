package sweep

import (
	"errors"
	"math"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/csvout"
)

// writeIntervals writes a row for each combination and numeric figure: its mean
// over the seeds, and its mean difference from the first combination at the same
// seed. Pairing removes what the seeds' workloads have in common, so the second
// interval is the one that tells policies apart.
func (p *Plan) writeIntervals(path string, f *figures) error {
	w, err := csvout.Create(path, slices.Concat(p.keys(),
		[]string{"figure", "n", "mean", "low", "high", "pairs", "difference", "difference_low", "difference_high"})...)
	for first := 0; first < len(p.Points); first += p.Repeat {
		for _, name := range f.names {
			var values, differences []float64
			for i := range p.Repeat {
				if value, ok := f.points[first+i][name].(float64); ok {
					values = append(values, value)
					if reference, ok := f.points[i][name].(float64); ok && p.Points[i].Seed == p.Points[first+i].Seed {
						differences = append(differences, value-reference)
					}
				}
			}
			if values == nil || err != nil {
				continue
			}
			for _, value := range p.Points[first].Values {
				w.Text(value)
			}
			w.Text(name)
			addInterval(w, values)
			addInterval(w, differences)
			err = w.EndRow()
		}
	}
	return errors.Join(err, w.Close())
}

func addInterval(w *csvout.Writer, sample []float64) {
	w.Int(len(sample))
	switch len(sample) {
	case 0:
		w.Blank(3)
	case 1:
		w.Float(sample[0])
		w.Blank(2)
	default:
		mean, margin := interval(sample)
		w.Float(mean)
		w.Float(mean - margin)
		w.Float(mean + margin)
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
		if mid := (low + high) / 2; within(mid) < 0.95 {
			low = mid
		} else {
			high = mid
		}
	}
	return math.Sqrt(float64(df)) * math.Tan(low)
}
