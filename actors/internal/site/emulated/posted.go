package emulated

import (
	"maps"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// posted holds the tickets of the runs whose Done is post-dated. Few of them are ever
// looked for, so they are only listed until one is.
type posted struct {
	listed []posting
	byRun  map[runID]actors.Ticket
	// The site never hears of a run's end, so it sweeps out the old ones when the list
	// is full, and when the map has sweepAt.
	sweepAt int
}

type posting struct {
	run    runID
	ticket actors.Ticket
}

func (p *posted) add(run runID, ticket actors.Ticket, now protocol.Time) {
	if len(p.listed) == cap(p.listed) {
		p.listed = slices.DeleteFunc(p.listed, func(old posting) bool { return old.ticket.At <= now })
		p.listed = slices.Grow(p.listed, len(p.listed)+1)
	}
	p.listed = append(p.listed, posting{run, ticket})
}

// take forgets a run and returns its ticket, which is zero if it has none.
func (p *posted) take(run runID, now protocol.Time) actors.Ticket {
	if p.byRun == nil {
		p.byRun = map[runID]actors.Ticket{}
	}
	for _, listed := range p.listed {
		p.byRun[listed.run] = listed.ticket
	}
	p.listed = slices.Delete(p.listed, 0, len(p.listed))
	if len(p.byRun) >= p.sweepAt {
		maps.DeleteFunc(p.byRun, func(_ runID, t actors.Ticket) bool { return t.At <= now })
		p.sweepAt = 2*len(p.byRun) + 16
	}
	ticket := p.byRun[run]
	delete(p.byRun, run)
	return ticket
}
