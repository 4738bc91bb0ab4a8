// Package bynodes holds the two backfilling policies as Batsim's batsched has
// them: a reservation names its nodes, and does not only count them.
package bynodes

import (
	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Register makes easy and conservative, which r must have, obey
// BatchOptions.ByNodes.
func Register(r *actors.Registry) {
	takeOver(r, "easy", newEasy)
	takeOver(r, "conservative", func() policy.Batch { return new(conservative) })
}

func takeOver(r *actors.Registry, name string, byNodes func() policy.Batch) {
	byCount, _ := actors.Lookup[policy.NewBatch](r, name)
	actors.Provide[policy.NewBatch](r, name, func(options policy.BatchOptions) policy.Batch {
		if options.ByNodes {
			return byNodes()
		}
		return byCount(options)
	})
}

// The reasons that the policies record.
const (
	startedFirst      = "it was first in the queue and enough nodes were free"
	startedBackfilled = "it fitted on nodes that the head of the queue did not need meanwhile"
	startedOnArrival  = "enough nodes were free of reservations for its whole walltime"
	startedReserved   = "its reservation fell due"

	waitsForNodes       = "too few nodes were free"
	waitsForReservation = "too many of the free nodes were reserved for earlier jobs"
	waitsForRepair      = "too few of the site's nodes were working"
)

// explain gives the reason of a job that finds free nodes and does not start.
// Until is the start of its reservation, or zero if it has none.
func explain(job *policy.BatchJob, free int, until protocol.Time) policy.Wait {
	switch {
	case until == protocol.Never:
		return policy.Wait{Job: job, Why: waitsForRepair}
	case job.Nodes > free:
		return policy.Wait{Job: job, Why: waitsForNodes, Until: until}
	}
	return policy.Wait{Job: job, Why: waitsForReservation, Until: until}
}
