// Package resize holds KOALA's built-in resize policies. Each moves one node at a
// time, and they differ only in whose turn it is.
package resize

import (
	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
)

// Register adds the policies to r.
func Register(r *actors.Registry) {
	provide := func(name string, t turn) {
		actors.Provide[policy.NewResize](r, name, func(policy.Options) policy.Resize { return t })
	}
	// The smallest job grows, and the largest shrinks.
	provide("equipartition", func(size, moved, direction int) int { return direction*size + moved })
	// Every job changes by the same amount.
	provide("equal-shares", func(_, moved, _ int) int { return moved })
	// One job changes as far as it can, and then the next.
	provide("fill", func(_, _, _ int) int { return 0 })
}

// A turn ranks a job that had some size and has since gained (direction 1) or
// lost (-1) some nodes. The lowest rank moves next. On ties the oldest job grows
// and the newest shrinks.
type turn func(size, moved, direction int) int

func (t turn) Grow(v *policy.ResizeView) policy.ResizePlan { return t.move(v, 1) }

func (t turn) Shrink(v *policy.ResizeView) policy.ResizePlan { return t.move(v, -1) }

func (t turn) move(v *policy.ResizeView, direction int) policy.ResizePlan {
	moved := make([]int, len(v.Jobs))
	for range v.Nodes {
		next, lowest := -1, 0
		for i, j := range v.Jobs {
			size := j.Size + direction*(moved[i]+1)
			if size < j.Min || size > j.Max {
				continue
			}
			rank := t(j.Size, moved[i], direction)
			if next < 0 || rank < lowest || rank == lowest && direction < 0 {
				next, lowest = i, rank
			}
		}
		if next < 0 {
			break
		}
		moved[next]++
	}
	return policy.ResizePlan{By: moved}
}
