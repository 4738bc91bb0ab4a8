package ahead

import (
	"context"
	"fmt"
	"sync"

	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/protocol"
)

// A closedWindow is the time in which closed pairs play up to one horizon.
type closedWindow struct {
	horizon protocol.Time
	places  []*place
	lanes   sync.WaitGroup
	cancel  context.CancelFunc
}

// enterClosed sets the closed pairs going, if the rule holds for a round and gives them
// at least that many messages. It reports whether it has.
func (s *Stage) enterClosed(ctx context.Context, round *clock.Round, least int) bool {
	now := round.Envelopes[0].Time
	horizon, cues := closedHorizon(round, s.seats, s.debtors, s.cues[:0])
	s.cues = cues
	defer clear(cues)
	if horizon <= now || len(cues) < least {
		return false
	}
	c := &closedWindow{horizon: horizon}
	for _, cue := range cues {
		c.join(cue.own.place, cue.partner.place)
	}
	for _, settling := range round.Rest.Settling() {
		own, partner := s.seats.pair(settling.Actor)
		c.join(own.place, partner.place)
	}

	// Only now is it known which places share a lane.
	for _, cue := range cues {
		l := cue.own.place.lane
		l.admit(cue.To, cue.own, cue.partner)
		if cue.Time == now {
			l.window.Step = append(l.window.Step, *cue.Envelope)
		} else {
			l.window.PostDated = append(l.window.PostDated, *cue.Envelope)
		}
	}
	for _, settling := range round.Rest.Settling() {
		own, partner := s.seats.pair(settling.Actor)
		l := own.place.lane
		l.admit(settling.Actor, own, partner)
		l.window.Settling = append(l.window.Settling, settling)
	}

	ctx, c.cancel = context.WithCancel(ctx)
	for _, p := range c.places {
		l := p.lane
		if l.places[0] == p {
			l.window.Now, l.window.Horizon, l.window.Closed = now, horizon, true
			l.start(ctx, &c.lanes, s.rounds)
		}
	}
	s.closed, s.alone = c, nil
	return true
}

// join puts the places of two partners into one lane.
func (c *closedWindow) join(p, q *place) {
	for _, each := range [...]*place{p, q} {
		if each.lane == nil {
			each.lane, c.places = &lane{places: []*place{each}}, append(c.places, each)
		}
	}
	l, other := p.lane, q.lane
	if l != other {
		for _, moved := range other.places {
			moved.lane = l
		}
		l.places = append(l.places, other.places...)
	}
}

// leaveClosed ends the closed window if the clock has reached its horizon. All that was
// played must have been taken by then.
func (s *Stage) leaveClosed(ctx context.Context, now protocol.Time) error {
	if s.closed == nil || now < s.closed.horizon {
		return nil
	}
	for _, p := range s.closed.places {
		if err := s.await(ctx, p); err != nil {
			return err
		}
		if p.script.ready() {
			return fmt.Errorf("a step that was played ahead has not come by %v; an actor has broken its promise, or this is a fault in Gridstage", now)
		}
		p.lane = nil
	}
	s.Close()
	return nil
}

// Close ends all playing ahead, and waits until no Place is in use.
func (s *Stage) Close() {
	if s.closed != nil {
		s.closed.cancel()
		s.closed.lanes.Wait()
		s.closed = nil
	}
}
