package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmsite"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// What srun does. It runs a step's tasks itself, so the state only records them.

// abandoned is how long an interactive job outlasts an srun that has stopped watching it.
const abandoned = 10 * time.Second

// StepStarts begins a step, and leaves its number in Answer.
type StepStarts struct {
	*standin.StepStart
	Answer *standin.StepStarted
}

// StepEnded ends one.
type StepEnded struct{ *standin.StepEnd }

// JobWatched says that a command still follows a job.
type JobWatched struct{ Job standin.ID }

func (e StepStarts) apply(s *State) error { s.startStep(e.StepStart, e.Answer); return nil }
func (e StepEnded) apply(s *State) error  { s.hearStepEnd(e.StepEnd); return nil }

func (e JobWatched) apply(s *State) error {
	if j := s.jobs.open(api.ID(e.Job)); j != nil {
		j.slurm.watched = s.now
	}
	return nil
}

func (s *State) startStep(start *standin.StepStart, answer *standin.StepStarted) {
	j := s.jobs.byID[api.ID(start.Job)]
	switch {
	case !s.isKnown(j):
		answer.Refusal = errUnknownJob(start.Job)
	case j.Ended() || j.Slurm.Ending != "":
		answer.Refusal = errFinished
	case j.State != api.Running:
		answer.Refusal = errNotRunning
	}
	if answer.Refusal != nil {
		return
	}
	s.edit(j)
	record, nodes := j.Slurm, min(max(start.Nodes, 1), j.Slurm.Job.Nodes)
	step := standin.Step{
		Name: start.Name, State: standin.Running, Start: s.slurm.date,
		NodeList: cmp.Or(start.NodeList, slurmsite.FirstNodes(&record.Job, nodes)), Nodes: nodes, Tasks: start.Tasks, CPUs: start.CPUs,
	}
	if len(record.Steps) > 0 {
		step.Number = record.Steps[len(record.Steps)-1].Number + 1
	}
	record.Steps = append(record.Steps, step)
	answer.Step = standin.StepID{Job: start.Job, Restarts: record.Job.Restarts, Number: step.Number}
}

func (s *State) hearStepEnd(e *standin.StepEnd) {
	j := s.jobs.byID[api.ID(e.Step.Job)]
	if !s.isKnown(j) || e.Step.Number < 0 {
		return
	}
	s.edit(j)
	s.endStep(j.Slurm, e.Step, e.Exit)
	if j.Slurm.Request.Interactive && e.Step.Number == 0 && j.State == api.Running && j.Slurm.Ending == "" {
		s.finishLive(j, e.Exit, nil)
	}
}

// endStep records a step's exit. If its attempt has ended it first, its state stays.
func (s *State) endStep(record *standin.Record, id standin.StepID, exit standin.Exit) {
	steps := record.Steps
	if id.Restarts >= 0 && id.Restarts < len(record.Earlier) {
		past := &record.Earlier[id.Restarts]
		past.Steps = slices.Clone(past.Steps)
		steps = past.Steps
	}
	i := slices.IndexFunc(steps, func(step standin.Step) bool { return step.Number == id.Number })
	if i < 0 {
		return
	}
	step := &steps[i]
	switch {
	case step.State == standin.OutOfMemory:
		exit.Code, exit.Signal = 0, outOfMemorySignal
	case step.State != standin.Running:
	case exit.Signal != 0:
		step.State = standin.Cancelled
	case exit.Code != 0:
		step.State = standin.Failed
	default:
		step.State = standin.Completed
	}
	step.Exit, step.End = exit, cmp.Or(step.End, s.slurm.date)
}

// cancelAbandoned ends the interactive jobs whose srun has been killed.
func (s *State) cancelAbandoned() {
	e := &s.epoch.slurm
	e.interactive = slices.DeleteFunc(e.interactive, func(j *job) bool {
		if since(j.slurm.watched, s.now) > abandoned {
			s.cancelSlurm(j)
		}
		return j.Ended()
	})
}

// Watch answers one, and reports whether there is news.
func (s *State) Watch(w *standin.Watch) (_ *standin.Watched, news bool) {
	j := s.jobs.byID[api.ID(w.Job)]
	if j == nil || j.Slurm == nil || j.Slurm.Refused {
		return &standin.Watched{Refusal: errUnknownJob(w.Job)}, true
	}
	answer := &standin.Watched{Job: s.slurmRow(j, &standin.Query{Detail: true}), Now: s.slurm.date}
	if j.State == api.Running {
		answer.Variables = s.slurm.grid.Variables(j.Slurm)
	}
	if w.Step != nil && w.Step.Restarts == j.Slurm.Job.Restarts {
		signals := j.slurm.signals[w.Step.Number]
		answer.Signals = slices.Clone(signals[min(max(w.Seen, 0), len(signals)):])
	}
	return answer, answer.Job.State != w.State || len(answer.Signals) > 0
}
