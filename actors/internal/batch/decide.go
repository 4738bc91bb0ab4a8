package batch

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// decide asks the policy for a plan, checks it and carries it out.
func (b *batch) decide(ctx actors.Context) error {
	v := &b.view
	plan := b.policy.Decide(v)
	v.Arrived, v.Ended, v.Cancelled, v.Disturbed = 0, v.Ended[:0], v.Cancelled[:0], false

	if len(plan.Start) > 0 {
		runs := make([]protocol.Run, len(plan.Start))
		for i, s := range plan.Start {
			j, err := b.startJob(s)
			if err != nil {
				return err
			}
			runs[i] = protocol.Run{Job: j.ID, Attempt: j.attempts, Nodes: j.Held, Why: s.Why, Work: j.spec.Work}
		}
		b.dropStarted(len(runs))
		ctx.Send(b.site, &protocol.Start{Runs: runs})
	}
	if len(plan.Wait) > 0 {
		waits, err := b.describeWaits(plan.Wait)
		if err != nil {
			return err
		}
		ctx.Send(protocol.Record, &protocol.Waiting{Jobs: waits})
	}
	if b.wake = plan.Wake; b.wake <= v.Now {
		b.wake = protocol.Never
	}
	return nil
}

func (b *batch) startJob(s policy.Start) (*job, error) {
	if s.Job == nil {
		return nil, errors.New("started no job")
	}
	j, free := b.jobs[s.Job.ID], b.view.Free
	if j == nil || j.running() {
		return nil, fmt.Errorf("started job %s, which is not queued", s.Job.ID)
	}
	if j.BatchJob != s.Job {
		return nil, fmt.Errorf("started a copy of job %s; give the pointer that the view's Queue holds", j.ID)
	}
	nodes := s.Nodes
	if nodes == nil {
		if nodes = free.Lowest(j.Nodes); nodes.Len() < j.Nodes {
			return nil, fmt.Errorf("overbooked the site: job %s needs %d nodes, and %d are free", j.ID, j.Nodes, free.Len())
		}
	} else if nodes = free.Intersect(nodes); !slices.Equal(nodes, s.Nodes) {
		return nil, fmt.Errorf("overbooked the site: it gave job %s nodes %q, and only %q are free", j.ID, s.Nodes, free)
	} else if nodes.Len() != j.Nodes {
		return nil, fmt.Errorf("gave job %s %d nodes, and it needs %d", j.ID, nodes.Len(), j.Nodes)
	}
	b.view.Free = free.Minus(nodes)
	b.occupy(j, nodes)
	return j, nil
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

func (b *batch) describeWaits(reasons []policy.Wait) ([]protocol.Wait, error) {
	queue, free := b.view.Queue, b.view.Free.Len()
	waits := make([]protocol.Wait, len(reasons))
	// Reasons are mostly for the newest jobs and in their order, so each search
	// goes backwards from where the last one ended.
	at := len(queue)
	for i, w := range slices.Backward(reasons) {
		if at = lastIndex(queue[:at], w.Job); at < 0 {
			if at = lastIndex(queue, w.Job); at < 0 {
				return nil, errors.New("explained the wait of a job that is not queued")
			}
		}
		waits[i] = protocol.Wait{Job: w.Job.ID, Why: w.Why, Free: free, Ahead: at, Until: w.Until}
	}
	return waits, nil
}

func lastIndex(queue []*policy.BatchJob, j *policy.BatchJob) int {
	i := len(queue) - 1
	for i >= 0 && queue[i] != j {
		i--
	}
	return i
}
