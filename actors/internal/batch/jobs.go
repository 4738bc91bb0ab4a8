package batch

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/retry"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A job is queued or running.
type job struct {
	// BatchJob is the job as the policy knows it. It is set while the job is planned
	// or running.
	*policy.BatchJob
	spec  *protocol.Job
	place place
	// arrival orders the queued jobs of one priority.
	arrival int
	// index is its place in the heap of the backlog.
	index int
	// waitsFor is the last reason that was recorded for its wait. Overtaken says that
	// a higher priority has pushed it back since.
	waitsFor  string
	overtaken bool
	// recalled says that it has come from another site's queue.
	recalled bool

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
)

func newJob(spec *protocol.Job) *job {
	j := &job{spec: spec}
	if past := spec.Past; past != nil {
		j.attempts, j.setbacks, j.recalled = past.Attempts, past.Setbacks, past.Recalled
		j.start, j.spans = past.Start, slices.Clone(past.Spans)
	}
	return j
}

type outcome struct {
	protocol.Outcome
	owner protocol.Address
}

// admit queues new jobs, and rejects those that the site can never hold.
func (b *batch) admit(specs []protocol.Job) error {
	size := b.config.Nodes.Len()
	for i := range specs {
		j := newJob(&specs[i])
		switch {
		case b.jobs[j.spec.ID] != nil:
			return fmt.Errorf("job %s was submitted twice", j.spec.ID)
		case j.spec.Nodes < 1:
			b.finish(j, protocol.Outcome{State: protocol.Rejected, Reason: "it asks for no nodes"})
		case j.spec.Nodes > size && !b.config.Elastic:
			reason := fmt.Sprintf("it needs %d nodes, and %s has %d", j.spec.Nodes, b.config.Site, size)
			b.finish(j, protocol.Outcome{State: protocol.Rejected, Reason: reason})
		default:
			b.jobs[j.spec.ID] = j
			b.enqueue(j)
		}
	}
	return nil
}

func (b *batch) complete(ctx actors.Context, exit protocol.Exit) {
	j := b.jobs[exit.Job]
	if j == nil || j.place != running || j.attempts != exit.Attempt {
		return // killed at this instant, too late to withdraw the message
	}
	b.vacate(j)
	if retry.Again(ctx, j.spec, &j.setbacks, &exit) {
		b.requeue(j, exit.Reason)
		return
	}
	b.finish(j, protocol.Outcome{State: exit.State, Reason: exit.Reason, Result: exit.Result})
}

// requeue lets a job whose attempt is over wait for the next, here or wherever its
// grid scheduler sends it.
func (b *batch) requeue(j *job, why string) {
	j.recalled = false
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
	b.vacate(j)
}

// occupy gives j its nodes, which the caller takes from the free ones.
func (b *batch) occupy(j *job, nodes protocol.NodeSet) {
	j.attempts++
	j.place, j.waitsFor = running, ""
	j.start, j.Held, j.End = b.view.Now, nodes, b.view.Now.Add(j.Estimate)
	b.insertRunning(j.BatchJob)
}

func (b *batch) insertRunning(j *policy.BatchJob) {
	i, _ := slices.BinarySearchFunc(b.view.Running, j.End, func(r *policy.BatchJob, end protocol.Time) int {
		return cmp.Or(cmp.Compare(r.End, end), -1) // after all that end then
	})
	b.view.Running = slices.Insert(b.view.Running, i, j)
}

func (b *batch) removeRunning(j *policy.BatchJob) {
	v := &b.view
	i, _ := slices.BinarySearchFunc(v.Running, j.End, func(r *policy.BatchJob, end protocol.Time) int {
		return cmp.Compare(r.End, end)
	})
	i += slices.Index(v.Running[i:], j)
	v.Running = slices.Delete(v.Running, i, i+1)
}

// vacate takes its nodes back from a running job.
func (b *batch) vacate(j *job) {
	v := &b.view
	b.removeRunning(j.BatchJob)
	v.Ended = append(v.Ended, j.BatchJob)
	j.place = nowhere
	working := j.Held
	if b.down != nil {
		working = working.Minus(b.down)
		// The policy has counted on all of them.
		v.Disturbed = v.Disturbed || working.Len() < j.Nodes
	}
	v.Free = v.Free.Union(working)
	j.spans = append(j.spans, protocol.Span{Site: b.config.Site, Nodes: j.Held, Start: j.start, End: v.Now})
}

// extendOverdue moves the expected end of jobs that outstay it, as one does
// that is still staging. The overrun allowed doubles each time, so that a long
// one costs few decisions.
func (b *batch) extendOverdue() {
	v := &b.view
	for len(v.Running) > 0 && v.Running[0].End <= v.Now {
		j := v.Running[0]
		start := j.Submit // of a holding
		if own := b.jobs[j.ID]; own != nil {
			start = own.start
		}
		overrun := v.Now.Sub(start) - j.Estimate
		j.End = v.Now.Add(max(overrun, protocol.Second))
		v.Running = v.Running[1:]
		b.insertRunning(j)
		v.Disturbed = true
	}
}

// finish forgets j, which holds nothing any more, and completes its outcome.
func (b *batch) finish(j *job, o protocol.Outcome) {
	delete(b.jobs, j.spec.ID)
	o.Job, o.Attempts, o.Start, o.Finish, o.Spans = j.spec.ID, j.attempts, j.start, b.view.Now, j.spans
	b.outcomes = append(b.outcomes, outcome{o, cmp.Or(j.spec.Owner, protocol.Record)})
}

// sendOutcomes sends one message for each run of outcomes with the same owner.
func (b *batch) sendOutcomes(ctx actors.Context) {
	for rest := b.outcomes; len(rest) > 0; {
		owner := rest[0].owner
		ended := &protocol.Ended{Outcomes: make([]protocol.Outcome, 0, len(rest))}
		for ; len(rest) > 0 && rest[0].owner == owner; rest = rest[1:] {
			ended.Outcomes = append(ended.Outcomes, rest[0].Outcome)
		}
		ctx.Send(owner, ended)
	}
	b.outcomes = b.outcomes[:0]
}
