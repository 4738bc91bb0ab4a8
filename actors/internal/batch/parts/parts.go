// Package parts holds the small built-in parts of batch policies.
package parts

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
)

// Register adds the parts to r.
func Register(r *actors.Registry) {
	actors.Provide[policy.NewOrder](r, "shortest-first", func(policy.BatchOptions) policy.Order { return shortestFirst{} })
	actors.Provide[policy.NewPlace](r, "best-fit", func(policy.BatchOptions) policy.Place { return bestFit{} })
	actors.Provide[policy.NewPlace](r, "least-loaded", func(policy.BatchOptions) policy.Place { return leastLoaded{} })
	actors.Provide[policy.NewPreempt](r, "priority", preemptByPriority)
	actors.Provide[policy.NewPreempt](r, "partition", preemptByPartition)
	actors.Provide[policy.NewPreempt](r, "qos", preemptByQOS)
}

// shortestFirst orders the jobs of each priority by their estimates.
type shortestFirst struct{}

func (shortestFirst) Sort(_ *policy.BatchView, jobs []*policy.BatchJob) {
	slices.SortStableFunc(jobs, func(a, b *policy.BatchJob) int {
		return cmp.Or(cmp.Compare(Tier(b), Tier(a)), ByPriority(a, b), cmp.Compare(a.Estimate, b.Estimate))
	})
}

// IsShortestFirst reports whether an order is that part.
func IsShortestFirst(order policy.Order) bool {
	_, is := order.(shortestFirst)
	return is
}

// bestFit takes the nodes with the fewest free GPUs and then cores, which keeps the
// others for the jobs that need them.
type bestFit struct{}

func (bestFit) Sort(_ *policy.BatchJob, rooms []policy.Room) {
	slices.SortStableFunc(rooms, func(a, b policy.Room) int {
		return cmp.Or(cmp.Compare(a.Free.GPUs, b.Free.GPUs), cmp.Compare(a.Free.Cores, b.Free.Cores))
	})
}

// leastLoaded takes the nodes with the most free cores.
type leastLoaded struct{}

func (leastLoaded) Sort(_ *policy.BatchJob, rooms []policy.Room) {
	slices.SortStableFunc(rooms, func(a, b policy.Room) int { return cmp.Compare(b.Free.Cores, a.Free.Cores) })
}

// ByPriority puts the job with the higher priority of its own first.
func ByPriority(a, b *policy.BatchJob) int { return cmp.Compare(b.Spec.Priority, a.Spec.Priority) }

// Tier returns that of a job's partition, or zero if it has none.
func Tier(job *policy.BatchJob) int {
	if job.Partition == nil {
		return 0
	}
	return job.Partition.Tier
}
