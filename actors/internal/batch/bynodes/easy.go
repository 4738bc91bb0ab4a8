package bynodes

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors/internal/batch/shortlist"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// easy reserves nodes for the head of the queue alone. It chooses them again
// after each completion or change of head, and keeps them across arrivals.
type easy struct {
	free     timeline // what the running jobs and the head leave
	head     *policy.BatchJob
	shadow   protocol.Time
	reserved protocol.NodeSet
	waiting  shortlist.Index[int]
}

func newEasy() policy.Batch { return &easy{waiting: shortlist.ByWidth()} }

func (e *easy) Decide(v *policy.BatchView) (plan policy.BatchPlan) {
	e.waiting.Cancel(v.Cancelled)
	free, old := v.Free.Len(), len(v.Queue)-v.Arrived
	start := func(job *policy.BatchJob, nodes protocol.NodeSet, why string) {
		plan.Start = append(plan.Start, policy.Start{Job: job, Nodes: nodes, Why: why})
		free -= job.Nodes
	}
	fits := func(job *policy.BatchJob) bool { return job.Nodes <= free && e.free.roomNow(job) != nil }
	backfill := func(job *policy.BatchJob) {
		nodes := e.free.roomNow(job).Lowest(job.Nodes)
		e.free.take(v.Now, v.Now.Add(job.Estimate), nodes)
		start(job, nodes, startedBackfilled)
	}

	// Time alone opens no gap, so while the plan holds only new jobs can start.
	next := old
	if e.head == nil || v.Disturbed || len(v.Ended) > 0 || slices.Contains(v.Cancelled, e.head) {
		e.free.reset(v)
		e.head, next = nil, 0
	}
	e.free.advance(v.Now)
	for ; e.head == nil && next < len(v.Queue); next++ {
		job := v.Queue[next]
		at, nodes := e.free.reserve(job, nil)
		if at == v.Now {
			e.waiting.Drop(job)
			start(job, nodes, startedFirst)
			continue
		}
		e.head, e.shadow, e.reserved = job, at, nodes
		if next >= old {
			plan.Wait = append(plan.Wait, explain(job, free, at))
			continue
		}
		// The head is among these, and does not fit.
		for job := range e.waiting.Fitting(v.Queue[next:old], fits) {
			backfill(job)
		}
	}
	for _, job := range v.Queue[max(next, old):] {
		if fits(job) {
			backfill(job)
		} else {
			plan.Wait = append(plan.Wait, explain(job, free, 0))
		}
	}
	return plan
}

// Inspect implements actors.Inspector.
func (e *easy) Inspect() any {
	if e.head == nil {
		return nil
	}
	return fmt.Sprintf("%s reserves nodes %v from %v", e.head.ID, e.reserved, e.shadow)
}
