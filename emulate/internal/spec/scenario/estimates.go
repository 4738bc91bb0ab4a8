package scenario

import (
	"cmp"

	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/workload"
	"github.com/gridstage/gridstage/protocol"
)

// Estimates holds the keys of a model of users' walltimes. See workload.Estimator.
type Estimates struct {
	yamldoc.Place
	// Model is fixed by default if there is a walltime, and else uniform.
	Model       string            `yaml:"model"`
	Factor      float64           `yaml:"factor"`
	Walltime    protocol.Duration `yaml:"walltime"`
	OnlyMissing bool              `yaml:"only_missing"`
}

func (e *Estimates) check() error {
	const defaultFactor, mostFactor = 4, 1e6
	if e.Model == "" && e.Has("walltime") {
		e.Model = workload.EstimateFixed
	}
	e.Model = cmp.Or(e.Model, workload.EstimateUniform)
	if err := oneOf(e.At("model"), "model of estimates", e.Model, workload.EstimateModels...); err != nil {
		return err
	}
	switch {
	case e.Model == workload.EstimateFixed && e.Walltime == 0:
		return e.At("walltime").Errorf("the fixed model needs a walltime, such as 24h")
	case e.Has("factor") && (e.Factor < 1 || e.Factor > mostFactor):
		return e.At("factor").Errorf("factor is how many times its run time a job may ask for; give from 1 to %.0f", mostFactor)
	}
	e.Factor = cmp.Or(e.Factor, defaultFactor)
	return nil
}

// estimator returns the model for jobs whose slowest site has the given speed.
func (e *Estimates) estimator(speed float64) *workload.Estimator {
	return &workload.Estimator{Model: e.Model, Factor: e.Factor, Walltime: e.Walltime, OnlyMissing: e.OnlyMissing, Speed: speed}
}
