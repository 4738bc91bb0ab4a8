package state

import (
	"cmp"
	"fmt"
	"strings"
	"syscall"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmsite"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/protocol"
)

// What the actors decide of the stand-in's jobs, and what their scripts do.

// A ScriptID names the process of one attempt.
type ScriptID struct {
	Job      api.ID
	Restarts int
}

// A ScriptOrder starts a script, signals it, or stops it.
type ScriptOrder struct {
	Script ScriptID
	// Start is the record of a job whose script is to start.
	Start *api.Job
	// Signal is for the script's own process, or with All for its children too.
	Signal int
	All    bool
	// Stop is the line that the script finds among its errors when it is stopped. With Kill
	// it gets no time to tidy up.
	Stop string
	Kill bool
}

// ScriptExited must follow every order to start one.
type ScriptExited struct {
	Script ScriptID
	Exit   standin.Exit
	// Failure is why it could not be started, if so.
	Failure error
}

func (e ScriptExited) apply(s *State) error { s.hearScript(e); return nil }

// outOfMemorySignal is what Slurm gives as the signal of a job that ran out of memory.
const outOfMemorySignal = 125

func (s *State) orderScript(j *job, order ScriptOrder) {
	order.Script = ScriptID{j.ID, j.Slurm.Job.Restarts}
	s.ready.Scripts = append(s.ready.Scripts, order)
}

func (s *State) hearSlurm(j *job, e *jobstate.Event) {
	j.handled = e.Time
	switch e.Kind {
	case jobstate.Sent:
		j.slurm.reason, j.slurm.expected = "", 0
		if e.From == protocol.Holder && j.Slurm.Job.Eligible == 0 {
			s.edit(j)
			j.Slurm.Job.Eligible = s.slurm.date
		}
	case jobstate.Waiting:
		s.noteWait(&j.slurm.outlook, e.Wait)
	case jobstate.Started:
		s.startSlurm(j, e)
	case jobstate.Killed:
		s.noteKill(&j.slurm.outlook, e)
	case jobstate.Requeued:
		s.requeueSlurm(j, e.Why)
		if j.slurm.stale {
			s.amend(j)
		}
	default:
	}
}

func (s *State) noteWait(p *outlook, w *protocol.Wait) {
	// Backfilling plans a job's start, and leaves its reason to the main pass.
	if w.Until == 0 || p.reason == "" || p.reason == "BeginTime" {
		p.reason = slurmsite.ReasonWord(w)
	}
	if w.Until > 0 && w.Until != protocol.Never {
		p.expected = s.dateOf(w.Until)
	}
	p.score = cmp.Or(w.Score, p.score)
}

// noteKill works out why a batch system has stopped an attempt, unless we have asked it to.
func (s *State) noteKill(p *outlook, e *jobstate.Event) {
	if s.epoch.tracker.Site(e.Site).Down.Intersect(p.nodes) != nil {
		p.ousted = standin.NodeFail
	}
	p.ousted = cmp.Or(p.ousted, standin.Preempted)
}

// startAttempt is for background jobs too.
func (s *State) startAttempt(record *standin.Record, p *outlook, spec *protocol.Job, e *jobstate.Event) {
	site := s.siteOf(record)
	*p = outlook{nodes: e.Job.NodesOn(site.Name), score: p.score}
	if e.Run != nil {
		p.score, record.Backfilled = e.Run.Score, strings.Contains(e.Why, "backfill")
	}
	site.Start(record, spec, p.nodes, e.Job.Shares, s.slurm.date)
	record.Job.Priority = s.priorityOf(record, p)
}

func (s *State) startSlurm(j *job, e *jobstate.Event) {
	s.begin(j, e.Job.Sites())
	s.startAttempt(j.Slurm, &j.slurm.outlook, &j.Spec, e)
	j.slurm.signals, j.slurm.stale = nil, j.slurm.amending
	s.ready.Dirty = true // a clock at full speed must slow down
	if s.epoch.slurm.startAwaited[j.ID] {
		delete(s.epoch.slurm.startAwaited, j.ID)
		s.epoch.slurm.began = append(s.epoch.slurm.began, j.name())
	}
	if j.Slurm.HasScript() && j.Slurm.Ending == "" {
		s.slurm.scripts[j.ID]++
		s.orderScript(j, ScriptOrder{Start: j.Job})
	}
}

// hearScript records how a script has ended. If its attempt is not over, that ends it.
func (s *State) hearScript(e ScriptExited) {
	id := e.Script.Job
	s.slurm.scripts[id]--
	if s.slurm.scripts[id] == 0 {
		delete(s.slurm.scripts, id)
	}
	s.ready.Dirty = true
	j := s.jobs.byID[id]
	if j == nil {
		return
	}
	s.edit(j)
	s.endStep(j.Slurm, standin.StepID{Restarts: e.Script.Restarts, Number: standin.BatchStep}, e.Exit)
	if j.State == api.Running && j.Slurm.Job.Restarts == e.Script.Restarts {
		s.finishLive(j, e.Exit, e.Failure)
	}
}

// finishLive tells the actors that the process is gone which a running job stood for.
func (s *State) finishLive(j *job, exit standin.Exit, failure error) {
	record := j.Slurm
	record.Job.ExitCode, record.Job.Signal = exit.Code, exit.Signal
	if record.Ending == standin.Cancelled {
		s.withdrawSlurm(j)
		return
	}
	record.Ending = standin.Completed
	if exit.Failed() {
		record.Ending = standin.Failed
	}
	v := verdictOfEnding(record)
	if failure != nil {
		v.Reason = "its script could not be started: " + failure.Error()
	}
	done := protocol.Exit{Job: j.name(), Attempt: s.tracked(j).Attempt, State: v.State, Reason: v.Reason}
	s.tell(protocol.Users, protocol.SiteAddress(j.Site), &protocol.Done{Exits: []protocol.Exit{done}})
}

// verdictOfEnding returns the grid's verdict on a job that was cancelled, or has run to its end.
func verdictOfEnding(record *standin.Record) api.Verdict {
	code, signal := record.Job.ExitCode, record.Job.Signal
	switch {
	case record.Ending == standin.Cancelled:
		return cancelled
	case signal != 0:
		return api.Verdict{State: protocol.Failed, Reason: fmt.Sprintf("it died of signal %d", signal), ExitCode: api.ExitSignal + signal}
	case code != 0:
		return api.Verdict{State: protocol.Failed, Reason: fmt.Sprintf("it exited with status %d", code), ExitCode: code}
	}
	return api.Verdict{State: protocol.Succeeded}
}

// cancelSlurm lets a script that runs keep its nodes until it has exited.
func (s *State) cancelSlurm(j *job) {
	if j.Ended() || j.Slurm.Ending != "" {
		return
	}
	s.edit(j)
	record := j.Slurm
	record.Ending = standin.Cancelled
	switch {
	case j.arrival == 0:
		s.end(j, cancelled)
	case j.State == api.Running && record.HasScript():
		s.stopScript(j, standin.Cancelled)
		s.closeSteps(record, standin.Cancelled)
	default:
		s.withdrawSlurm(j)
	}
}

func (s *State) withdrawSlurm(j *job) {
	s.epoch.slurm.cancelled, s.ready.Dirty = append(s.epoch.slurm.cancelled, j), true
}

// stopCauses end the line that a script gets when it is stopped.
var stopCauses = map[standin.State]string{
	standin.Timeout: " DUE TO TIME LIMIT", standin.NodeFail: " DUE TO NODE FAILURE",
	standin.Preempted: " DUE TO PREEMPTION", standin.Requeued: " DUE TO JOB REQUEUE",
}

// stopScript stops that of the present attempt, unless it is over.
func (s *State) stopScript(j *job, why standin.State) {
	record := j.Slurm
	script := record.Step(standin.BatchStep)
	if s.slurm.scripts[j.ID] == 0 || script == nil || script.State != standin.Running {
		return
	}
	date := slurmsite.FormatDate(s.slurm.date)
	order := ScriptOrder{Stop: fmt.Sprintf("slurmstepd-%s: error: *** JOB %d ON %[1]s CANCELLED AT %[3]s%s ***", script.NodeList, j.ID, date, stopCauses[why])}
	if why == standin.OutOfMemory {
		order.Stop = fmt.Sprintf("slurmstepd-%s: error: Detected 1 oom-kill event(s) in StepId=%d.batch.", script.NodeList, j.ID)
	}
	order.Kill = why == standin.OutOfMemory || why == standin.NodeFail
	s.orderScript(j, order)
}

// closeSteps ends those that still run when their attempt ends.
func (s *State) closeSteps(record *standin.Record, end standin.State) {
	for i := range record.Steps {
		step := &record.Steps[i]
		if step.State != standin.Running {
			continue
		}
		step.End = s.slurm.date
		switch {
		case end == standin.OutOfMemory:
			step.State, step.Exit.Signal = end, outOfMemorySignal
		case step.Number == standin.BatchStep && (end == standin.Completed || end == standin.Failed):
			step.State, step.Exit.Code = end, record.Job.ExitCode
		case end == standin.NodeFail:
			step.State = standin.Cancelled
		default:
			step.State, step.Exit.Signal = standin.Cancelled, int(syscall.SIGTERM)
		}
	}
}

// closeAttempt ends the present one of a record, which may be a background job's.
func (s *State) closeAttempt(record *standin.Record, end standin.State) {
	row := &record.Job
	row.State, row.End = end, s.slurm.date
	switch end {
	case standin.OutOfMemory:
		row.ExitCode, row.Signal = 0, outOfMemorySignal
	case standin.NodeFail:
		row.ExitCode, row.Signal = 1, 0
	case standin.Failed:
		if row.ExitCode == 0 && row.Signal == 0 {
			row.ExitCode = max(cmp.Or(record.Request.Emulated, new(standin.Emulated)).ExitCode, 1)
		}
	default:
		row.ExitCode, row.Signal = 0, 0
	}
	s.closeSteps(record, end)
	s.epoch.slurm.load.charge(row)
}

// reopen begins the next attempt of a record whose last is closed.
func (s *State) reopen(record *standin.Record) {
	row := &record.Job
	record.Earlier = append(record.Earlier, standin.Past{Attempt: row.Attempt, Steps: record.Steps})
	row.Attempt = standin.Attempt{State: standin.Pending, Submit: s.slurm.date, Nodes: row.Nodes, CPUs: row.CPUs, Memory: row.Memory, GPUs: row.GPUs}
	row.Reason, record.Steps, record.Shares = "", nil, nil
	row.Restarts++
}

// requeueSlurm records that the actors will run a job again.
func (s *State) requeueSlurm(j *job, why string) {
	end := cmp.Or(j.slurm.ousted, standin.Requeued)
	s.stopScript(j, end)
	s.requeue(j, why)
	s.closeAttempt(j.Slurm, end)
	s.reopenSlurm(j)
	if j.Slurm.Ending == standin.Cancelled {
		s.withdrawSlurm(j)
	} else {
		j.Slurm.Ending = "" // its script exited too late
	}
}

// reopenSlurm is reopen for a job of the ledger.
func (s *State) reopenSlurm(j *job) {
	record := j.Slurm
	s.reopen(record)
	j.slurm.outlook = outlook{}
	if site := s.siteOf(record); site != nil {
		record.Request = new(*record.Request)
		record.Request.Begin.At = s.slurm.date.Add(site.RequeueDelay)
		_, _ = site.Resolve(record) // for what it asks; a cluster that has changed will reject it
	}
	s.noteEligible(record)
}

// endReasons are Slurm's words for why a job has ended.
var endReasons = map[standin.State]string{
	standin.Failed: "NonZeroExitCode", standin.Timeout: "TimeLimit", standin.NodeFail: "NodeDown", standin.OutOfMemory: "OutOfMemory",
}

// slurmStateOf returns Slurm's state for the end of a job, given why it was ousted, if it was.
func slurmStateOf(end protocol.State, ousted standin.State) standin.State {
	switch {
	case end == protocol.Succeeded:
		return standin.Completed
	case end == protocol.WalltimeReached:
		return standin.Timeout
	case end == protocol.Failed && ousted == standin.OutOfMemory:
		return ousted
	case end == protocol.Failed:
		return standin.Failed
	case end == protocol.Killed && (ousted == standin.NodeFail || ousted == standin.Preempted):
		return ousted
	}
	return standin.Cancelled
}

// endSlurm completes the end of a job.
func (s *State) endSlurm(j *job) {
	record := j.Slurm
	end := slurmStateOf(j.State, j.slurm.ousted)
	if record.Ending == standin.Cancelled && j.State != protocol.Succeeded {
		end = standin.Cancelled
	}
	reason := endReasons[end]
	if record.Job.State == standin.Pending { // it keeps what was last said of it
		last := s.row(record, &j.slurm.outlook, new(standin.Query))
		reason, record.Job.Priority = last.Reason, last.Priority
	}
	s.stopScript(j, end)
	s.closeAttempt(record, end)
	record.Job.Reason = reason
	if end == standin.Failed {
		j.ExitCode = verdictOfEnding(record).ExitCode
	}
	if j.arrival == 0 && s.slurm.grid != nil { // the holder never had it, and may have jobs that wait for it
		s.noteConcluded(j.ID, j.State)
	}
}
