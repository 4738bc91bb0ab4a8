package workload

import (
	"math/rand/v2"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// The models of a user's estimate, from a job's run time r and a factor f.
const (
	// EstimateExact is r.
	EstimateExact = "exact"
	// EstimateFactor is f times r.
	EstimateFactor = "factor"
	// EstimateUniform is drawn from r to f times r.
	EstimateUniform = "uniform"
	// EstimateRounded is the uniform estimate, raised to a value that people write.
	EstimateRounded = "rounded"
	// EstimateFixed is one walltime for all, like a queue's default.
	EstimateFixed = "fixed"
)

// EstimateModels lists them.
var EstimateModels = []string{EstimateExact, EstimateFactor, EstimateUniform, EstimateRounded, EstimateFixed}

// An Estimator gives jobs walltimes. None is shorter than its job, so it kills no job.
type Estimator struct {
	Model    string
	Factor   float64
	Walltime protocol.Duration
	// OnlyMissing keeps the walltimes that the log has.
	OnlyMissing bool
	// Speed is that at which work in flop is timed.
	Speed float64
}

// Estimate sets the walltime of the next job. It draws one number for each job, so
// that a job gets the same luck under every model and factor.
func (m *Estimator) Estimate(e *Entry, r *rand.Rand) {
	luck := r.Float64()
	if m.OnlyMissing && e.Job.Walltime > 0 && !e.unestimated {
		return
	}
	runtime := max(e.Job.Duration(e.Job.Nodes, m.Speed), protocol.Microsecond)
	times := func(factor float64) protocol.Duration {
		return protocol.Seconds(min(runtime.Seconds()*factor, units.MaxDuration.Seconds()))
	}
	// The product is rounded by float64, so that arm64 fuses it with no sum.
	drawn := 1 + float64(luck*(m.Factor-1))
	estimate := runtime
	switch m.Model {
	case EstimateFactor:
		estimate = times(m.Factor)
	case EstimateUniform:
		estimate = times(drawn)
	case EstimateRounded:
		estimate = roundUp(times(drawn))
	case EstimateFixed:
		estimate = m.Walltime
	}
	e.Job.Walltime = max(estimate, runtime)
}

// roundValues are the walltimes that people ask for, up to a day.
var roundValues = []protocol.Duration{
	5 * protocol.Minute, 10 * protocol.Minute, 15 * protocol.Minute, 30 * protocol.Minute,
	protocol.Hour, 2 * protocol.Hour, 4 * protocol.Hour, 6 * protocol.Hour, 8 * protocol.Hour, 12 * protocol.Hour,
}

func roundUp(d protocol.Duration) protocol.Duration {
	i, _ := slices.BinarySearch(roundValues, d)
	if i < len(roundValues) {
		return roundValues[i]
	}
	return (d + protocol.Day - 1) / protocol.Day * protocol.Day
}
