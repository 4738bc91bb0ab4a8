package state

import (
	"cmp"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/protocol"
)

// What the actors decide. Nothing here answers within the instant: all goes back as an
// input of a later one. So a replay needs no stand-in for a State.

func (s *State) observe(step []protocol.Envelope) error {
	for i := range step {
		e := &step[i]
		s.advance(e.Time)
		if err := s.epoch.tracker.Apply(e); err != nil {
			return err
		}
		if s.slurm.grid != nil {
			if err := s.epoch.slurm.load.tracker.Apply(e); err != nil {
				return err
			}
		}
		if e.To != protocol.Workers && e.To != protocol.Users && e.To != protocol.Record {
			continue
		}
		if err := s.hearAddressed(e); err != nil {
			return err
		}
	}
	return nil
}

// hearAddressed takes the messages that are meant for the world, and that say more
// than what happened to a job.
func (s *State) hearAddressed(e *protocol.Envelope) error {
	return cmp.Or(
		ifKind(e, s.hearSuspend),
		ifKind(e, s.hearSetAside),
		ifKind(e, s.hearObservations),
		ifKind(e, s.hearDoubted),
		ifKind(e, s.hearDelivered),
		ifKind(e, s.hearWarned),
		ifKind(e, s.hearTrouble),
	)
}

// ifKind opens a message for hear, if it is of the kind that hear takes.
func ifKind[M any, P interface {
	*M
	protocol.Message
}](e *protocol.Envelope, hear func(protocol.Address, P)) error {
	if e.Kind != P(nil).Kind() {
		return nil
	}
	m, err := protocol.Open[M, P](e)
	if err == nil {
		hear(e.From, m)
	}
	return err
}

// activeJob returns the open job that the actors know by a name, or nil.
func (s *State) activeJob(name protocol.JobID) *job {
	_, number := name.Split()
	if id, isNumber := api.ParseID(number); isNumber {
		return s.jobs.open(id)
	}
	return s.epoch.aliases[name]
}

func (s *State) hearEvent(e *jobstate.Event) error {
	if e.Outcome != nil {
		if j := s.activeJob(e.Outcome.Job); j != nil {
			j.launch = nil
			s.end(j, verdictOf(j, e.Outcome))
		}
		return nil
	}
	j := s.activeJob(e.Job.ID)
	if j != nil && j.Slurm != nil {
		s.hearSlurm(j, e)
		return nil
	}
	if j == nil && e.Kind == jobstate.Submitted && e.Job.Task != nil {
		j = s.recordRun(e)
	}
	if j == nil {
		s.turnAway(e)
		return nil
	}
	switch e.Kind {
	case jobstate.Submitted, jobstate.Sent, jobstate.Placed:
		j.handled = e.Time
		if e.From == protocol.Holder && j.Held() {
			s.meet(j)
		}
		if j.Pending != nil { // the site has submitted it again, after an earlier epoch's attempt
			s.requeue(j, j.Pending.Reason)
		}
	case jobstate.Started:
		j.handled = e.Time
		if !j.Real() && j.State == api.Queued {
			s.begin(j, e.Job.Sites())
		}
	case jobstate.Launched:
		s.hearLaunch(j, e)
	case jobstate.Aborted:
		if j.launch != nil && j.launch.attempt == e.Attempt {
			s.abort(j, e.Why)
		}
	case jobstate.Killed, jobstate.Requeued:
		if j.Pending != nil || j.State == api.Running && !j.Real() {
			s.requeue(j, e.Why)
		}
	}
	return nil
}

// turnAway answers what the actors do with a job that has ended here.
func (s *State) turnAway(e *jobstate.Event) {
	switch e.Kind {
	case jobstate.Launched:
		exit := protocol.Exit{Job: e.Job.ID, Attempt: e.Launch.Attempt, State: protocol.Killed, Reason: cancelled.Reason}
		s.tell(protocol.Workers, e.From, &protocol.Done{Exits: []protocol.Exit{exit}})
	case jobstate.Submitted, jobstate.Sent:
		s.withdraw(e.Job.ID)
	}
}

// hearLaunch gives a job to workers, once all its sites have been told to start it.
func (s *State) hearLaunch(j *job, e *jobstate.Event) {
	m := e.Launch
	if j.launch != nil && j.launch.attempt != m.Attempt { // another site's Kill is on its way
		s.abort(j, "its runner has moved it to other nodes")
	} else if j.Pending != nil { // its runner halted it just as it ended, and has missed the verdict
		s.requeue(j, j.Pending.Reason)
	}
	if j.Ended() {
		s.turnAway(e)
		return
	}
	if j.launch == nil {
		j.launch = &launch{attempt: m.Attempt}
	}
	j.launch.sites, j.launch.nodes = append(j.launch.sites, e.From), j.launch.nodes.Union(m.Nodes)
	if m.Peers.Minus(j.launch.nodes) != nil {
		return
	}
	if workers := s.workersOf(j.launch.nodes, j.Each().Cores); workers != nil {
		s.assign(j, workers)
	} else {
		s.reportExit(j, api.Verdict{State: protocol.Declined, Reason: "a worker of its nodes had just stopped taking jobs"})
	}
}

// abort gives up an attempt that the actors have killed.
func (s *State) abort(j *job, why string) {
	j.launch = nil
	switch {
	case j.Verdict != nil && !mayRunAgain(j.Verdict.State):
		s.end(j, *j.Verdict)
		s.withdraw(j.name())
	case j.State == api.Running:
		s.requeue(j, why)
	}
}

func (s *State) hearSuspend(_ protocol.Address, m *protocol.Suspend) {
	if j := s.activeJob(m.Job); j != nil && isSubmitted(m.Job) && j.launch != nil && j.launch.attempt == m.Attempt {
		s.suspend(j)
	}
}
