package slurm

import (
	"testing"

	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/internal/batch/slurm/multifactor"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A real site has no node until a worker joins.
func TestJobsWaitForNodesToJoin(t *testing.T) {
	config := &protocol.BatchConfig{Elastic: true}
	s := newScheduler(policy.BatchOptions{Site: config, Parts: &policy.Parts{Order: multifactor.New(config)}})
	job := func(id protocol.JobID, nodes int) *policy.BatchJob {
		return &policy.BatchJob{ID: id, Nodes: nodes, Estimate: protocol.Hour, Spec: &protocol.Job{}, Terms: &protocol.Terms{}}
	}
	view := &policy.BatchView{Queue: []*policy.BatchJob{job("wide", 2), job("narrow", 1)}, Arrived: 2}
	decide := func() policy.BatchPlan {
		plan := s.Decide(view)
		view.Arrived, view.Disturbed, view.Now = 0, false, plan.Wake
		return plan
	}
	for passes := 0; view.Now != protocol.Never; passes++ {
		if passes > 10 || len(decide().Start) > 0 {
			t.Fatal("with no nodes, the policy starts a job or never rests")
		}
	}

	view.Now, view.Disturbed = protocol.Time(protocol.Hour+10*protocol.Second), true
	view.Nodes = pool.Add(nil, protocol.NodeRange(0, 1), &protocol.NodeGroup{})
	decide()
	if starts := decide().Start; len(starts) != 1 || starts[0].Job.ID != "narrow" {
		t.Errorf("the first main pass starts %v, want narrow", starts)
	}
}
