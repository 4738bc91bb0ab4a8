package state

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmsite"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/protocol"
)

// The stand-in for Slurm. Its jobs are emulated ones, whose records have a part in Slurm's
// terms. Each goes to the holder, which is its owner and so hears of all their ends. A change
// to one goes the same way, so that it cannot overtake the job. Once the actors have a job,
// it is they who end it.

// slurm is what the state knows of the stand-in beyond one epoch.
type slurm struct {
	// grid is nil unless the grid was started as a stand-in.
	grid *slurmsite.Grid
	// date is the latest that the virtual calendar is known to have reached, and origin the
	// one of the epoch's time zero. So it goes on from epoch to epoch.
	date, origin standin.Date
	arrivals     int64
	// scripts counts, for a job, the processes that were ordered and have not exited.
	scripts map[api.ID]int
	// conditions are those that conditionOf has found.
	conditions map[string]protocol.Condition
}

// slurmEpoch is what it knows within one.
type slurmEpoch struct {
	// These are for the holder, at the next instant.
	amended, cancelled []*job
	began              []protocol.JobID
	// startAwaited has the jobs of whose start the holder is to hear.
	startAwaited map[api.ID]bool
	// interactive has the jobs that last only for as long as their srun does.
	interactive []*job

	submitTrouble, accountingTrouble trouble
	load                             slurmLoad
}

// A slurmStay is a job's part of a stay.
type slurmStay struct {
	outlook
	// signals has those that each step of this attempt has been sent.
	signals map[int][]int
	// amending says that it is among the amended, and stale that it was amended while it ran.
	amending, stale bool
	// watched is when an interactive job's srun last asked for it.
	watched api.Stamp
}

// An outlook is what the actors have said of a job, and the ledger need not keep.
type outlook struct {
	reason   string
	expected standin.Date
	score    *protocol.Score
	// nodes are those of the attempt under way. Ousted is why that is being stopped, if it is.
	nodes  protocol.NodeSet
	ousted standin.State
}

// StandIn makes the grid a stand-in for Slurm. It comes before the first EpochBegins.
type StandIn struct{ Grid *slurmsite.Grid }

// SlurmSubmitted is a submission that CheckSlurm has passed.
type SlurmSubmitted struct {
	Nonce string
	Draft *SlurmDraft
	// Inputs are the script and its environment.
	Inputs []api.Blob
}

// SlurmRefused takes back the jobs of a submission, of which the actors have rejected one.
type SlurmRefused struct{ Receipt ledger.Receipt }

// Advanced says how far the epoch's virtual time has come.
type Advanced struct{ To protocol.Time }

func (e StandIn) apply(s *State) error        { s.becomeStandIn(e.Grid); return nil }
func (e SlurmSubmitted) apply(s *State) error { s.acceptSlurm(e); return nil }
func (e SlurmRefused) apply(s *State) error   { s.refuseSlurm(e.Receipt); return nil }
func (e Advanced) apply(s *State) error       { s.advance(e.To); return nil }

func (s *State) becomeStandIn(grid *slurmsite.Grid) {
	s.slurm.grid, s.slurm.scripts, s.slurm.conditions = grid, map[api.ID]int{}, map[string]protocol.Condition{}
	s.jobs.lastID = max(s.jobs.lastID, api.ID(grid.FirstID)-1)
	s.slurm.arrivals = int64(s.jobs.lastID) + 1 - int64(grid.FirstID)
}

func (s *State) dateOf(t protocol.Time) standin.Date {
	return s.slurm.origin.Add(protocol.Duration(t))
}

func (s *State) timeOf(d standin.Date) protocol.Time {
	return protocol.Time(max(d.Sub(s.slurm.origin), 0))
}

func (s *State) advance(t protocol.Time) {
	if s.slurm.grid != nil {
		s.slurm.date = max(s.slurm.date, s.dateOf(t))
	}
}

// Date returns that of the stand-in's virtual calendar.
func (s *State) Date() standin.Date { return s.slurm.date }

// beginSlurmEpoch sets the calendar, which is never behind the wall clock at first, and
// plans the scenario's troubles.
func (s *State) beginSlurmEpoch() {
	if s.slurm.grid == nil {
		return
	}
	s.slurm.date = max(s.slurm.date, standin.Date(s.now))
	s.slurm.origin = s.slurm.date
	s.epoch.slurm = slurmEpoch{startAwaited: map[api.ID]bool{}, load: s.newSlurmLoad()}
	s.ensure(protocol.Holder, &protocol.HolderConfig{})
	for _, planned := range s.slurm.grid.Troubles {
		s.epoch.inputs = append(s.epoch.inputs, Input{At: planned.At, From: protocol.Operator, To: protocol.Record, Message: &planned.Trouble})
	}
}

// resumeSlurm takes an open job into a new epoch. To one that was running, that is the
// failure of its nodes.
func (s *State) resumeSlurm(j *job) {
	record := j.Slurm
	switch {
	case record.Ending != "":
		s.end(j, verdictOfEnding(record))
	case record.Request.Interactive || j.State == api.Running && !*record.Request.Requeue:
		j.slurm.ousted = standin.NodeFail
		s.end(j, api.Verdict{State: protocol.Killed, Reason: newEpoch, ExitCode: api.ExitOther})
	case j.State == api.Running:
		j.slurm.ousted = standin.NodeFail
		s.requeueSlurm(j, newEpoch)
		s.admit(j)
	default:
		s.admit(j)
	}
}

// siteOf returns the cluster of a job, or nil if this grid has none of its name.
func (s *State) siteOf(record *standin.Record) *slurmsite.Site {
	if s.slurm.grid == nil {
		return nil
	}
	return s.slurm.grid.Site(record.Job.Cluster)
}

// A SlurmDraft is what the jobs of a submission have in common.
type SlurmDraft struct {
	record standin.Record
	spec   protocol.Job
	array  []int
}

// CheckSlurm returns the draft of a submission, or why it is refused.
func (s *State) CheckSlurm(submission *standin.Submission) (*SlurmDraft, *standin.Refusal) {
	request := new(submission.Request)
	site := s.slurm.grid.Site(request.Cluster)
	if site == nil {
		return nil, refusal(standin.BadCluster, request.Cluster, "the grid has no cluster "+request.Cluster)
	}
	site.Complete(request)
	if request.Begin != (standin.Moment{}) {
		request.Begin = standin.Moment{At: request.Begin.From(s.slurm.date)}
	}
	if len(submission.Array) == 0 {
		request.Throttle = 0
	}
	draft := &SlurmDraft{array: submission.Array, record: standin.Record{Request: request, Indexes: standin.IndexesOf(submission.Array)}}
	draft.record.Job.State = standin.Pending
	var refused *standin.Refusal
	draft.spec, refused = site.Resolve(&draft.record)
	if request.Nice < 0 {
		refused = cmp.Or(refused, errOperatorOnly)
	}
	return draft, cmp.Or(refused, site.CheckArray(submission.Array), s.checkDependencies(s.jobs.lastID+1, request.After))
}

// Trial answers a submission that is only a test. It says where the job would run on the idle
// cluster, since only the actors know when it could.
func (s *State) Trial(draft *SlurmDraft) *standin.Accepted {
	record := draft.record
	if record.Barred != nil {
		return &standin.Accepted{Refusal: refusal(standin.NoSuchNodes, "", record.Barred.String())}
	}
	row := record.Job
	row.ID, row.Start = standin.ID(s.jobs.lastID+1), max(s.slurm.date, record.Request.Begin.At)
	row.Partition, row.NodeList = s.siteOf(&record).FirstSuitable(&draft.spec, row.Nodes)
	return &standin.Accepted{ID: row.ID, Cluster: row.Cluster, Now: s.slurm.date, Trial: &row}
}

func refusal(code standin.Code, name, why string) *standin.Refusal {
	return &standin.Refusal{Code: code, Name: name, Why: why}
}

var errOperatorOnly = refusal(standin.Denied, "", "only an operator may raise a job's priority or its time limit")

// acceptSlurm makes the jobs of a submission, unless it has done so before.
func (s *State) acceptSlurm(e SlurmSubmitted) {
	if _, repeated := s.Receipt(e.Nonce); repeated {
		return
	}
	draft := e.Draft
	receipt := ledger.Receipt{Nonce: e.Nonce, First: s.jobs.lastID + 1, Count: max(len(draft.array), 1)}
	awaits := s.awaitedBy(&draft.record, receipt.First)
	s.slurm.arrivals++
	for i := range receipt.Count {
		record := new(draft.record)
		j := s.create(&api.Job{Request: api.Request{Name: record.Job.Name, Spec: draft.spec, Inputs: e.Inputs}, Slurm: record})
		record.Job.ID, record.Job.Submit, record.Arrival = standin.ID(j.ID), s.slurm.date, s.slurm.arrivals
		if draft.array != nil {
			record.Job.Array, record.Job.Task = standin.ID(receipt.First), draft.array[i]
		}
		record.Awaits = s.correspond(record, awaits)
		s.noteEligible(record)
		if record.Request.Interactive {
			j.slurm.watched, s.epoch.slurm.interactive = s.now, append(s.epoch.slurm.interactive, j)
		}
		s.admit(j)
		s.notify(j.ID, "submitted")
	}
	s.jobs.keep(receipt)
	s.change().Receipts = append(s.change().Receipts, receipt)
}

// noteEligible dates a pending job that nothing but its time holds, and undates any other.
func (s *State) noteEligible(record *standin.Record) {
	r, row := record.Request, &record.Job
	switch {
	case r.Held || record.Awaits != nil:
		row.Eligible = 0
	case row.Eligible == 0 || row.Eligible > s.slurm.date || r.Begin.At > s.slurm.date:
		row.Eligible = max(s.slurm.date, r.Begin.At)
	}
}

// Rejection returns why the actors have rejected a job of a submission, or "".
func (s *State) Rejection(receipt ledger.Receipt) string {
	for id := range api.ID(receipt.Count) {
		if j := s.Job(receipt.First + id); j != nil && j.State == protocol.Rejected {
			return j.Reason
		}
	}
	return ""
}

func (s *State) refuseSlurm(receipt ledger.Receipt) {
	for id := range api.ID(receipt.Count) {
		if j := s.jobs.byID[receipt.First+id]; j != nil {
			s.edit(j)
			j.Slurm.Refused = true
			s.cancelSlurm(j)
		}
	}
}

// slurmSpecOf completes the job that the actors are to get.
func (s *State) slurmSpecOf(j *api.Job, spec protocol.Job) protocol.Job {
	spec.Hold = s.slurmHoldOf(j.Slurm)
	if j.Attempt > 0 {
		spec.Past = &protocol.Past{Attempts: j.Attempt}
	}
	return spec
}

// amend has the actors told of a change to a job's request.
func (s *State) amend(j *job) {
	if j.arrival != 0 && !j.slurm.amending { // one that has yet to arrive brings the change along
		j.slurm.amending, s.ready.Dirty = true, true
		s.epoch.slurm.amended = append(s.epoch.slurm.amended, j)
	}
}

// tellHolder must follow the submissions of an instant.
func (s *State) tellHolder() {
	e := &s.epoch.slurm
	for i, in := range slices.Backward(s.epoch.inputs) {
		m, ok := in.Message.(*protocol.Submit)
		if !ok {
			continue
		}
		abridge(m.Jobs)
		if names := s.taskNames(m.Jobs); names.Jobs != nil {
			s.epoch.inputs = slices.Insert(s.epoch.inputs, i, Input{At: in.At, From: protocol.Users, To: protocol.Record, Message: names})
		}
	}
	if e.began != nil {
		s.tell(protocol.Users, protocol.Holder, &protocol.Began{Jobs: e.began})
	}
	var amended []protocol.Job
	for _, j := range e.amended {
		j.slurm.amending = false
		if !j.Ended() && j.arrival != s.epoch.instant {
			amended = append(amended, s.specOf(j.Job))
		}
	}
	for jobs := range slices.Chunk(amended, jobsPerMessage) {
		abridge(jobs)
		s.tell(protocol.Users, protocol.Holder, &protocol.Amend{Jobs: jobs})
	}
	for _, j := range e.cancelled {
		if j.Slurm.Ending == standin.Cancelled && !j.Ended() {
			s.tell(protocol.Users, protocol.Holder, &protocol.Cancel{Job: j.name()})
		}
	}
	e.began, e.amended, e.cancelled = nil, nil, nil
}

// taskNames returns the ids, such as 7_3, under which users know those of some jobs that are
// in arrays. The trace has no other record of them.
func (s *State) taskNames(jobs []protocol.Job) *protocol.Numbered {
	names := new(protocol.Numbered)
	for i := range jobs {
		j := s.activeJob(jobs[i].ID)
		if j != nil && j.Slurm != nil && j.Slurm.Job.Array != 0 {
			name := protocol.NewJobID(api.Workload, fmt.Sprintf("%d_%d", j.Slurm.Job.Array, j.Slurm.Job.Task))
			names.Jobs, names.As = append(names.Jobs, jobs[i].ID), append(names.As, name)
		}
	}
	return names
}

// isRecent reports whether the controller still knows a job. MinJobAge must have passed by
// the wall clock too, since that is the one by which tools poll.
func (s *State) isRecent(end standin.Date, finished api.Stamp) bool {
	age := s.slurm.grid.MinJobAge
	return age == 0 || s.slurm.date.Sub(end) < age || protocol.Duration(s.now-finished) < age
}

// keptSlurmJobs returns those that have ended, and that the stand-in needs at hand.
func (s *State) keptSlurmJobs() map[api.ID]bool {
	kept, seen := map[api.ID]bool{}, seenRuns{}
	for _, j := range s.jobs.inOrder {
		switch {
		case j.Slurm == nil:
		case !j.Ended():
			for id := range seen.add(j.Slurm).All {
				kept[api.ID(id)] = true
			}
		case s.slurm.grid != nil && s.isRecent(j.Slurm.Job.End, j.Finished):
			kept[j.ID] = true
		}
	}
	return kept
}

// SlurmJobsRun reports whether any does, which a new epoch would interrupt.
func (s *State) SlurmJobsRun() bool { return s.jobs.slurmRunning > 0 }
