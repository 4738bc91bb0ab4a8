package batch

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/internal/retry"
	"github.com/gridstage/gridstage/actors/internal/slots"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A job is queued or running.
type job struct {
	// BatchJob is the job as the policy knows it. It is set while the job is planned
	// or running.
	*policy.BatchJob
	// submitted is the job as it came, and spec the same with the site's defaults.
	submitted, spec *protocol.Job
	partition       *protocol.Partition
	eligible        protocol.Time
	place           place
	// arrival orders the queued jobs of one priority, and shown those in the view.
	arrival, shown int
	// index is its place in the heap of the backlog.
	index int
	// waitsFor is the last reason that was recorded for its wait. Overtaken says that
	// a higher priority has pushed it back since.
	waitsFor  cause
	overtaken bool
	// recalled says that it has come from another site's queue.
	recalled bool
	// awaited says that it counts in batch.awaited.
	awaited bool
	// hadRoom says that it has come from the crowd. Portions are what it has of a real
	// site's workers while it runs, if that matters.
	hadRoom  bool
	portions []slots.Portion

	attempts int
	setbacks protocol.Setbacks
	start    protocol.Time
	spans    []protocol.Span // of the attempts that are over
}

// A place is where a batch system keeps a job.
type place uint8

const (
	nowhere place = iota
	backlogged
	onHold
	planned
	running
	preempted
)

func (b *batch) newJob(spec *protocol.Job) *job {
	j := take(&b.spares.jobs)
	j.submitted, j.spec, j.eligible = spec, spec, spec.Submit
	if spec.Hold != nil {
		j.eligible = max(spec.Submit, spec.Hold.Until)
	}
	past := spec.Past
	if past != nil {
		j.attempts, j.setbacks, j.recalled = past.Attempts, past.Setbacks, past.Recalled
		j.start, j.spans = past.Start, slices.Clone(past.Spans)
	}
	return j
}

func (j *job) terms() *protocol.Terms { return cmp.Or(j.spec.Terms, &noTerms) }

func (b *batch) complete(ctx actors.Context, exit protocol.Exit) {
	j := b.jobs[exit.Job]
	if j == nil || j.place != running || j.attempts != exit.Attempt {
		return // killed at this instant, too late to withdraw the message
	}
	b.vacate(j, exit.State)
	if retry.Again(ctx, j.spec, &j.setbacks, &exit) {
		b.requeue(j, exit.Reason)
		return
	}
	b.finish(j, protocol.Outcome{State: exit.State, Reason: exit.Reason, Result: exit.Result})
	if b.plain && j.spec.Command == nil {
		b.spares.unseen = append(b.spares.unseen, j)
	}
}

// requeue lets a job whose attempt is over wait for the next, here or wherever its
// grid scheduler sends it.
func (b *batch) requeue(j *job, why string) {
	j.recalled, j.eligible = false, b.view.Now
	if j.spec.Return != "" {
		b.giveBack(j, "", why)
	} else {
		b.enqueue(j)
	}
}

func (b *batch) cancel(ctx actors.Context, id protocol.JobID) {
	const why = "it was cancelled"
	j := b.jobs[id]
	if j == nil {
		return
	}
	wasRunning := j.place == running
	if wasRunning {
		b.kill(ctx, j, why)
	} else {
		b.dequeue(j)
	}
	b.finish(j, protocol.Outcome{State: protocol.Killed, Reason: why})
	if !wasRunning && len(j.spans) > 0 {
		// A job that waited for a retry ends with its last attempt.
		b.outcomes[len(b.outcomes)-1].Finish = j.spans[len(j.spans)-1].End
	}
}

func (b *batch) kill(ctx actors.Context, j *job, why string) {
	ctx.Send(b.site, &protocol.Kill{Job: j.ID, Attempt: j.attempts, Why: why})
	b.vacate(j, protocol.Killed)
}

// occupy gives a job its nodes, and returns the run that the site is to start.
func (b *batch) occupy(j *job, p placement, s policy.Start) protocol.Run {
	now := b.view.Now
	j.attempts++
	j.place, j.waitsFor = running, cause{}
	j.start, j.Start, j.End = now, now, now.Add(j.Estimate)
	b.takeNodes(j.BatchJob, p)
	b.insertRunning(j.BatchJob)
	j.portions = p.portions
	b.workers.use(j.portions, 1)

	run := protocol.Run{Job: j.ID, Attempt: j.attempts, Nodes: p.nodes, Why: s.Why, Score: s.Score, Overrun: max(s.Overrun, 0), Work: b.work(j)}
	if !sharesWhole(p.shares) {
		run.Shares = p.shares
	}
	return run
}

// endingBy counts the running jobs that are expected to end no later than a time.
func endingBy(running []*policy.BatchJob, end protocol.Time) int {
	n, _ := slices.BinarySearchFunc(running, end, func(r *policy.BatchJob, end protocol.Time) int {
		return cmp.Or(cmp.Compare(r.End, end), -1)
	})
	return n
}

func (b *batch) insertRunning(j *policy.BatchJob) {
	b.view.Running = slices.Insert(b.view.Running, endingBy(b.view.Running, j.End), j)
	b.noneOverdue = min(b.noneOverdue, j.End)
}

func (b *batch) removeRunning(j *policy.BatchJob) {
	const fewEnoughToScan = 64 // which reads none of the other jobs
	v, i := &b.view, 0
	if len(v.Running) > fewEnoughToScan {
		i, _ = slices.BinarySearchFunc(v.Running, j.End, func(r *policy.BatchJob, end protocol.Time) int {
			return cmp.Compare(r.End, end)
		})
	}
	i += slices.Index(v.Running[i:], j)
	v.Running = slices.Delete(v.Running, i, i+1)
}

// vacate takes its nodes back from a running job.
func (b *batch) vacate(j *job, state protocol.State) {
	v := &b.view
	b.removeRunning(j.BatchJob)
	b.freeNodes(j.BatchJob)
	b.workers.use(j.portions, -1)
	v.Ended = append(v.Ended, j.BatchJob)
	j.place, j.Ran, j.State = nowhere, v.Now.Sub(j.start), state
	if sharesWhole(j.Shares) {
		j.spans = append(j.spans, protocol.Span{Site: b.config.Site, Nodes: j.Held, Start: j.start, End: v.Now})
	} else {
		j.spans = pool.Slot{Start: j.start, End: v.Now, Shares: j.Shares}.AppendSpans(j.spans, b.config.Site)
	}
}

// extendOverdue moves the expected end of jobs that outstay it, as one does
// that is still staging. The overrun allowed doubles each time, so that a long
// one costs few decisions.
func (b *batch) extendOverdue() {
	v := &b.view
	if v.Now < b.noneOverdue {
		return
	}
	for len(v.Running) > 0 && v.Running[0].End <= v.Now {
		j := v.Running[0]
		overrun := v.Now.Sub(j.Start) - j.Estimate
		j.End = v.Now.Add(max(overrun, protocol.Second))
		// Its new end is mostly near, so few jobs have to move up.
		before := endingBy(v.Running[1:], j.End)
		copy(v.Running, v.Running[1:1+before])
		v.Running[before] = j
		v.Disturbed = true
	}
	b.noneOverdue = protocol.Never
	if len(v.Running) > 0 {
		b.noneOverdue = v.Running[0].End
	}
}

// finish forgets j, which holds nothing any more, and completes its outcome.
func (b *batch) finish(j *job, o protocol.Outcome) {
	b.forget(j)
	if j.spec.Terms != j.submitted.Terms && *j.terms() != *cmp.Or(j.submitted.Terms, &noTerms) {
		o.Terms = j.spec.Terms
	}
	o.Job, o.Attempts, o.Start, o.Finish, o.Spans = j.spec.ID, j.attempts, j.start, b.view.Now, j.spans
	b.outcomes, b.owners = append(b.outcomes, o), append(b.owners, cmp.Or(j.spec.Owner, protocol.Record))
}

// forget drops a job that leaves the site. One that was rejected has never been here.
func (b *batch) forget(j *job) {
	if b.limits != nil && b.jobs[j.spec.ID] == j {
		b.limits.Leave(j.terms())
	}
	if j.awaited {
		j.awaited = false
		b.awaited.jobs--
	}
	delete(b.jobs, j.spec.ID)
}

// sendOutcomes sends one message for each run of outcomes with the same owner.
func (b *batch) sendOutcomes(ctx actors.Context) {
	for first, end := 0, 0; first < len(b.owners); first = end {
		for end < len(b.owners) && b.owners[end] == b.owners[first] {
			end++
		}
		ctx.Send(b.owners[first], &protocol.Ended{Outcomes: b.outcomes[first:end:end]})
	}
	b.outcomes, b.owners = nil, b.owners[:0]
}
