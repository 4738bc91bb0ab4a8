// Package resize holds KOALA's built-in resize policies. Each moves one node at a
// time, and they differ only in whose turn it is.
package resize

import (
	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
)

// Register adds the policies to r.
func Register(r *actors.Registry) {
	provide := func(name string, t Turns) {
		actors.Provide[policy.NewResize](r, name, func(policy.Options) policy.Resize { return t })
	}
	provide("equipartition", equipartition)
	provide("equal-shares", equalShares)
	provide("fill", fill)
}

// Turns is a built-in policy. It gives a job its first rank, and each node that the job
// gains (direction 1) or loses (-1) adds one to that. The lowest rank moves next. On
// ties the oldest job grows and the newest shrinks. roomBefore is by how much the jobs
// that win a tie against this one can change.
type Turns func(size, direction, roomBefore int) (rank int)

// equipartition grows the smallest job, and shrinks the largest.
func equipartition(size, direction, _ int) int { return direction * size }

// equalShares changes every job by the same amount.
func equalShares(_, _, _ int) int { return 0 }

// fill changes one job as far as it can, and then the next.
func fill(_, _, roomBefore int) int { return roomBefore }

// Grow implements policy.Resize.
func (t Turns) Grow(v *policy.ResizeView) policy.ResizePlan { return t.plan(v, 1) }

// Shrink implements policy.Resize.
func (t Turns) Shrink(v *policy.ResizeView) policy.ResizePlan { return t.plan(v, -1) }

func (t Turns) plan(v *policy.ResizeView, direction int) policy.ResizePlan {
	by := make([]int, len(v.Jobs))
	t.newDeal(v, direction).Move(v.Nodes, func(job, nodes int) { by[job] += nodes })
	return policy.ResizePlan{By: by}
}
