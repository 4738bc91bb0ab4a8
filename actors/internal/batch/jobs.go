package batch

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A job is queued or running.
type job struct {
	*policy.BatchJob
	spec     *protocol.Job
	attempts int
	start    protocol.Time
	spans    []protocol.Span // of the attempts that are over
}

func (j *job) running() bool { return j.Held != nil }

type outcome struct {
	protocol.Outcome
	owner protocol.Address
}

// admit queues new jobs, and rejects those that the site can never hold.
func (b *batch) admit(specs []protocol.Job) error {
	size := b.config.Nodes.Len()
	for i := range specs {
		j := &job{spec: &specs[i]}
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

// enqueue puts j at the back of the queue. To the policy, each attempt is a new job.
func (b *batch) enqueue(j *job) {
	estimate := j.spec.Walltime
	if estimate == 0 {
		estimate = j.spec.Duration(j.spec.Nodes, b.config.Speed)
	}
	j.BatchJob = &policy.BatchJob{
		ID:     j.spec.ID,
		Submit: j.spec.Submit,
		Nodes:  j.spec.Nodes,
		// Even a job that takes no time needs its nodes free for a moment.
		Estimate: max(estimate, protocol.Microsecond),
	}
	b.view.Queue = append(b.view.Queue, j.BatchJob)
	b.view.Arrived++
}

func (b *batch) complete(exit *protocol.Exit) {
	j := b.jobs[exit.Job]
	if j == nil || !j.running() || j.attempts != exit.Attempt {
		return // killed at this instant, too late to withdraw the message
	}
	b.vacate(j)
	b.finish(j, protocol.Outcome{State: exit.State, Reason: exit.Reason, Result: exit.Result})
}

func (b *batch) cancel(ctx actors.Context, id protocol.JobID) {
	const why = "it was cancelled"
	j := b.jobs[id]
	if j == nil {
		return
	}
	if j.running() {
		b.kill(ctx, j, why)
	} else {
		b.dequeue(j)
	}
	b.finish(j, protocol.Outcome{State: protocol.Killed, Reason: why})
}

func (b *batch) dequeue(j *job) {
	v := &b.view
	i := slices.Index(v.Queue, j.BatchJob)
	if i >= len(v.Queue)-v.Arrived {
		v.Arrived-- // the policy never saw it
	} else {
		v.Cancelled = append(v.Cancelled, j.BatchJob)
	}
	v.Queue = slices.Delete(v.Queue, i, i+1)
}

// changeNodes applies failures and repairs. A job on a failed node is killed,
// and queued again if it has a retry left.
func (b *batch) changeNodes(ctx actors.Context, m *protocol.NodesChanged) {
	b.view.Disturbed = true
	b.down = b.down.Union(m.Down).Minus(m.Up)
	b.view.Free = b.view.Free.Union(m.Up).Minus(b.down)
	b.loseClaimed(ctx, m.Down)
	for _, running := range slices.Clone(b.view.Running) {
		lost := running.Held.Intersect(m.Down)
		if lost == nil {
			continue
		}
		j, why := b.jobs[running.ID], "node "+lost.String()+" failed"
		b.kill(ctx, j, why)
		if j.attempts <= j.spec.Retries {
			b.enqueue(j)
		} else {
			b.finish(j, protocol.Outcome{State: protocol.Killed, Reason: why})
		}
	}
}

func (b *batch) kill(ctx actors.Context, j *job, why string) {
	ctx.Send(b.site, &protocol.Kill{Job: j.ID, Attempt: j.attempts, Why: why})
	b.vacate(j)
}

// occupy gives j its nodes, which the caller takes from the free ones.
func (b *batch) occupy(j *job, nodes protocol.NodeSet) {
	j.attempts++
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
	working := j.Held
	if b.down != nil {
		working = working.Minus(b.down)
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
	if j.attempts > 0 && !j.running() {
		o.Finish = j.spans[len(j.spans)-1].End // cancelled while it waited for a retry
	}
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
