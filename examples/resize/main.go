// Resize is the gridstage command with one more resize policy for KOALA. This
// compares it with the built-in ones:
//
//	go run . sweep scenario.yaml --vary koala.resize=proportional,equipartition,equal-shares,fill --out /tmp/resize
package main

import (
	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/emulate"
)

func main() {
	registry := builtin.Registry()
	actors.Provide[policy.NewResize](registry, "proportional", func(policy.Options) policy.Resize { return proportional{} })
	emulate.Main(registry)
}

// proportional keeps all jobs at the same fraction of their largest size, so
// that a job which can use more nodes gets more.
type proportional struct{}

func (proportional) Grow(view *policy.ResizeView) policy.ResizePlan { return deal(view, +1) }

func (proportional) Shrink(view *policy.ResizeView) policy.ResizePlan { return deal(view, -1) }

// deal changes one node at a time, by step. It gives to the job with the lowest
// fraction, or takes from the one with the highest. Ties go to the oldest.
func deal(view *policy.ResizeView, step int) policy.ResizePlan {
	jobs, by := view.Jobs, make([]int, len(view.Jobs))
	size := func(i int) int { return jobs[i].Size + step*by[i] }
	for range view.Nodes {
		best := -1
		for i, job := range jobs {
			next := size(i) + step
			if next < job.Min || next > job.Max {
				continue
			}
			// Multiplied out, the fractions compare exactly on every machine.
			if best < 0 || step*size(i)*jobs[best].Max < step*size(best)*job.Max {
				best = i
			}
		}
		if best < 0 {
			break
		}
		by[best]++
	}
	return policy.ResizePlan{By: by}
}
