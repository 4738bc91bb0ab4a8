// Predict is the gridstage command with one more order for a batch system's queue:
// the jobs first that their users' history says will be short. All else of EASY
// backfilling stays as it is. This compares it with the built-in orders:
//
//	go run . sweep scenario.yaml --vary batch.order=none,shortest-first,predicted --out /tmp/predict
package main

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/emulate"
	"github.com/gridstage/gridstage/protocol"
)

func main() { emulate.Main(newRegistry()) }

func newRegistry() *actors.Registry {
	registry := builtin.Registry()
	actors.Provide[policy.NewOrder](registry, "predicted", func(policy.BatchOptions) policy.Order { return predicted{} })
	return registry
}

// predicted remembers, by user, how long the last two jobs ran.
type predicted map[string][2]protocol.Duration

func (p predicted) Sort(view *policy.BatchView, jobs []*policy.BatchJob) {
	for _, job := range view.Ended {
		last, known := p[job.Terms.User]
		if !known {
			last[1] = job.Ran
		}
		p[job.Terms.User] = [2]protocol.Duration{last[1], job.Ran}
	}
	slices.SortStableFunc(jobs, func(a, b *policy.BatchJob) int { return cmp.Compare(p.predict(a), p.predict(b)) })
}

// predict returns the mean of those two, or the walltime if that is less or the user is new.
func (p predicted) predict(job *policy.BatchJob) protocol.Duration {
	last, known := p[job.Terms.User]
	if !known {
		return job.Estimate
	}
	return min((last[0]+last[1])/2, job.Estimate)
}
