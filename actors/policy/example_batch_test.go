package policy_test

import (
	"fmt"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// firstFit starts every job that fits, and reserves nothing for those that do not.
type firstFit struct{}

func (firstFit) Decide(view *policy.BatchView) (plan policy.BatchPlan) {
	free := view.Free.Len()
	for _, job := range view.Queue {
		if job.Nodes <= free {
			free -= job.Nodes
			plan.Start = append(plan.Start, policy.Start{Job: job, Why: "it fitted"})
		}
	}
	return plan
}

// A policy is a plain call, so a test of it needs no grid.
func ExampleBatch() {
	plan := firstFit{}.Decide(&policy.BatchView{
		Free:  protocol.NodeSet{{0, 3}},
		Queue: []*policy.BatchJob{{ID: "jobs!wide", Nodes: 8}, {ID: "jobs!narrow", Nodes: 2}},
	})
	for _, start := range plan.Start {
		fmt.Println(start.Job.ID, "started because", start.Why)
	}
	// Output: jobs!narrow started because it fitted
}
