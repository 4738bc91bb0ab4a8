package state

import (
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
	"github.com/gridstage/gridstage/protocol"
)

// What the ledger says.

// Restored is a change that was read from the journal.
type Restored struct{ Change *ledger.Change }

// RunsFound has the records that MissingRuns has asked for.
type RunsFound struct{ Runs []*api.Job }

// Archived says that the past of a Checkpoint is in the archive.
type Archived struct{ Past *ledger.Change }

// What users do.

// Submitted is a submission that has been checked.
type Submitted struct {
	*api.Submission
	// Reused has, for each request, the batch's earlier job that stands for it, or 0.
	// Others are the batch's jobs that the submission does not name.
	Reused, Others []api.ID
	// Study comes from DraftStudy.
	Study *api.Study
	// Archived has the jobs that the requests wait for, and that the state has forgotten.
	Archived map[api.ID]*api.Job
}

// Cancelled ends those of the jobs that are open.
type Cancelled struct {
	Jobs []api.ID
	// By names who asks, if it is not the grid itself.
	By string
}

// Restarted stops those of the commands that are running, to be queued again.
type Restarted struct {
	Jobs []api.ID
	By   string
}

// Drained begins or ends a drain.
type Drained struct{ api.Drain }

// Pruned says that a batch has been forgotten.
type Pruned struct{ Batch string }

// What workers do.

// Reported is a worker's report. Until it is Answered, the worker cannot speak again.
type Reported struct {
	// Worker is the id of its token, a dot, and the name that it drew.
	Worker, Site string
	Report       *api.Report
}

// Answered says that a worker has been sent its orders.
type Answered struct{ Worker string }

// Left says that a worker is gone, and its processes too.
type Left struct {
	Worker string
	// Why completes "The job was queued again because its worker ...".
	Why string
}

// Revoked says that a token no longer holds.
type Revoked struct{ Token string }

// What time and the actors do.

// Tick comes about once a second.
type Tick struct {
	// Shortage says why no command may be dispatched, if none may.
	Shortage string
}

// EpochBegins says that there are new actors, who know nothing yet.
type EpochBegins struct {
	// Scale is how many virtual seconds a command's second is.
	Scale float64
}

// Crashed says that an actor has failed, which ends its epoch.
type Crashed struct {
	Actor protocol.Address
	Time  protocol.Time
	Cause string
	// Background says that the scenario's own workloads ran too, and may be the cause.
	Background bool
}

// InstantOpens asks for what the actors are to be told at an instant still to come.
type InstantOpens struct {
	At    protocol.Time
	Scale float64
}

// Heard has the messages of one step among the actors.
type Heard struct{ Step []protocol.Envelope }

func (e Restored) apply(s *State) error     { s.restore(e.Change); return nil }
func (e RunsFound) apply(s *State) error    { s.keepEndedRuns(e.Runs); return nil }
func (e Archived) apply(s *State) error     { s.jobs.forget(e.Past); return nil }
func (e Submitted) apply(s *State) error    { s.accept(e); return nil }
func (e Cancelled) apply(s *State) error    { s.cancelFor(e); return nil }
func (e Restarted) apply(s *State) error    { s.restart(e); return nil }
func (e Drained) apply(s *State) error      { s.drain(e.Drain); return nil }
func (e Pruned) apply(s *State) error       { s.forgetStudies(e.Batch); return nil }
func (e Reported) apply(s *State) error     { s.hearReport(e); return nil }
func (e Answered) apply(s *State) error     { s.answered(e.Worker); return nil }
func (e Left) apply(s *State) error         { s.leave(e); return nil }
func (e Revoked) apply(s *State) error      { s.revoke(e.Token); return nil }
func (e Tick) apply(s *State) error         { s.tick(e.Shortage); return nil }
func (e EpochBegins) apply(s *State) error  { s.beginEpoch(e.Scale); return nil }
func (e Crashed) apply(s *State) error      { s.blame(e); return nil }
func (e InstantOpens) apply(s *State) error { s.openInstant(e); return nil }
func (e Heard) apply(s *State) error        { return s.observe(e.Step) }
