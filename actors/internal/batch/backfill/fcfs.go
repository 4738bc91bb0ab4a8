package backfill

import (
	"github.com/gridstage/gridstage/actors/internal/batch/timeline"
	"github.com/gridstage/gridstage/actors/policy"
)

// fcfs starts the head of the queue while it fits.
type fcfs struct{}

func newFCFS(policy.BatchOptions) policy.Batch { return fcfs{} }

func (fcfs) Decide(v *policy.BatchView) (plan policy.BatchPlan) {
	var free int
	plan.Start, free = startHeads(v)
	head := len(plan.Start)
	for i := max(head, len(v.Queue)-v.Arrived); i < len(v.Queue); i++ {
		why := waitsInLine
		if i == head {
			why = whyHeadWaits(v.Queue[i], free)
		}
		plan.Wait = append(plan.Wait, policy.Wait{Job: v.Queue[i], Why: why})
	}
	return plan
}

// startHeads starts jobs from the front of the queue until one does not fit,
// and counts the nodes that stay free.
func startHeads(v *policy.BatchView) (starts []policy.Start, free int) {
	free = v.Free.Len()
	var ahead timeline.Profile // only advance reservations make it fall
	if len(v.Reserved) > 0 {
		ahead = timeline.Unplanned(v, nil)
	}
	for _, job := range v.Queue {
		if job.Nodes > free || ahead != nil && !ahead.Fits(job.Nodes, job.Estimate) {
			break
		}
		if ahead != nil {
			ahead.Take(v.Now, v.Now.Add(job.Estimate), job.Nodes)
		}
		free -= job.Nodes
		starts = append(starts, policy.Start{Job: job, Why: startedFirst})
	}
	return starts, free
}

func whyHeadWaits(head *policy.BatchJob, free int) string {
	if head.Nodes > free {
		return waitsForNodes
	}
	return waitsForReservation
}
