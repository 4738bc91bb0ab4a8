package batch

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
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
		moreToPlan := b.backlog.len() > 0 && (b.view.Free != nil || b.config.Cluster != nil)
		if len(b.view.Queue) == queued || !moreToPlan && !b.view.Disturbed {
			b.explainBacklog()
			b.tidyCrowd()
			return nil
		}
	}
}

// decide asks the policy for a plan, checks it and carries it out.
func (b *batch) decide(ctx actors.Context) error {
	v := &b.view
	plan := b.policy.Decide(v)
	v.Arrived, v.Ended, v.Cancelled, v.Disturbed = 0, v.Ended[:0], v.Cancelled[:0], false

	for _, p := range plan.Preempt {
		if err := b.preempt(ctx, p); err != nil {
			return err
		}
	}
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
		placed, err := b.placeToStart(j, s)
		if err != nil {
			return err
		}
		if placed.nodes == nil {
			b.holdForLasting(j)
		} else {
			runs = append(runs, b.occupy(j, placed, s))
		}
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
