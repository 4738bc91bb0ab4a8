package ahead

import (
	"context"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/kernel/host"
	"github.com/gridstage/gridstage/protocol"
)

// maxAbsorbed is how many messages may wait for a place's next window.
const maxAbsorbed = 1024

// Config holds what a Stage works with.
type Config struct {
	// Seat returns the place of the actor that a message spawns. That many others are
	// spawned after it in the same step.
	Seat func(spawn *protocol.Envelope, others int) Place
	// LookAhead lets places play later instants. Set it only if no input can come unasked.
	LookAhead bool
}

// Stage is a clock.Stage whose actors are in several places. It is not for concurrent use.
type Stage struct {
	config  Config
	seats   seats
	debtors debtors
	places  map[Place]*place
	rounds  int

	// alone is the last place that was given a window by that rule.
	alone  *place
	closed *closedWindow // nil unless one is being played

	// These buffers are kept so that a step allocates nothing.
	active, asked []*place
	cues          []cue
	effects       clock.Effects
}

// NewStage returns a stage with no actors. Close it.
func NewStage(config Config) *Stage {
	return &Stage{config: config, seats: seats{}, debtors: debtors{}, places: map[Place]*place{}}
}

// Rounds returns how many requests the clock has had to wait for. Those that were
// under way together count once.
func (s *Stage) Rounds() int { return s.rounds }

// Play implements clock.Stage.
func (s *Stage) Play(ctx context.Context, round *clock.Round, effects *clock.Effects) error {
	if err := s.leaveClosed(ctx, round.Envelopes[0].Time); err != nil {
		return err
	}
	s.seatNewcomers(round.Envelopes)
	if s.config.LookAhead && s.closed == nil && round.Rest != nil && (s.alone == nil || !s.alone.script.ready()) {
		s.enterClosed(ctx, round, 1)
	}
	return s.play(ctx, round, effects)
}

func (s *Stage) seatNewcomers(step []protocol.Envelope) {
	others := 0
	for i := range step {
		if step[i].Spawn {
			others++
		}
	}
	for i := 0; others > 0; i++ {
		e := &step[i]
		if e.Spawn {
			others--
			s.seat(e.To, s.config.Seat(e, others))
		}
	}
}

func (s *Stage) seat(a protocol.Address, at Place) {
	p := s.places[at]
	if p == nil {
		p = &place{Place: at}
		s.places[at] = p
	}
	p.actors++
	s.seats[a] = &seat{place: p}
}

func (s *Stage) unseat(a protocol.Address) {
	p := s.seats[a].place
	s.setPromise(a, actors.Promise{})
	delete(s.seats, a)
	p.actors--
	if p.actors == 0 {
		delete(s.places, p.Place)
	}
}

// play takes a step from the scripts of its places, and first asks those that have none.
func (s *Stage) play(ctx context.Context, round *clock.Round, effects *clock.Effects) error {
	if err := s.split(round.Envelopes); err != nil {
		return err
	}
	s.asked = s.asked[:0]
	playing := s.active[:0]
	for _, p := range s.active {
		if s.absorb(p) {
			continue
		}
		playing = append(playing, p)
		if err := s.await(ctx, p); err != nil {
			return err
		}
		if !p.script.ready() {
			s.asked = append(s.asked, p)
		}
	}
	s.active = playing
	if len(s.asked) > 0 {
		if err := s.ask(ctx, round); err != nil {
			return err
		}
	}
	for _, p := range s.active {
		if err := s.take(p, effects); err != nil {
			return err
		}
	}
	return nil
}

// split gives each place its part of a step.
func (s *Stage) split(step []protocol.Envelope) error {
	s.active = s.active[:0]
	for i := range step {
		e := &step[i]
		to := s.seats[e.To]
		if to == nil {
			return unforeseen(e)
		}
		p := to.place
		if len(p.part) == 0 {
			s.active, p.absorbable = append(s.active, p), 0
		}
		p.part = append(p.part, *e)
		if s.mayWait(to, e.Kind) {
			p.absorbable++
		}
	}
	return nil
}

// mayWait reports whether a message causes nothing. A closed window ends before a
// gatherer can have heard of all its jobs.
func (s *Stage) mayWait(to *seat, kind string) bool {
	return to.absorbs(kind) || s.closed != nil && to.gathers(kind)
}

// absorb keeps a place's part for later if none of it causes anything, and reports
// whether it has. A place that has played on alone has delivered those messages too.
func (s *Stage) absorb(p *place) bool {
	if p.absorbable < len(p.part) || p == s.alone && p.script.ready() || len(p.absorbed) >= maxAbsorbed && s.closed == nil {
		return false
	}
	p.absorbed, p.part = append(p.absorbed, p.part...), p.part[:0]
	return true
}

// await waits until a place that plays a closed window has a step at hand, or has ended.
func (s *Stage) await(ctx context.Context, p *place) error {
	for !p.script.ready() && p.script.coming != nil {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case a, open := <-p.script.coming:
			s.rounds = max(s.rounds, a.rounds)
			switch {
			case !open:
				p.script.coming = nil
			case a.err != nil:
				p.lost, p.wary = a.err, stepsPerReply
			case a.reply.Breach != nil:
				return a.reply.Breach
			default:
				p.script.load(a.reply)
			}
		}
	}
	return nil
}

// ask has the places in s.asked play their parts at the same time, and one that is
// alone as much more as it can.
func (s *Stage) ask(ctx context.Context, round *clock.Round) error {
	s.rounds++
	now := round.Envelopes[0].Time
	for _, p := range s.asked {
		p.lane = nil // which has ended before the horizon
		p.window = Window{Absorbed: p.absorbed, Step: p.part, Now: now, PostDated: p.window.PostDated[:0], Settling: p.window.Settling[:0]}
	}
	p := s.asked[0]
	if len(s.active) == 1 && round.Rest != nil && p.mayPlayAhead() {
		s.seats.extendAlone(&p.window, p, round.Rest, s.limit(now))
		s.alone = p
	}
	return together(ctx, s.asked, func(ctx context.Context, p *place) error { return p.playWindow(ctx) })
}

// limit returns the latest horizon of a place that is alone.
func (s *Stage) limit(now protocol.Time) protocol.Time {
	switch {
	case s.closed != nil:
		return s.closed.horizon
	case s.config.LookAhead:
		return protocol.Never
	}
	return now + 1
}

// take appends the effects of a place's next step, if that is the step that the clock has for it.
func (s *Stage) take(p *place, effects *clock.Effects) error {
	first := p.part[0]
	if p.lane != nil && p.absorbable > 0 {
		p.part = slices.DeleteFunc(p.part, func(e protocol.Envelope) bool {
			absorbed := s.mayWait(s.seats[e.To], e.Kind)
			if absorbed {
				p.absorbed = append(p.absorbed, e)
			}
			return absorbed
		})
	}
	if !p.script.ready() || p.script.take(&s.effects) != mark(p.part) {
		return unforeseen(&first)
	}
	p.part = p.part[:0]
	effects.Merge(&s.effects)
	p.Taken(&s.effects)
	if !p.script.ready() {
		s.notePromises(p.script.reply.Promises)
		for _, a := range s.effects.Stopped {
			s.unseat(a)
		}
		if here, ok := p.Place.(*core); ok && (p.lane == nil || len(p.lane.places) == 1) { // or the lane may still read it
			here.recycle(p.script.reply)
		}
		p.script.load(nil)
	}
	return nil
}

func (s *Stage) notePromises(promises []host.Promised) {
	for _, p := range promises {
		s.setPromise(p.Actor, p.Promise)
	}
}

func (s *Stage) setPromise(a protocol.Address, promise actors.Promise) {
	seat := s.seats[a]
	s.debtors.add(&seat.promise, -1)
	seat.promise = promise
	s.debtors.add(&seat.promise, 1)
}

func unforeseen(e *protocol.Envelope) error {
	return fmt.Errorf("at %v the step with %q from %s to %s is not the one that was played ahead; "+
		"an actor has broken its promise, or this is a fault in Gridstage", e.Time, e.Kind, e.From, e.To)
}
