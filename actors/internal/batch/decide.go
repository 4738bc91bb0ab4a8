package batch

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/lease"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// schedule makes one decision, and more for as long as jobs that leave the planned
// part of the queue let others into it that might start.
func (b *batch) schedule(ctx actors.Context) error {
	b.reconsiderHeld()
	for first := true; ; first = false {
		b.promote()
		queued := len(b.view.Queue)
		if err := b.decide(ctx); err != nil {
			return err
		}
		if !first { // it may have started a job that the last one left waiting
			b.waits = slices.DeleteFunc(b.waits, b.isOver)
		}
		moreToPlan := b.backlog.len() > 0 && b.view.Free != nil
		if len(b.view.Queue) == queued || !moreToPlan && !b.view.Disturbed {
			return nil
		}
	}
}

// decide asks the policy for a plan, checks it and carries it out.
func (b *batch) decide(ctx actors.Context) error {
	v := &b.view
	plan := b.policy.Decide(v)
	v.Arrived, v.Ended, v.Cancelled, v.Disturbed = 0, v.Ended[:0], v.Cancelled[:0], false

	if err := b.startJobs(ctx, plan.Start); err != nil {
		return err
	}
	if err := b.noteWaits(plan.Wait); err != nil {
		return err
	}
	b.wake = plan.Wake
	if b.wake <= v.Now {
		b.wake = protocol.Never
	}
	return nil
}

func (b *batch) startJobs(ctx actors.Context, starts []policy.Start) error {
	if len(starts) == 0 {
		return nil
	}
	runs := make([]protocol.Run, 0, len(starts))
	for _, s := range starts {
		j, err := b.jobToStart(s)
		if err != nil {
			return err
		}
		nodes, err := b.nodesToStart(j, s.Nodes)
		if err != nil {
			return err
		}
		if nodes == nil {
			b.holdForLasting(j)
			continue
		}
		b.view.Free = b.view.Free.Minus(nodes)
		b.occupy(j, nodes)
		runs = append(runs, protocol.Run{Job: j.ID, Attempt: j.attempts, Nodes: nodes, Why: s.Why, Work: j.spec.Work})
	}
	if len(runs) > 0 {
		b.dropStarted(len(runs))
		ctx.Send(b.site, &protocol.Start{Runs: runs})
	}
	return nil
}

func (b *batch) jobToStart(s policy.Start) (*job, error) {
	if s.Job == nil {
		return nil, errors.New("started no job")
	}
	j := b.jobs[s.Job.ID]
	if j == nil || j.place != planned {
		return nil, fmt.Errorf("started job %s, which is not queued", s.Job.ID)
	}
	if j.BatchJob != s.Job {
		return nil, fmt.Errorf("started a copy of job %s; give the pointer that the view's Queue holds", j.ID)
	}
	return j, nil
}

// nodesToStart checks the nodes that the policy has chosen for a job, if any. A
// policy does not know of leases, so where there are some the choice is ours, and
// it is nil if too few of the free nodes last long enough.
func (b *batch) nodesToStart(j *job, chosen protocol.NodeSet) (protocol.NodeSet, error) {
	free := b.view.Free
	switch {
	case j.Nodes > free.Len() && (chosen == nil || len(b.leases) > 0):
		return nil, fmt.Errorf("overbooked the site: job %s needs %d nodes, and %d are free", j.ID, j.Nodes, free.Len())
	case len(b.leases) > 0:
		nodes := b.pick(j.Nodes, lease.Need(j.spec, b.view.Now))
		if chosen != nil && !slices.Equal(chosen, nodes) {
			b.view.Disturbed = true
		}
		return nodes, nil
	case chosen == nil:
		return free.Lowest(j.Nodes), nil
	}
	nodes := free.Intersect(chosen)
	if !slices.Equal(nodes, chosen) {
		return nil, fmt.Errorf("overbooked the site: it gave job %s nodes %q, and only %q are free", j.ID, chosen, free)
	}
	if nodes.Len() != j.Nodes {
		return nil, fmt.Errorf("gave job %s %d nodes, and it needs %d", j.ID, nodes.Len(), j.Nodes)
	}
	return nodes, nil
}

// dropStarted removes the n jobs that have just started from the queue. They
// are mostly near its front, so it closes the gaps from there.
func (b *batch) dropStarted(n int) {
	queue := b.view.Queue
	end := 0
	for found := 0; found < n; end++ {
		if queue[end].Held != nil {
			found++
		}
	}
	for i := end - 1; i >= 0; i-- {
		if queue[i].Held == nil {
			end--
			queue[end] = queue[i]
		}
	}
	clear(queue[:n])
	b.view.Queue = queue[n:]
}

// noteWaits keeps the policy's reasons for the trace.
func (b *batch) noteWaits(reasons []policy.Wait) error {
	queue, free := b.view.Queue, b.view.Free.Len()
	first := len(b.waits)
	// Reasons are mostly for the newest jobs and in their order, so each search
	// goes backwards from where the last one ended.
	at := len(queue)
	for _, w := range slices.Backward(reasons) {
		at = lastIndex(queue[:at], w.Job)
		if at < 0 {
			at = lastIndex(queue, w.Job)
		}
		if at < 0 {
			return errors.New("explained the wait of a job that is not queued")
		}
		// A job that was only pushed back by a higher priority is new to the policy.
		j := b.jobs[w.Job.ID]
		if !j.overtaken || j.waitsFor != w.Why {
			b.waits = append(b.waits, protocol.Wait{Job: j.ID, Why: w.Why, Free: free, Ahead: at, Until: w.Until})
		}
		j.waitsFor, j.overtaken = w.Why, false
	}
	slices.Reverse(b.waits[first:])
	return nil
}

// noteWait keeps a reason of the batch system's own, unless it is the job's last.
func (b *batch) noteWait(j *job, why string, ahead int) {
	if j.waitsFor != why {
		j.waitsFor = why
		b.waits = append(b.waits, protocol.Wait{Job: j.spec.ID, Why: why, Free: b.view.Free.Len(), Ahead: ahead})
	}
}

// isOver reports whether a wait has ended since it was noted.
func (b *batch) isOver(w protocol.Wait) bool {
	j := b.jobs[w.Job]
	return j == nil || j.place == running
}

func (b *batch) sendWaits(ctx actors.Context) {
	if len(b.waits) > 0 {
		ctx.Send(protocol.Record, &protocol.Waiting{Jobs: b.waits})
	}
	b.waits = nil
}

func lastIndex(queue []*policy.BatchJob, j *policy.BatchJob) int {
	i := len(queue) - 1
	for i >= 0 && queue[i] != j {
		i--
	}
	return i
}
