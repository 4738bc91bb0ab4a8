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
	if b.referee.fault != nil {
		return b.referee.fault
	}
	v.Arrived, v.Ended, v.Cancelled, v.Disturbed = 0, emptied(v.Ended), emptied(v.Cancelled), false
	b.spares.collect()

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
		b.removePlanned(j)
		if placed.nodes == nil {
			b.holdForLasting(j)
		} else {
			runs = append(runs, b.occupy(j, placed, s))
		}
	}
	if len(runs) > 0 {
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
