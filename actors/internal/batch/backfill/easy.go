package backfill

import (
	"github.com/gridstage/gridstage/actors/internal/batch/shortlist"
	"github.com/gridstage/gridstage/actors/internal/batch/timeline"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// easy is FCFS, after which later jobs start if they do not delay the head of
// the queue.
type easy struct {
	free    timeline.Profile // only kept for its memory
	waiting shortlist.Index[int]
}

func newEasy(policy.BatchOptions) policy.Batch { return &easy{waiting: shortlist.ByWidth()} }

func (e *easy) Decide(v *policy.BatchView) (plan policy.BatchPlan) {
	var free int
	plan.Start, free = startHeads(v)
	e.waiting.Cancel(v.Cancelled)
	for _, s := range plan.Start {
		e.waiting.Drop(s.Job)
	}
	first := len(plan.Start)
	if first == len(v.Queue) {
		return plan
	}

	e.free = timeline.Unplanned(v, e.free)
	for _, s := range plan.Start {
		e.free.Take(v.Now, v.Now.Add(s.Job.Estimate), s.Job.Nodes)
	}
	head := v.Queue[first]
	shadow := e.free.Earliest(head.Nodes, head.Estimate)
	e.free.Take(shadow, shadow.Add(head.Estimate), head.Nodes)
	if isNew(v, first) {
		plan.Wait = append(plan.Wait, waitUntil(head, whyHeadWaits(head, free), shadow))
	}

	fits := func(job *policy.BatchJob) bool { return job.Nodes <= free && e.free.Fits(job.Nodes, job.Estimate) }
	backfill := func(job *policy.BatchJob) {
		free -= job.Nodes
		e.free.Take(v.Now, v.Now.Add(job.Estimate), job.Nodes)
		plan.Start = append(plan.Start, policy.Start{Job: job, Why: startedBackfilled})
	}
	old := len(v.Queue) - v.Arrived
	if first < old && free > 0 {
		// The head is among these, and does not fit.
		for job := range e.waiting.Fitting(v.Queue[first:old], fits) {
			backfill(job)
		}
	}
	for _, job := range v.Queue[max(first+1, old):] {
		switch {
		case fits(job):
			backfill(job)
		case job.Nodes > free:
			plan.Wait = append(plan.Wait, policy.Wait{Job: job, Why: waitsForNodes})
		default:
			plan.Wait = append(plan.Wait, policy.Wait{Job: job, Why: waitsForHead})
		}
	}
	return plan
}

// waitUntil explains the wait of a job with a reservation, which is at Never if
// the job needs nodes that are down.
func waitUntil(job *policy.BatchJob, why string, start protocol.Time) policy.Wait {
	if start == protocol.Never {
		return policy.Wait{Job: job, Why: waitsForRepair}
	}
	return policy.Wait{Job: job, Why: why, Until: start}
}
