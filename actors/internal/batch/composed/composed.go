// Package composed holds first come first served and the two kinds of backfilling
// as policies made of parts. They serve every site that has shared nodes, limits or
// a part of its own. Other sites keep the plain policies, which are faster.
package composed

import (
	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
)

// Register makes fcfs, easy and conservative, which r must have, use the parts of
// their options.
func Register(r *actors.Registry) {
	takeOver(r, "fcfs", func(s *scheduler) policy.Batch { return withDeep(s, fcfs{s}, false) })
	takeOver(r, "easy", func(s *scheduler) policy.Batch { return withDeep(s, newEasy(s), true) })
	takeOver(r, "conservative", func(s *scheduler) policy.Batch { return &conservative{scheduler: s} })
}

func takeOver(r *actors.Registry, name string, compose func(*scheduler) policy.Batch) {
	plain, _ := actors.Lookup[policy.NewBatch](r, name)
	actors.Provide[policy.NewBatch](r, name, func(options policy.BatchOptions) policy.Batch {
		if options.Parts == nil {
			return plain(options)
		}
		return compose(newScheduler(options))
	})
}

// The reasons that the policies record for a start.
const (
	startedFirst      = "it was first in the queue and there was room for it"
	startedPreempting = "it was first in the queue and other jobs made way"
	startedBackfilled = "it fitted into a gap without delaying the head of the queue"
	startedOnArrival  = "there was room for it and it delayed no reservation"
	startedReserved   = "its reservation fell due"
)
