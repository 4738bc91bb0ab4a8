package scenario

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

// inlineWorkload is the name of the workload that a scenario's own jobs make.
const inlineWorkload = "jobs"

// Job is a job as a user writes it.
type Job struct {
	yamldoc.Place
	ID       string            `yaml:"id"`
	Submit   protocol.Time     `yaml:"submit"`
	To       string            `yaml:"to"`
	Profile  string            `yaml:"profile"`
	Nodes    int               `yaml:"nodes"`
	Runtime  protocol.Duration `yaml:"runtime"`
	Flop     units.Flop        `yaml:"flop"`
	Speedup  Speedup           `yaml:"speedup"`
	Walltime protocol.Duration `yaml:"walltime"`
	Priority int               `yaml:"priority"`
	Retries  int               `yaml:"retries"`
	StageIn  units.Bytes       `yaml:"stage_in"`
	StageOut units.Bytes       `yaml:"stage_out"`
	Terms
	Needs
	Hold
	KoalaJob
	RealJob

	resolved protocol.Job
}

func (s *Scenario) checkJobs() (err error) {
	s.noteKoalaByPriority()
	for i := range s.Jobs {
		j := &s.Jobs[i]
		if j.ID == "" {
			return j.At("id").Errorf("a job needs an id")
		}
		j.resolved, err = s.resolve(j)
		if err != nil {
			return err
		}
		shareNodes(s.sitesFor(&j.resolved), &j.resolved)
	}
	s.noteCommandKeys()
	if err := s.linkJobs(); err != nil {
		return err
	}
	slices.SortStableFunc(s.Jobs, func(a, b Job) int { return cmp.Compare(a.Submit, b.Submit) })
	return nil
}

// resolve checks a job, and returns it as a message has it, but without an ID or a hold.
func (s *Scenario) resolve(j *Job) (job protocol.Job, err error) {
	if err := j.check(); err != nil {
		return job, err
	}
	job = protocol.Job{Submit: j.Submit, Nodes: max(j.Nodes, 1), Retries: j.Retries, Profile: j.Profile, Work: protocol.Work{
		Runtime:  j.Runtime,
		Flop:     float64(j.Flop),
		Speedup:  j.Speedup.law,
		Walltime: j.Walltime,
		StageIn:  int64(j.StageIn),
		StageOut: int64(j.StageOut),
	}}
	if j.To == "" && s.impliesKoala(j) {
		j.To = toKoala
	}
	if j.To != toKoala {
		job.Priority = j.Priority // KOALA finds it in the request
	}
	if err := j.checkScheduler(); err != nil {
		return job, err
	}
	if err := j.resolveNeeds(&job); err != nil {
		return job, err
	}
	if err := s.resolveDestination(j, &job); err != nil {
		return job, err
	}
	if j.isReal() {
		if err := s.resolveReal(j, &job); err != nil {
			return job, err
		}
	}
	if s.leastTime(&job) > units.MaxDuration {
		return job, j.At("flop").Errorf("even on the fastest site the job would take more than 1000 years")
	}
	return job, nil
}

// resolveDestination gives a job its scheduler, and what it asks of a grid scheduler.
func (s *Scenario) resolveDestination(j *Job, job *protocol.Job) (err error) {
	job.To, err = s.destination(j.At("to"), j.To)
	if err != nil {
		return err
	}
	switch j.To {
	case toKoala:
		err = s.resolveRequest(j, job)
		if s.Koala.Bypass {
			job.Request = nil
		}
	case toMeta:
		err = s.resolveMetaInputs(j, job)
	}
	return err
}

// leastTime returns how long a job computes at the speed of the fastest site.
func (s *Scenario) leastTime(job *protocol.Job) protocol.Duration {
	nodes := job.Nodes
	if job.Request != nil && job.Request.Malleable != nil {
		nodes = job.Request.Malleable.Max
	}
	return job.Bounded(nodes, float64(s.fastest))
}

func (j *Job) check() error {
	switch {
	case j.Has("nodes") && (j.Nodes < 1 || j.Nodes > units.MaxNodes):
		return j.At("nodes").Errorf("the job asks for %d nodes; give it from 1 to %d", j.Nodes, units.MaxNodes)
	case j.Has("runtime") && j.Has("flop"):
		return j.At("flop").Errorf("the job has both runtime and flop; keep one")
	case !j.Has("runtime") && !j.Has("flop") && !j.isReal():
		return j.At("runtime").Errorf("the job needs a runtime, such as 100s, or its work as flop, such as 500G")
	case j.Has("walltime") && j.Walltime == 0:
		return j.At("walltime").Errorf("a walltime of 0 would kill the job at once; leave it out for no limit")
	case j.Retries < 0:
		return j.At("retries").Errorf("retries cannot be negative")
	}
	return j.checkHold()
}

// destination returns the scheduler that `to` names, and notes that it is needed.
func (s *Scenario) destination(n *yamldoc.Node, to string) (a protocol.Address, err error) {
	switch {
	case to == "" && len(s.Sites) == 1:
		a = protocol.BatchAddress(s.Sites[0].Name)
	case to == "" || to == toMeta || to == toKoala && s.Koala.Bypass:
		a = protocol.Meta
	case to == toKoala:
		a = protocol.Koala
	case slices.ContainsFunc(s.Actors, func(a Actor) bool { return a.Name == to }):
		a = protocol.Address(to)
	default:
		a = protocol.BatchAddress(to)
		_, err = s.site(n, to, toMeta, toKoala)
	}
	s.destinations[a] = true
	return a, err
}
