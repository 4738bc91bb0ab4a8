package scenario

import (
	"cmp"
	"iter"
	"math"
	"math/bits"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/seed"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

// Shape holds the keys that change a workload's jobs, wherever they come from.
type Shape struct {
	// Load divides the time between arrivals.
	Load float64 `yaml:"load"`
	// WarmUp leaves the jobs of that first span, after Load, out of the means.
	WarmUp    protocol.Duration `yaml:"warm_up"`
	Malleable *MalleableShare   `yaml:"malleable"`

	// Estimates replaces the jobs' walltimes.
	Estimates *Estimates `yaml:"estimates"`
	// Speed is that of the nodes on which the run times were recorded.
	Speed units.Speed `yaml:"speed"`
	// Retries and Inputs are given to every job.
	Retries int      `yaml:"retries"`
	Inputs  []string `yaml:"inputs"`
}

// MalleableShare makes a share of a workload's jobs malleable, and the others rigid.
type MalleableShare struct {
	yamldoc.Place
	Share float64 `yaml:"share"`
	// Min and Max are factors of a job's width. They and the other keys are for the
	// jobs that have no malleable of their own.
	Min     float64 `yaml:"min"`
	Max     float64 `yaml:"max"`
	Speedup Speedup `yaml:"speedup"`
	Application

	model *protocol.Malleable
	to    protocol.Address
}

// defaultSerial is the fraction of a logged job's work that does not divide.
const defaultSerial = 0.05

func (s *Scenario) checkShape(w *Workload) error {
	const leastLoad, mostLoad = 1e-3, 1e6
	if w.Has("load") && (w.Load < leastLoad || w.Load > mostLoad) {
		return w.At("load").Errorf("load divides the time between arrivals; give from %g to %.0f", leastLoad, mostLoad)
	}
	if w.Retries < 0 {
		return w.At("retries").Errorf("retries cannot be negative")
	}
	if w.Estimates != nil {
		if err := w.Estimates.check(); err != nil {
			return err
		}
	}
	if w.Transfers && (w.To == toKoala || w.Malleable != nil) {
		return w.At("transfers").Errorf("KOALA does not stage inside a site; leave out transfers, and give the workflow a storage")
	}
	if w.Malleable != nil {
		if err := s.checkMalleableShare(w); err != nil {
			return err
		}
	}
	w.slowest = math.Inf(1)
	for _, site := range s.sitesOf(w) {
		w.slowest = min(w.slowest, float64(site.Speed))
	}
	return s.checkWorkloadInputs(w)
}

// checkWorkloadInputs sends jobs with inputs to the metascheduler, which moves them.
func (s *Scenario) checkWorkloadInputs(w *Workload) error {
	key := "inputs"
	if w.Storage != "" {
		key = "storage"
		if _, err := s.site(w.At(key), w.Storage); err != nil {
			return err
		}
	} else if len(w.Inputs) == 0 {
		return nil
	}
	w.To = cmp.Or(w.To, toMeta)
	if w.To != toMeta && w.To != toKoala || w.Partitions {
		return w.At(key).Errorf("only a grid scheduler moves a job's inputs; give the workload to: meta or to: koala, and no partitions")
	}
	w.dropsInputs = w.To == toKoala && s.Koala.Bypass
	s.metaInputs = s.metaInputs || !w.dropsInputs
	return s.checkInputs(w.At("inputs"), w.Inputs)
}

func (s *Scenario) checkMalleableShare(w *Workload) (err error) {
	m := w.Malleable
	if !m.Has("share") {
		m.Share = 1
	}
	if !m.Has("speedup") {
		m.Speedup.law = &protocol.Speedup{Serial: defaultSerial}
	}
	switch {
	case m.Share < 0 || m.Share > 1:
		return m.At("share").Errorf("share is the fraction of the jobs to make malleable, from 0 to 1")
	case m.Has("min") && (m.Min <= 0 || m.Min > 1):
		return m.At("min").Errorf("a workload's min is a factor of each job's width, above 0 and up to 1")
	case m.Has("max") && m.Max < 1:
		return m.At("max").Errorf("a workload's max is a factor of each job's width, of 1 or more")
	}
	m.Min, m.Max, w.To = cmp.Or(m.Min, 0.5), cmp.Or(m.Max, 2), cmp.Or(w.To, toKoala)
	m.model, err = s.application(m.At(""), &m.Application)
	if err == nil {
		m.to, err = s.destination(m.At(""), toKoala)
	}
	return err
}

// checkLoad refuses a load that draws arrivals over span seconds out beyond our times.
func (w *Workload) checkLoad(span float64) error {
	if w.Load > 0 && span/w.Load > units.MaxDuration.Seconds() {
		return w.At("load").Errorf("at a load of %g the jobs would arrive over more than 1000 years", w.Load)
	}
	return nil
}

// shaped applies a workload's Shape to its jobs.
func (s *Scenario) shaped(w *Workload, jobs iter.Seq2[protocol.Job, error]) iter.Seq2[protocol.Job, error] {
	return func(yield func(protocol.Job, error) bool) {
		// Each job draws one number whatever the share, so that a larger share
		// contains the smaller.
		r, first := seed.Rand(s.Seed, "malleable "+w.Name), protocol.Never
		for job, err := range jobs {
			first = min(first, job.Submit)
			w.applyLoad(&job, first)
			job.WarmUp = job.WarmUp || job.Submit.Sub(first) < w.WarmUp
			job.Retries = max(job.Retries, w.Retries)
			w.addInputs(&job)
			if w.Malleable != nil && r.Float64() < w.Malleable.Share {
				w.Malleable.makeMalleable(&job)
			} else if w.Malleable != nil {
				makeRigid(&job)
			}
			w.applySpeed(&job)
			if !yield(job, err) {
				return
			}
		}
	}
}

// applyLoad moves a job toward the first. A job that is held stays so for as long.
func (w *Workload) applyLoad(job *protocol.Job, first protocol.Time) {
	if w.Load == 0 {
		return
	}
	submit := first.Add(protocol.Seconds(job.Submit.Sub(first).Seconds() / w.Load))
	if job.Hold != nil && job.Hold.Until > 0 {
		hold := *job.Hold
		hold.Until = submit.Add(hold.Until.Sub(job.Submit))
		job.Hold = &hold
	}
	job.Submit = submit
}

// fileName returns the name in the scenario of a file that the workload's workflow has.
func (w *Workload) fileName(id string) string { return w.Name + "!" + id }

func (w *Workload) addInputs(job *protocol.Job) {
	if w.dropsInputs {
		job.Request = nil
		return
	}
	if w.Storage != "" && job.Request != nil {
		own := new(protocol.Request)
		for _, id := range job.Request.Inputs {
			own.Inputs = append(own.Inputs, w.fileName(id))
		}
		job.Request = own
	}
	if len(w.Inputs) == 0 {
		return
	}
	var r protocol.Request
	if job.Request != nil {
		r = *job.Request
	}
	r.Inputs = slices.Concat(r.Inputs, w.Inputs)
	job.Request = &r
}

// applySpeed turns a run time into the work that takes so long at the recorded speed.
// The walltime is scaled for the slowest site, so that speed alone kills no job.
func (w *Workload) applySpeed(job *protocol.Job) {
	if w.Speed == 0 || job.Flop > 0 || job.Runtime == 0 {
		return
	}
	if job.Needs != nil && job.Needs.Tasks > 0 {
		job.Speedup = &protocol.Speedup{Serial: 1} // its tasks are as fast on any number of nodes
	}
	kept := job.Walltime >= job.Runtime
	job.Flop = job.Runtime.Seconds() * float64(w.Speed) * job.Speedup.On(job.Nodes)
	job.Runtime = 0
	job.Walltime = min(protocol.Seconds(job.Walltime.Seconds()*float64(w.Speed)/w.slowest), units.MaxDuration)
	if kept {
		job.Walltime = max(job.Walltime, min(job.Duration(job.Nodes, w.slowest), units.MaxDuration)) // against rounding
	}
}

// makeMalleable keeps the job's time at its width. A job that has a request of its
// own is left as it is, unless that is a plain one.
func (share *MalleableShare) makeMalleable(job *protocol.Job) {
	var r protocol.Request
	if job.Request != nil {
		r = *job.Request
	}
	job.To = share.to
	if job.To != protocol.Koala || r.Malleable != nil || r.Components != nil || r.Flexible {
		return
	}
	m, width := *share.model, float64(job.Nodes)
	// The margin keeps 0.1 of 30 nodes at 3.
	const margin = 1e-9
	m.Width = job.Nodes
	m.Min = max(1, int(math.Ceil(float64(share.Min*width)-margin)))
	m.Max = max(m.Min, int(min(float64(share.Max*width)+margin, units.MaxNodes)))
	if m.PowersOfTwo {
		m.Min = 1 << (bits.Len(uint(m.Min)) - 1)
	}
	if job.Flop == 0 && job.Speedup == nil {
		job.Speedup = share.Speedup.law
	}
	r.Malleable, job.Request = &m, &r
}

func makeRigid(job *protocol.Job) {
	if job.Request == nil || job.Request.Malleable == nil {
		return
	}
	r := *job.Request
	r.Malleable, r.Components = nil, slices.Clone(r.Components)
	for i := range r.Components {
		r.Components[i].MaxNodes = 0
	}
	job.Request = &r
}
