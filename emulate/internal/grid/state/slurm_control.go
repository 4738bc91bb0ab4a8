package state

import (
	"cmp"
	"fmt"
	"slices"
	"syscall"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/protocol"
)

// What scancel and scontrol ask of the stand-in's jobs.

// SlurmControlled does something to jobs, and leaves in Answer for which it was refused.
type SlurmControlled struct {
	*standin.Control
	Answer *standin.Controlled
}

func (e SlurmControlled) apply(s *State) error { s.control(e); return nil }

var (
	errFinished       = refusal(standin.Finished, "", "the job is over")
	errNotRunning     = refusal(standin.NotRunning, "", "the job is not running")
	errNotPending     = refusal(standin.NotPending, "", "the job is no longer pending")
	errNotRequeueable = refusal(standin.NotRequeueable, "", "the job may not be requeued")
)

func errUnknownJob(id standin.ID) *standin.Refusal {
	return refusal(standin.UnknownJob, "", fmt.Sprintf("the controller knows no job %d", id))
}

// isKnown reports whether the controller knows a job.
func (s *State) isKnown(j *job) bool {
	return j != nil && j.Slurm != nil && !j.Slurm.Refused && (!j.Ended() || s.isRecent(j.Slurm.Job.End, j.Finished))
}

func (s *State) control(e SlurmControlled) {
	var done []api.ID
	for _, ref := range e.Jobs {
		refused, before := errUnknownJob(ref.ID), len(done)
		if s.epoch.slurm.load.has(ref.ID) {
			refused = refusal(standin.Denied, "", "the job is another user's")
		}
		for _, j := range s.jobsOf(ref) {
			if !s.isKnown(j) {
				continue
			}
			refused = s.controlJob(j, e.Control)
			if refused == nil {
				done = append(done, j.ID)
			}
		}
		if len(done) == before {
			e.Answer.Refused = append(e.Answer.Refused, standin.Refused{Job: ref, Refusal: *refused})
		}
	}
	s.recordRequest(s.slurm.grid.Owner.User, string(e.Action), done)
}

func (s *State) controlJob(j *job, c *standin.Control) *standin.Refusal {
	requeues := c.Action == standin.Requeue || c.Action == standin.RequeueHold
	if j.Ended() && !requeues || !j.Ended() && j.Slurm.Ending != "" {
		return errFinished
	}
	switch c.Action {
	case standin.Cancel:
		s.cancelSlurm(j)
		return nil
	case standin.Signal:
		return s.signal(j, c.Signal)
	case standin.Hold, standin.Release:
		return s.revise(j, func(r *standin.Request) { r.Held = c.Action == standin.Hold })
	case standin.Requeue, standin.RequeueHold:
		return s.requeueOnRequest(j, c.Action == standin.RequeueHold)
	case standin.Update:
		return s.update(j, &c.Update)
	}
	return refusal(standin.Denied, "", fmt.Sprintf("this grid does not know the action %q", c.Action))
}

// signal delivers one. SIGKILL for a whole job is its cancellation.
func (s *State) signal(j *job, d standin.Delivery) *standin.Refusal {
	if d.Number == int(syscall.SIGKILL) && d.Step == nil && !d.Batch {
		s.cancelSlurm(j)
		return nil
	}
	if j.State != api.Running {
		return errNotRunning
	}
	if d.Step != nil {
		step := j.Slurm.Step(*d.Step)
		if step == nil || step.State != standin.Running {
			return refusal(standin.UnknownStep, "", fmt.Sprintf("job %d runs no step %d", j.ID, *d.Step))
		}
		d.Batch, d.Full = step.Number == standin.BatchStep, false
	}
	if (d.Batch || d.Full) && j.Slurm.HasScript() {
		s.orderScript(j, ScriptOrder{Signal: d.Number, All: d.Full})
	}
	if d.Batch || d.Full && j.Slurm.HasScript() { // the steps' tasks are among a script's children
		return nil
	}
	if j.slurm.signals == nil {
		j.slurm.signals = map[int][]int{}
	}
	for i, step := range j.Slurm.Steps {
		if step.Number != standin.BatchStep && step.State == standin.Running && (d.Step == nil || *d.Step == step.Number) {
			j.slurm.signals[step.Number] = append(j.slurm.signals[step.Number], d.Number)
			if d.Step != nil && d.Number == int(syscall.SIGKILL) {
				s.edit(j)
				j.Slurm.Steps[i].ByUser = true
			}
		}
	}
	s.ready.Signalled = true
	return nil
}

func (s *State) hearWarned(_ protocol.Address, m *protocol.Warned) {
	j := s.activeJob(m.Job)
	if j != nil && j.Slurm != nil && j.Slurm.Request.Warning != nil {
		w := j.Slurm.Request.Warning
		_ = s.signal(j, standin.Delivery{Number: w.Signal, Batch: w.Batch}) // it may have just been stopped
	}
}

// revise changes what a job asks for, unless its cluster would refuse that.
func (s *State) revise(j *job, change func(*standin.Request)) *standin.Refusal {
	site := s.siteOf(j.Slurm)
	if site == nil {
		return refusal(standin.BadCluster, j.Slurm.Job.Cluster, "the grid no longer has the job's cluster")
	}
	record := j.Slurm.Copy()
	record.Request = new(*record.Request)
	wasHeld := record.Request.Held
	change(record.Request)
	isHeld := record.Request.Held
	record.Request.Held = isHeld || wasHeld // what was let in under a hold can be released, to stay pending
	spec, refused := site.Resolve(record)
	if refused != nil {
		return refused
	}
	record.Request.Held = isHeld
	if wasHeld && !isHeld {
		record.Released = s.slurm.date
	}
	if j.State == api.Queued {
		s.noteEligible(record)
	}
	s.edit(j)
	j.Name, j.Spec, j.Slurm = record.Job.Name, spec, record
	j.slurm.stale = j.State == api.Running
	s.amend(j)
	return nil
}

func (s *State) update(j *job, c *standin.Changes) *standin.Refusal {
	r, limit := j.Slurm.Request, j.Slurm.Job.Limit
	onlyPending := c.Partition != nil || c.Account != nil || c.QOS != nil || c.Shape != nil || c.Begin != nil || c.Nice != nil || c.After != nil
	switch {
	case onlyPending && j.State != api.Queued:
		return errNotPending
	case c.Nice != nil && *c.Nice < r.Nice:
		return errOperatorOnly
	case c.Limit != nil && limit > 0 && (*c.Limit > limit || *c.Limit <= 0) && (!r.Held || j.State != api.Queued):
		return errOperatorOnly
	case c.Throttle != nil && j.Slurm.Job.Array == 0:
		return refusal(standin.BadArray, "", "the job is in no array")
	}
	if c.After != nil {
		if refused := s.checkDependencies(j.ID, *c.After); refused != nil {
			return refused
		}
	}
	refused := s.revise(j, func(r *standin.Request) {
		replace(&r.Name, c.Name)
		replace(&r.Comment, c.Comment)
		replace(&r.Partition, c.Partition)
		replace(&r.Account, c.Account)
		replace(&r.QOS, c.QOS)
		replace(&r.Shape, c.Shape)
		replace(&r.Limit, c.Limit)
		replace(&r.Nice, c.Nice)
		replace(&r.After, c.After)
		replace(&r.Throttle, c.Throttle)
		if c.Requeue != nil {
			r.Requeue = new(*c.Requeue && !r.Interactive)
		}
		if c.Begin != nil {
			r.Begin = standin.Moment{At: c.Begin.From(s.slurm.date)}
		}
	})
	if refused == nil && c.After != nil {
		record := j.Slurm
		record.Awaits = s.correspond(record, s.awaitedBy(record, cmp.Or(api.ID(record.Job.Array), j.ID)))
		record.Released = s.slurm.date
		s.noteEligible(record)
	}
	return refused
}

func replace[T any](value, with *T) {
	if with != nil {
		*value = *with
	}
}

// requeueOnRequest has the actors stop a job that runs, or brings back one that has ended.
func (s *State) requeueOnRequest(j *job, held bool) *standin.Refusal {
	switch {
	case !*j.Slurm.Request.Requeue:
		return errNotRequeueable
	case j.State == api.Queued:
		return errNotRunning
	case j.State == api.Running:
		s.evict(j.name(), &j.slurm.outlook, standin.Requeued)
	default:
		s.edit(j)
		j.State, j.Reason, j.ExitCode, j.Site, j.Started, j.Finished = api.Queued, "", 0, "", 0, 0
		j.stay, j.Slurm.Ending, j.Slurm.Awaits = stay{}, "", nil
		s.unconclude(j)
		s.reopenSlurm(j)
		s.admit(j)
		s.notify(j.ID, "queued again because its user asked for that")
	}
	if !held {
		return nil
	}
	return s.revise(j, func(r *standin.Request) { r.Held = true })
}

// unconclude takes back the news of a job's end, if the holder has yet to get it.
func (s *State) unconclude(j *job) {
	c := &s.epoch.concluded
	if i := slices.Index(c.Jobs, j.name()); i >= 0 {
		c.Jobs, c.States = slices.Delete(c.Jobs, i, i+1), slices.Delete(c.States, i, i+1)
	}
}

// evictions say how a batch system is to stop a job, for each state that Slurm would give it.
var evictions = map[standin.State]protocol.Evict{
	standin.Requeued:    {Why: "its user asked for that"},
	standin.Preempted:   {Why: "a fault preempted it", Preempted: true},
	standin.Timeout:     {Why: "a fault made it time out", End: protocol.WalltimeReached},
	standin.OutOfMemory: {Why: "a fault made it run out of memory", End: protocol.Failed},
}

// evict has a batch system stop a job that runs, unless that has been asked already.
func (s *State) evict(name protocol.JobID, p *outlook, why standin.State) {
	if p.ousted != "" {
		return
	}
	tracked := cmp.Or(s.epoch.tracker.Job(name), s.epoch.slurm.load.tracker.Job(name))
	m := evictions[why]
	m.Job, m.Attempt, p.ousted = name, tracked.Attempt, why
	s.tell(protocol.Users, tracked.At, &m)
}
