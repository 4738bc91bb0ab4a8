package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

var cancelled = api.Verdict{State: protocol.Killed, Reason: "it was cancelled", ExitCode: api.ExitOther}

func failure(reason string) api.Verdict {
	return api.Verdict{State: protocol.Failed, Reason: reason, ExitCode: api.ExitOther}
}

func partID(j *job, rank int) api.PartID {
	return api.PartID{Job: j.ID, Attempt: j.Attempt, Rank: rank}
}

// begin starts an attempt on some sites.
func (s *State) begin(j *job, sites []string) {
	slices.Sort(sites)
	s.edit(j)
	j.State, j.Reason, j.Site, j.Started = api.Running, "", strings.Join(slices.Compact(sites), ","), s.now
	j.Attempt++
	s.notify(j.ID, "started on "+j.Site)
}

// assign starts an attempt with a process on each of these workers.
func (s *State) assign(j *job, workers []*worker) {
	s.edit(j)
	var sites []string
	for _, w := range workers {
		j.Parts = append(j.Parts, api.Part{Site: w.site, Worker: w.id, Host: w.machine.Host, Fingerprint: w.fingerprint()})
		sites = append(sites, w.site)
	}
	s.begin(j, sites)
	for rank, w := range workers {
		j.Parts[rank].GPUs = w.freeGPUs(j.Each().GPUs)
		w.parts[partID(j, rank)] = j
	}
	s.alert(j)
}

// recordResult takes the result of a process that a worker has been assigned. Any
// other is of an attempt that was given up, or has been recorded already.
func (s *State) recordResult(w *worker, id api.PartID, result *api.Result) {
	j := w.parts[id]
	if j == nil {
		return
	}
	if result.Interrupted {
		s.interrupt(j, "was shut down")
		return
	}
	delete(w.parts, id)
	s.edit(j)
	part := &j.Parts[id.Rank]
	part.Result = result
	if j.Task == 0 { // a later epoch's classifier knows a run by the fingerprint of its site
		part.Fingerprint = api.InImage(part.Fingerprint, result.ImageDigest)
	}
	s.ready.Dirty = true // the slot may be one that the actors could not use
	v := sane(result.Verdict)
	if j.Verdict == nil {
		w.noteOutcome(v)
	}
	if v.State != protocol.Succeeded && j.Verdict == nil {
		if len(j.Parts) > 1 {
			v.Reason = fmt.Sprintf("%s (rank %d)", v.Reason, id.Rank)
		}
		if v.State == protocol.Failed && !result.OverMemory {
			v.Worker = w.traceID()
		}
		s.halt(j, v)
	}
	if slices.ContainsFunc(j.Parts, func(p api.Part) bool { return p.Result == nil }) {
		return
	}
	switch {
	case j.Verdict != nil:
		s.conclude(j, *j.Verdict)
	case j.Resumable() && slices.ContainsFunc(j.Parts, hasSaved):
		s.keepSaved(j)
	default:
		s.conclude(j, checkOutputs(j.Job))
	}
}

// sane makes sure that a worker's verdict is one.
func sane(v api.Verdict) api.Verdict {
	if v.State == protocol.Succeeded {
		return api.Verdict{State: v.State}
	}
	v.Worker = ""
	if v.State != protocol.WalltimeReached {
		v.State = protocol.Failed
	}
	if v.ExitCode < 1 || v.ExitCode > 255 {
		v.ExitCode = api.ExitOther
	}
	return v
}

// checkOutputs fails a job if none of its processes left one of its outputs, and a
// run of a task if they were not compared.
func checkOutputs(j *api.Job) api.Verdict {
	for _, name := range j.Spec.Command.Outputs {
		if !slices.ContainsFunc(j.Parts, func(p api.Part) bool { return !slices.Contains(p.Result.Missing, name) }) {
			v := failure(fmt.Sprintf("it did not write its output %q", name))
			v.Worker = workerOf(j.Parts[0])
			return v
		}
	}
	if j.Task != 0 && digestOf(j) == "" {
		return failure("its worker did not compare its outputs; is its release older?")
	}
	return api.Verdict{State: protocol.Succeeded}
}

// digestOf identifies the outputs of a run, or returns "" if some are not known.
func digestOf(j *api.Job) string {
	var digests []string
	for _, part := range j.Parts {
		if part.Result == nil || part.Result.Digest == "" {
			return ""
		}
		digests = append(digests, part.Result.Digest)
	}
	return strings.Join(digests, ",")
}

// halt has the processes of a job stopped. Its attempt ends when they have reported.
func (s *State) halt(j *job, v api.Verdict) {
	s.edit(j)
	j.Verdict = &v
	s.alert(j)
}

// alert tells a job's workers that their orders have changed.
func (s *State) alert(j *job) {
	for _, part := range j.Parts {
		if !slices.Contains(s.ready.Alert, part.Worker) {
			s.ready.Alert = append(s.ready.Alert, part.Worker)
		}
	}
}

// interrupt ends an attempt that has lost a worker.
func (s *State) interrupt(j *job, why string) {
	if j.Verdict != nil {
		s.conclude(j, *j.Verdict)
	} else {
		s.conclude(j, api.Verdict{State: protocol.Interrupted, Reason: "its worker " + why, ExitCode: api.ExitOther})
	}
}

// conclude ends an attempt, and tells the actors. Whether a job that has failed or
// lost a worker runs again is for them to say. Any other verdict ends the job.
func (s *State) conclude(j *job, v api.Verdict) {
	s.noteTrials(j, v)
	if s.isMisplaced(j, v) {
		v.State = protocol.Misplaced
	}
	s.reportExit(j, v)
	if mayRunAgain(v.State) {
		s.release(j)
		j.Pending = &v
	} else {
		s.end(j, v)
	}
}

func mayRunAgain(end protocol.State) bool {
	return end == protocol.Failed || end == protocol.Misplaced || end == protocol.Interrupted || end == protocol.Declined
}

// release takes a job's processes from their workers, who will kill them.
func (s *State) release(j *job) {
	s.edit(j)
	if len(j.Parts) > 0 && j.Pending == nil {
		s.charge(j)
	}
	for rank, part := range j.Parts {
		if w := s.workers.byID[part.Worker]; w != nil {
			delete(w.parts, partID(j, rank))
		}
	}
	s.alert(j)
	j.Verdict, j.Pending, j.Suspending = nil, nil, false
	s.ready.Dirty = true
}

// requeue records that a job is to run again.
func (s *State) requeue(j *job, why string) {
	pending := j.Pending
	s.release(j)
	switch {
	case pending == nil:
	case pending.State == protocol.Failed:
		j.Failures++
	case pending.State == protocol.Interrupted:
		j.Losses++
	}
	if pending != nil && pending.Worker != "" {
		j.FailedOn = append(slices.Clip(j.FailedOn), pending.Worker)
	}
	j.State, j.Site, j.Started, j.Parts = api.Queued, "", 0, nil
	s.notify(j.ID, "queued again because "+why)
}

// end gives a job its one result.
func (s *State) end(j *job, v api.Verdict) {
	s.release(j)
	j.State, j.Reason, j.ExitCode, j.Finished = v.State, v.Reason, v.ExitCode, s.now
	delete(s.strikes, j.ID)
	delete(s.epoch.aliases, j.alias)
	if v.Reason == "" {
		s.notify(j.ID, string(v.State))
	} else {
		s.notify(j.ID, string(v.State)+" because "+v.Reason)
	}
	s.ready.Ended = true
	if s.epoch.awaited[j.ID] {
		delete(s.epoch.awaited, j.ID)
		s.noteConcluded(j.ID, j.State)
	}
	if j.Study != 0 {
		s.noteStudyEnd(j)
	}
	if j.Slurm != nil {
		s.endSlurm(j)
	}
}

// verdictOf returns the verdict on a job that the actors have ended.
func verdictOf(j *job, o *protocol.Outcome) api.Verdict {
	v := api.Verdict{State: o.State, Reason: o.Reason, ExitCode: api.ExitOther}
	switch {
	case j.Pending != nil && j.Pending.State == o.State:
		return *j.Pending
	case j.Pending != nil && j.Pending.State == protocol.Misplaced && o.State == protocol.Failed:
		v.ExitCode = j.Pending.ExitCode
	case j.Held(): // the holder names a job as the trace does
		v.Reason = strings.ReplaceAll(o.Reason, api.Workload+"!", "")
	case o.State == protocol.Succeeded:
		v.ExitCode = 0
	case o.State == protocol.WalltimeReached:
		v.ExitCode, v.Reason = api.ExitWalltime, cmp.Or(o.Reason, "it reached its walltime")
	}
	return v
}
