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
	maxAlone  = 8
	maxClosed = 8192
)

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
		to := all[notice.To]
		if !to.absorbs(notice.Kind) && !to.gathers(notice.Kind) {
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

// A cue is a message of a closed window, with the seats of its receiver and of the partner.
type cue struct {
	*protocol.Envelope
	own, partner *seat
}

// A survey goes through what is to come, for as long as that is harmless.
type survey struct {
	seats   seats
	debtors debtors
	cues    []cue
	// playing holds the debtors that will play, and paying counts them by owner.
	playing map[*seat]bool
	paying  debtors
}

// isHarmless notes a cue if the message is for a closed pair.
func (s *survey) isHarmless(e *protocol.Envelope) bool {
	own, partner := s.seats.pair(e.To)
	if own == nil {
		return s.seats.isAbsorbed(e) || s.seats[e.To].gathers(e.Kind) && s.paying[e.To] < s.debtors[e.To]
	}
	if !isRoutine(e, own.promise.Partner) || !s.mayPlay(own) || !s.mayPlay(partner) {
		return false
	}
	s.cues = append(s.cues, cue{e, own, partner})
	return true
}

// mayPlay notes that an actor plays, and reports whether each gatherer to which it owes
// an end has another debtor that does not.
func (s *survey) mayPlay(actor *seat) bool {
	for _, notice := range actor.promise.Notices {
		if notice.Kind != endedKind {
			continue
		}
		if s.playing == nil {
			s.playing, s.paying = map[*seat]bool{}, debtors{}
		}
		if !s.playing[actor] {
			s.playing[actor] = true
			s.paying.add(&actor.promise, 1)
		}
		if s.paying[notice.To] == s.debtors[notice.To] {
			return false
		}
	}
	return true
}

// closedHorizon applies the rule for closed pairs to a round. It returns the horizon,
// and appends to cues the pairs' messages before it. If the rule does not hold, the
// horizon is the round's time.
func closedHorizon(round *clock.Round, all seats, owing debtors, cues []cue) (protocol.Time, []cue) {
	s, now := survey{seats: all, debtors: owing, cues: cues}, round.Envelopes[0].Time
	for i := range round.Envelopes {
		if !s.isHarmless(&round.Envelopes[i]) {
			return now, s.cues
		}
	}
	for _, settling := range round.Rest.Settling() {
		own, partner := all.pair(settling.Actor)
		if own == nil || !s.mayPlay(own) || !s.mayPlay(partner) {
			return now, s.cues
		}
	}
	horizon, looked := protocol.Never, 0
	for e := range round.Rest.PostDated() {
		looked++
		if looked > maxClosed || !isAtStart(e, now) || !s.isHarmless(e) {
			horizon = e.Time
			break
		}
	}
	for len(s.cues) > 0 && s.cues[len(s.cues)-1].Time >= horizon {
		s.cues = s.cues[:len(s.cues)-1]
	}
	return horizon, s.cues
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
