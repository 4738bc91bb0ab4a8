package bynodes

import (
	"fmt"
	"slices"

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
}

func (e *easy) Decide(v *policy.BatchView) (plan policy.BatchPlan) {
	old := len(v.Queue) - v.Arrived
	// Time alone opens no gap, so while the plan holds only new jobs can start.
	first := old
	if e.head == nil || v.Disturbed || len(v.Ended) > 0 || slices.Contains(v.Cancelled, e.head) {
		e.free.reset(v)
		e.head, first = nil, 0
	}
	e.free.advance(v.Now)

	free, nodes := v.Free.Len(), e.free.mask(nil)
	for i := first; i < len(v.Queue); i++ {
		job, why, until := v.Queue[i], "", protocol.Time(0)
		if e.head == nil {
			until = e.free.reserve(job, nodes)
			if until == v.Now {
				why = startedFirst
			} else {
				e.head, e.shadow, e.reserved = job, until, e.free.nodes(nodes)
			}
		} else if job.Nodes <= free && e.free.fit(job, 0, nodes) {
			e.free.take(v.Now, v.Now.Add(job.Estimate), nodes)
			why = startedBackfilled
		}
		if why != "" {
			plan.Start = append(plan.Start, policy.Start{Job: job, Nodes: e.free.nodes(nodes), Why: why})
			free -= job.Nodes
		} else if i >= old {
			plan.Wait = append(plan.Wait, explain(job, free, until))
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
