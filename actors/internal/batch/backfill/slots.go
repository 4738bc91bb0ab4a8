package backfill

import (
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A slot is a reservation. It copies the job's size, so that the loops over a
// long queue stay in one array.
type slot struct {
	job    *policy.BatchJob
	nodes  int
	length protocol.Duration
	start  protocol.Time
}

func (s *slot) end() protocol.Time { return s.start.Add(s.length) }

// vacant is what a slot leaves behind until the list is packed.
var vacant = slot{start: protocol.Never}

const blockSlots = 64

// slots are the reservations in the order of the queue. A decision at which none moves
// reads only the blocks in which one is due.
type slots struct {
	list    []slot
	vacated int
	// soonest has the first start in each of the first blocks.
	soonest []protocol.Time
}

// packed returns the slots without the vacant ones. The caller may change their starts.
func (q *slots) packed() []slot {
	if q.vacated > 0 {
		q.list = slices.DeleteFunc(q.list, func(s slot) bool { return s.job == nil })
	}
	q.vacated, q.soonest = 0, q.soonest[:0]
	return q.list
}

// remove takes out the slot of a job. That is mostly the last, which another has overtaken.
func (q *slots) remove(job *policy.BatchJob) slot {
	i := len(q.list) - 1
	for q.list[i].job != job {
		i--
	}
	removed := q.list[i]
	q.list, q.soonest = slices.Delete(q.list, i, i+1), q.soonest[:0]
	return removed
}

// startDue removes the slots that start now, and returns the first start of the others.
func (q *slots) startDue(now protocol.Time, start func(slot)) (next protocol.Time) {
	next = protocol.Never
	for block := 0; block*blockSlots < len(q.list); block++ {
		known := block < len(q.soonest)
		if known && q.soonest[block] > now {
			next = min(next, q.soonest[block])
			continue
		}
		slots := q.list[block*blockSlots : min(len(q.list), (block+1)*blockSlots)]
		soonest := protocol.Never
		for i := range slots {
			if slots[i].start == now {
				start(slots[i])
				slots[i] = vacant
				q.vacated++
			}
			soonest = min(soonest, slots[i].start)
		}
		if known {
			q.soonest[block] = soonest
		} else if len(slots) == blockSlots {
			q.soonest = append(q.soonest, soonest)
		}
		next = min(next, soonest)
	}
	if 2*q.vacated > len(q.list) {
		q.packed()
	}
	return next
}
