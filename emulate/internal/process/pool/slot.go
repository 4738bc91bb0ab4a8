package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/protocol"
)

const (
	// maxCrashes is how many processes in a row may die at one message before we
	// conclude that the message is what kills them.
	maxCrashes = 5
	// maxDeaths bounds the deaths in one round, wherever they happen.
	maxDeaths = 25
	// maxAhead is how many messages of later instants a request may hold.
	maxAhead = 8
)

// A slot is the place of one process, and of those that replace it.
type slot struct {
	pool    *Pool
	members []protocol.Address
	worker  *worker

	round   clock.Round
	effects clock.Effects
	owing   atomic.Bool // the clock waits for those effects

	// later holds the effects of the next rounds, which the process has played ahead.
	later []clock.Effects
	// wary counts the rounds that are not to look ahead, since one of their
	// messages may be what has killed a process.
	wary int
}

// A request is what a process gets.
type request struct {
	clock.Round
	// Past marks messages that were delivered before, to a process now dead.
	Past bool `msgpack:"past"`
	// Next is what Round.Ahead gave.
	Next []protocol.Envelope `msgpack:"next"`
}

// A reply holds the effects of a round, and of the instants of Next that were played.
type reply struct {
	clock.Effects
	Later []clock.Effects `msgpack:"later"`
}

// play gets the slot's round answered, by as many processes as that takes.
func (s *slot) play(ctx context.Context) error {
	defer s.owing.Store(false)
	if len(s.later) > 0 {
		s.effects, s.later = s.later[0], s.later[1:]
		return nil
	}
	var suspect *protocol.Envelope
	for deaths, crashes := 0, 0; ; {
		at, err := s.try(ctx, deaths > 0)
		if _, died := errors.AsType[*death](err); !died || ctx.Err() != nil {
			return err
		}
		if deaths++; at != nil {
			if crashes++; at != suspect {
				suspect, crashes = at, 1
			}
		}
		first := &s.round.Envelopes[0]
		switch {
		case s.pool.config.History == nil:
			return fmt.Errorf("actor %s at %v: %w, and without a trace it cannot be caught up", first.To, first.Time, err)
		case at != nil && errors.Is(err, errLoop):
			return failure(at, errors.Unwrap(err).Error())
		case crashes == maxCrashes:
			return failure(at, fmt.Sprintf("%v, %d times in a row", err, crashes))
		case deaths == maxDeaths:
			return fmt.Errorf("actor %s at %v: %w, as did the %d before it", first.To, first.Time, err, deaths-1)
		}
		s.pool.config.Log.Warn("restarting a process", zap.String("actor", string(first.To)),
			zap.Stringer("at", first.Time), zap.Error(err))
		s.pool.restarts.Add(1)
		s.wary = maxAhead
		s.retire()
	}
}

func failure(e *protocol.Envelope, cause string) error {
	return &clock.Failure{Actor: e.To, Time: e.Time, From: e.From, Kind: e.Kind, Cause: cause}
}

// try plays the round on the slot's process, or on a new one. If it is to be
// careful, it sends one message at a time, and returns the one at which it failed.
func (s *slot) try(ctx context.Context, careful bool) (at *protocol.Envelope, err error) {
	if s.worker == nil {
		if s.worker, err = s.pool.launch(ctx, Assignment{Actor: s.members[0], Seed: s.pool.config.Seed}); err != nil {
			return nil, fmt.Errorf("start a process for %s: %w", s.members[0], err)
		}
	}
	if !careful {
		r := &request{Round: s.round}
		if s.wary > 0 {
			s.wary--
		} else if s.pool.config.LookAhead && r.Ahead != nil {
			r.Next = r.Ahead(maxAhead)
		}
		answer, err := s.call(ctx, r)
		s.effects, s.later = answer.Effects, answer.Later
		return nil, err
	}
	if err := s.catchUp(ctx); err != nil {
		return nil, err
	}
	// These requests are not Alone, so a wake-up gets a round of its own. If that
	// is what kills the process, it is then in the trace.
	s.effects.Reset()
	for i := 0; i < len(s.round.Envelopes) && s.effects.Failure == nil; i++ {
		answer, err := s.call(ctx, &request{Round: clock.Round{Envelopes: s.round.Envelopes[i : i+1]}})
		if err != nil {
			return &s.round.Envelopes[i], err
		}
		s.effects.Merge(&answer.Effects)
	}
	return nil, nil
}

func (s *slot) call(ctx context.Context, r *request) (answer reply, err error) {
	if err := cmp.Or(seal(r.Envelopes), seal(r.Next)); err != nil {
		return answer, err
	}
	data, err := protocol.Encode(r)
	if err == nil {
		data, err = s.worker.call(ctx, data)
	}
	if err == nil {
		err = protocol.Decode(data, &answer)
	}
	return answer, err
}

func seal(envelopes []protocol.Envelope) (err error) {
	for i := 0; i < len(envelopes) && err == nil; i++ {
		err = envelopes[i].Seal()
	}
	return err
}

// retire ends the slot's process, if it has one.
func (s *slot) retire() {
	if s.worker != nil {
		s.worker.retire()
		s.worker = nil
	}
}
