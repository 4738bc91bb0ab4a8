// Package backfill holds the built-in batch policies: first come first served,
// and the two kinds of backfilling that improve on it.
package backfill

import (
	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
)

// Register adds the policies to r.
func Register(r *actors.Registry) {
	actors.Provide[policy.NewBatch](r, "fcfs", newFCFS)
	actors.Provide[policy.NewBatch](r, "easy", newEasy)
	actors.Provide[policy.NewBatch](r, "conservative", newConservative)
}

// IsPlain reports whether a policy is one of this package. Those read no job's Spec,
// and no job once they have seen it end.
func IsPlain(p policy.Batch) bool {
	switch p.(type) {
	case fcfs, *easy, *conservative:
		return true
	}
	return false
}

// The reasons that the policies record.
const (
	startedFirst      = "it was first in the queue and enough nodes were free"
	startedBackfilled = "it fitted into a gap without delaying the head of the queue"
	startedOnArrival  = "enough nodes were free and it delayed no reservation"
	startedReserved   = "its reservation fell due"

	waitsForNodes       = "too few nodes were free"
	waitsInLine         = "earlier jobs were still queued"
	waitsForHead        = "it would have delayed the head of the queue"
	waitsForReservation = "it would have delayed an earlier reservation"
	waitsForRepair      = "too few of the site's nodes were working"
)

// isNew reports whether the job at index i of the queue has just arrived.
func isNew(v *policy.BatchView, i int) bool { return i >= len(v.Queue)-v.Arrived }
