package pool_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

func drawJob(t *rapid.T) *policy.BatchJob {
	upTo := func(most int, label string) int { return rapid.IntRange(0, most).Draw(t, label) }
	needs := &protocol.Needs{CoreMemory: int64(upTo(2, "core memory")), Exclusive: upTo(7, "exclusive") == 7}
	nodes := 1 + upTo(2, "nodes")
	if rapid.Bool().Draw(t, "has tasks") {
		needs.Tasks, needs.TaskCores = nodes+upTo(6, "tasks"), upTo(2, "task cores")
		needs.MaxNodes = upTo(1, "bounded") * (nodes + upTo(1, "more nodes"))
	} else {
		needs.Cores, needs.GPUs = 1+upTo(4, "cores"), upTo(1, "gpus")
	}
	return &policy.BatchJob{Nodes: nodes, Estimate: protocol.Duration(1 + upTo(6, "estimate")), Spec: &protocol.Job{Nodes: nodes, Needs: needs}}
}

// naiveEarliest tries every time, and adds up every slot at every moment.
func naiveEarliest(job *policy.BatchJob, nodes []policy.Node, taken []pool.Slot) pool.Slot {
	last := protocol.Time(0)
	for _, s := range taken {
		last = max(last, s.End)
	}
	for start := range last + 1 {
		var rooms []policy.Room
		for i := range nodes {
			least := nodes[i].Free
			for at := start; at < start.Add(job.Estimate); at++ {
				least = pool.Lesser(least, freeAt(&nodes[i], taken, at))
			}
			room := pool.RoomOn(job, &nodes[i], least)
			if room.Tasks > 0 {
				rooms = append(rooms, room)
			}
		}
		if pool.Holds(job, rooms) {
			return pool.Slot{Start: start, End: start.Add(job.Estimate), Shares: pool.Choose(job, rooms)}
		}
	}
	return pool.Slot{Start: protocol.Never, End: protocol.Never}
}

func freeAt(n *policy.Node, taken []pool.Slot, at protocol.Time) protocol.Resources {
	free := n.Free
	for _, s := range taken {
		for _, share := range s.Shares {
			if s.Start <= at && at < s.End && share.Nodes.Intersect(protocol.NodeRange(n.ID, 1)) != nil {
				free = free.Plus(pool.Amount(share, n), -1)
			}
		}
	}
	return free
}

// A cluster must also reject exactly the jobs for which there is never a slot, or a job
// would wait for ever.
func TestEarliestAgainstTryingEveryTime(t *testing.T) {
	cluster := &protocol.Cluster{Groups: []protocol.NodeGroup{
		{Nodes: protocol.NodeRange(2, 2), Resources: protocol.Resources{Cores: 4, Memory: 6}},
		{Nodes: protocol.NodeRange(4, 2), Resources: protocol.Resources{Cores: 6, Memory: 8, GPUs: 1}},
	}}
	rapid.Check(t, func(t *rapid.T) {
		nodes := pool.Idle(cluster)
		var free pool.Timeline
		free.Reset(&policy.BatchView{Nodes: nodes})
		var taken []pool.Slot
		for range 20 {
			job := drawJob(t)
			got, want := free.Earliest(job), naiveEarliest(job, nodes, taken)
			if !got.Equal(want) {
				t.Fatalf("%d node(s) with %+v get %+v, want %+v", job.Nodes, job.Spec.Needs, got, want)
			}
			_, _, refusal := cluster.Resolve(*job.Spec)
			if (refusal != nil) != (got.Start == protocol.Never) {
				t.Fatalf("%d node(s) with %+v start at %v, and the refusal is %v", job.Nodes, job.Spec.Needs, got.Start, refusal)
			}
			if refusal == nil {
				free.Take(got)
				taken = append(taken, got)
			}
			if len(taken) > 0 && rapid.IntRange(0, 3).Draw(t, "frees") == 3 {
				free.Give(taken[0])
				taken = taken[1:]
			}
			if len(taken) > 0 {
				old, others := taken[len(taken)-1], taken[:len(taken)-1]
				got, want := free.Move(old), naiveEarliest(old.Job, nodes, others)
				if !got.Equal(want) {
					t.Fatalf("%+v moves to %+v, want %+v", old, got, want)
				}
				taken[len(others)] = got
			}
		}
	})
}
