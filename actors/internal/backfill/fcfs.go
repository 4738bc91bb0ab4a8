package backfill

import "github.com/gridstage/gridstage/actors/policy"

// fcfs starts the head of the queue while it fits.
type fcfs struct{}

func newFCFS(policy.BatchOptions) policy.Batch { return fcfs{} }

func (fcfs) Decide(v *policy.BatchView) (plan policy.BatchPlan) {
	plan.Start, _ = startHeads(v)
	head := len(plan.Start)
	for i := max(head, len(v.Queue)-v.Arrived); i < len(v.Queue); i++ {
		why := waitsInLine
		if i == head {
			why = waitsForNodes
		}
		plan.Wait = append(plan.Wait, policy.Wait{Job: v.Queue[i], Why: why})
	}
	return plan
}

// startHeads starts jobs from the front of the queue until one does not fit,
// and counts the nodes that stay free.
func startHeads(v *policy.BatchView) (starts []policy.Start, free int) {
	free = v.Free.Len()
	for _, job := range v.Queue {
		if job.Nodes > free {
			break
		}
		free -= job.Nodes
		starts = append(starts, policy.Start{Job: job, Why: startedFirst})
	}
	return starts, free
}
