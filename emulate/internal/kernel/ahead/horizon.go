package ahead

import (
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/protocol"
)

// These bound the post-dated messages that are looked at for one window. A place that is
// alone mostly stops soon, and what it has not played was sent in vain.
const (
	maxAlone  = 16
	maxClosed = 8192
)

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

// isAbsorbed reports whether a message causes nothing.
func (all seats) isAbsorbed(e *protocol.Envelope) bool {
	return e.To == protocol.Record || !e.Spawn && all[e.To].absorbs(e.Kind)
}

// pair returns the seats of an actor and its partner if they are closed, and else nil.
func (all seats) pair(a protocol.Address) (own, partner *seat) {
	own = all[a]
	if own == nil || own.promise.Partner == "" {
		return nil, nil
	}
	partner = all[own.promise.Partner]
	if partner == nil || partner.promise.Partner != a || !all.mayPlayClosed(own) || !all.mayPlayClosed(partner) {
		return nil, nil
	}
	return own, partner
}

func (all seats) mayPlayClosed(s *seat) bool {
	for _, notice := range s.promise.Notices {
		if !all[notice.To].absorbs(notice.Kind) {
			return false
		}
	}
	return s.place.mayPlayAhead()
}

// isRoutine reports whether the promise of a message's receiver covers it.
func isRoutine(e *protocol.Envelope, partner protocol.Address) bool {
	switch {
	case e.Spawn:
		return false
	case e.From == partner, e.From == e.To, e.From == protocol.Clock, e.Kind == cancelKind:
		return true
	case e.Kind != submitKind:
		return false
	}
	submit, err := protocol.Open[protocol.Submit](e)
	if err != nil {
		return false // its receiver will say why
	}
	for i := range submit.Jobs {
		if !actors.Routine(&submit.Jobs[i]) {
			return false
		}
	}
	return true
}

var submitKind, cancelKind = new(protocol.Submit).Kind(), new(protocol.Cancel).Kind()

// A cue is a message of a closed window, with the seats of its receiver and of the partner.
type cue struct {
	*protocol.Envelope
	own, partner *seat
}

// closedHorizon applies the rule for closed pairs to a round. It returns the horizon,
// and appends to cues the pairs' messages before it. If the rule does not hold, the
// horizon is the round's time.
func (all seats) closedHorizon(round *clock.Round, cues []cue) (protocol.Time, []cue) {
	now := round.Envelopes[0].Time
	isHarmless := func(e *protocol.Envelope) bool {
		own, partner := all.pair(e.To)
		if own == nil {
			return all.isAbsorbed(e)
		}
		if !isRoutine(e, own.promise.Partner) {
			return false
		}
		cues = append(cues, cue{e, own, partner})
		return true
	}
	for i := range round.Envelopes {
		if !isHarmless(&round.Envelopes[i]) {
			return now, cues
		}
	}
	for _, s := range round.Rest.Settling() {
		if own, _ := all.pair(s.Actor); own == nil {
			return now, cues
		}
	}
	horizon, looked := protocol.Never, 0
	for e := range round.Rest.PostDated() {
		looked++
		if looked > maxClosed || !isAtStart(e, now) || !isHarmless(e) {
			horizon = e.Time
			break
		}
	}
	for len(cues) > 0 && cues[len(cues)-1].Time >= horizon {
		cues = cues[:len(cues)-1]
	}
	return horizon, cues
}

// isAtStart reports whether a post-dated message opens a later instant. Only a replay has others.
func isAtStart(e *protocol.Envelope, now protocol.Time) bool { return e.Time > now && e.Step == 0 }

// extendAlone applies the rule for a place that is alone in the step of a window. It gives
// the window a horizon no later than limit, and all that the place must know to get there.
func (all seats) extendAlone(w *Window, p *place, rest *clock.Agenda, limit protocol.Time) {
	w.Horizon, w.Latency = limit, rest.HasLatency()
	w.Settling = append(w.Settling, rest.Settling()...)
	looked := 0
	for e := range rest.PostDated() {
		looked++
		if e.Time < limit && looked <= maxAlone && isAtStart(e, w.Now) {
			if all.isFor(e, p, w.Latency) {
				w.PostDated = append(w.PostDated, *e)
				continue
			}
			if all.placeOf(e.To) != p && all.isAbsorbed(e) {
				continue
			}
		}
		w.Horizon = min(e.Time, limit)
		break
	}
	w.PostDated = slices.DeleteFunc(w.PostDated, func(e protocol.Envelope) bool { return e.Time >= w.Horizon })
}

// isFor reports whether a place can be left to deliver a post-dated message. It could not
// match one that latency has delayed with its sender's withdrawal.
func (all seats) isFor(e *protocol.Envelope, p *place, latency bool) bool {
	to := all[e.To]
	if e.Spawn || to == nil || to.place != p {
		return false
	}
	return !latency || e.From == e.To || e.From == to.promise.Partner || all.placeOf(e.From) != p
}

func (all seats) placeOf(a protocol.Address) *place {
	if s := all[a]; s != nil {
		return s.place
	}
	return nil
}
