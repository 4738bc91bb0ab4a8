package ahead

import (
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

var submitKind, cancelKind, endedKind = new(protocol.Submit).Kind(), new(protocol.Cancel).Kind(), new(protocol.Ended).Kind()

// A seat is what is known of a living actor.
type seat struct {
	place   *place
	promise actors.Promise
}

// seats holds the actors by address. Ports have no seat.
type seats map[protocol.Address]*seat

func (s *seat) absorbs(kind string) bool {
	return s != nil && s.promise.Partner == "" && slices.Contains(s.promise.Absorbs, kind)
}

func (s *seat) gathers(kind string) bool {
	return s != nil && s.promise.Gathers && s.promise.Partner == "" && kind == endedKind
}

// isAbsorbed reports whether a message causes nothing.
func (all seats) isAbsorbed(e *protocol.Envelope) bool {
	return e.To == protocol.Record || !e.Spawn && all[e.To].absorbs(e.Kind)
}

func (all seats) placeOf(a protocol.Address) *place {
	if s := all[a]; s != nil {
		return s.place
	}
	return nil
}

// debtors counts for each owner of jobs the actors that have yet to tell it of one's end.
type debtors map[protocol.Address]int

func (d debtors) add(promise *actors.Promise, n int) {
	for _, notice := range promise.Notices {
		if notice.Kind == endedKind {
			d[notice.To] += n
		}
	}
}
