package server

import (
	"fmt"
	"slices"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// maxLosses is how many workers a job may lose before we conclude that it is what
// kills them.
const maxLosses = 10

var cancelled = api.Verdict{State: protocol.Killed, Reason: "it was cancelled", ExitCode: api.ExitOther}

func partID(j *api.Job, rank int) api.PartID {
	return api.PartID{Job: j.ID, Attempt: j.Attempt, Rank: rank}
}

// begin starts an attempt.
func (g *grid) begin(j *api.Job, site string) {
	j.State, j.Reason, j.Site, j.Started = api.Running, "", site, api.Now()
	j.Attempt++
	g.book.touch(j)
	g.events.add(j.ID, "started on "+site)
}

// assign starts an attempt with a process on each of these workers.
func (g *grid) assign(j *api.Job, workers []*worker) {
	var sites []string
	for _, w := range workers {
		j.Parts, sites = append(j.Parts, api.Part{Site: w.site, Worker: w.id, Host: w.machine.Host, Fingerprint: fingerprintOf(w)}), append(sites, w.site)
	}
	g.begin(j, joinSites(sites))
	for rank, w := range workers {
		w.parts[partID(j, rank)] = j
		w.news.raise()
	}
}

// record takes the result of a process that w has been assigned. Any other is of
// an attempt that was given up, or has been recorded already.
func (g *grid) record(w *worker, id api.PartID, result *api.Result) {
	j := w.parts[id]
	if j == nil {
		return
	}
	if result.Interrupted {
		g.abandon(j, "was shut down")
		return
	}
	delete(w.parts, id)
	j.Parts[id.Rank].Result = result
	g.ledger.Claim(result.Chunks())
	g.book.touch(j)
	g.poke()
	if v := sane(result.Verdict); v.State != protocol.Succeeded && j.Verdict == nil {
		if len(j.Parts) > 1 {
			v.Reason = fmt.Sprintf("%s (rank %d)", v.Reason, id.Rank)
		}
		g.halt(j, v)
	}
	if slices.ContainsFunc(j.Parts, func(p api.Part) bool { return p.Result == nil }) {
		return
	}
	switch {
	case j.Verdict != nil:
		g.conclude(j, *j.Verdict)
	case j.Resumable() && slices.ContainsFunc(j.Parts, hasSaved):
		g.keepSaved(j)
	default:
		g.conclude(j, checkOutputs(j))
	}
}

// sane makes sure that a worker's verdict is one.
func sane(v api.Verdict) api.Verdict {
	if v.State == protocol.Succeeded {
		return api.Verdict{State: v.State}
	}
	if v.State != protocol.WalltimeReached {
		v.State = protocol.Failed
	}
	if v.ExitCode < 1 || v.ExitCode > 255 {
		v.ExitCode = api.ExitOther
	}
	return v
}

// checkOutputs fails a job if none of its processes left one of its outputs.
func checkOutputs(j *api.Job) api.Verdict {
	for _, name := range j.Spec.Command.Outputs {
		if !slices.ContainsFunc(j.Parts, func(p api.Part) bool { return !slices.Contains(p.Result.Missing, name) }) {
			return api.Verdict{State: protocol.Failed, Reason: fmt.Sprintf("it did not write its output %q", name), ExitCode: api.ExitOther}
		}
	}
	return api.Verdict{State: protocol.Succeeded}
}

// halt has the processes of a job stopped. It ends when they have reported.
func (g *grid) halt(j *api.Job, v api.Verdict) {
	j.Verdict = &v
	g.book.touch(j)
	g.alert(j)
}

// alert tells a job's workers that their orders have changed.
func (g *grid) alert(j *api.Job) {
	for _, part := range j.Parts {
		if w := g.workers[part.Worker]; w != nil {
			w.news.raise()
		}
	}
}

// conclude ends an attempt, and the job too unless it failed with a retry left.
func (g *grid) conclude(j *api.Job, v api.Verdict) {
	g.door.dismiss(j.ID, v)
	if v.State == protocol.Failed && j.Failures < j.Spec.Retries {
		j.Failures++
		g.requeue(j, v.Reason)
	} else {
		g.end(j, v)
	}
}

// abandon gives up an attempt that has lost a worker.
func (g *grid) abandon(j *api.Job, why string) {
	j.Losses++
	v := api.Verdict{State: protocol.Killed, Reason: "its worker " + why, ExitCode: api.ExitOther}
	switch {
	case j.Verdict != nil:
		g.conclude(j, *j.Verdict)
	case j.Losses >= maxLosses:
		v.Reason = fmt.Sprintf("it lost %d workers, of which the last %s", j.Losses, why)
		g.conclude(j, v)
	default:
		g.door.dismiss(j.ID, v)
		g.requeue(j, v.Reason)
	}
}

// release takes a job's processes from their workers, who will kill them.
func (g *grid) release(j *api.Job) {
	for rank, part := range j.Parts {
		if w := g.workers[part.Worker]; w != nil && part.Result == nil {
			delete(w.parts, partID(j, rank))
			w.news.raise()
		}
	}
	j.Verdict, j.Suspending = nil, false
	g.book.touch(j)
	g.poke()
}

func (g *grid) requeue(j *api.Job, why string) {
	g.release(j)
	j.State, j.Site, j.Started, j.Parts = api.Queued, "", 0, nil
	g.door.wait(j)
	g.events.add(j.ID, "queued again because "+why)
}

// end gives a job its one result.
func (g *grid) end(j *api.Job, v api.Verdict) {
	g.release(j)
	g.door.leave(j)
	delete(g.strikes, j.ID)
	j.State, j.Reason, j.ExitCode, j.Finished = v.State, v.Reason, v.ExitCode, api.Now()
	if v.Reason == "" {
		g.events.add(j.ID, string(v.State))
	} else {
		g.events.add(j.ID, string(v.State)+" because "+v.Reason)
	}
	g.ended.raise()
}

// cancel ends a job. It waits for the last output of its processes only if their
// workers can be reached.
func (g *grid) cancel(j *api.Job, now time.Time) {
	silent := func(p api.Part) bool { return p.Result == nil && g.workers[p.Worker].silent(now) }
	if len(j.Parts) == 0 || slices.ContainsFunc(j.Parts, silent) {
		g.conclude(j, cancelled)
	} else {
		g.halt(j, cancelled)
	}
}
