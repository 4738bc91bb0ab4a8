package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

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

// A group is the actors that share a process. It outlives that process.
type group struct {
	pool     *Pool
	members  []protocol.Address
	instance *instance
	// idleTimer is set while the group has no members.
	idleTimer *time.Timer

	round   clock.Round
	effects clock.Effects
	awaited atomic.Bool // the clock waits for those effects

	// later holds the effects of the next rounds, which the process has played ahead.
	later []clock.Effects
	// noLookAhead counts the rounds that are not to look ahead, since one of their
	// messages may be what has killed a process.
	noLookAhead int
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

// play gets the group's round answered, by as many processes as that takes.
func (g *group) play(ctx context.Context) error {
	defer g.awaited.Store(false)
	if len(g.later) > 0 {
		g.effects, g.later = g.later[0], g.later[1:]
		return nil
	}
	var suspect *protocol.Envelope
	var deaths, crashes int
	for {
		at, err := g.try(ctx, deaths > 0)
		if _, died := errors.AsType[*death](err); !died || ctx.Err() != nil {
			return err
		}
		deaths++
		if at != nil {
			if at != suspect {
				suspect, crashes = at, 0
			}
			crashes++
		}
		first := &g.round.Envelopes[0]
		switch {
		case g.pool.config.HistorySince == nil:
			return fmt.Errorf("actor %s at %v: %w, and without a trace it cannot be caught up", first.To, first.Time, err)
		case at != nil && errors.Is(err, errLoop):
			return failure(at, errors.Unwrap(err).Error())
		case crashes == maxCrashes:
			return failure(at, fmt.Sprintf("%v, %d times in a row", err, crashes))
		case deaths == maxDeaths:
			return fmt.Errorf("actor %s at %v: %w, as did the %d before it", first.To, first.Time, err, deaths-1)
		}
		g.pool.config.Log.Warn("restarting a process", zap.String("actor", string(first.To)),
			zap.Stringer("at", first.Time), zap.Error(err))
		g.pool.restarts.Add(1)
		g.noLookAhead = maxAhead
		g.retire()
	}
}

func failure(e *protocol.Envelope, cause string) error {
	return &clock.Failure{Actor: e.To, Time: e.Time, From: e.From, Kind: e.Kind, Cause: cause}
}

// try plays the round on the group's process, or on a new one. If it is to be
// careful, it sends one message at a time, and returns the one at which it failed.
func (g *group) try(ctx context.Context, careful bool) (at *protocol.Envelope, err error) {
	if g.instance == nil {
		g.instance, err = g.pool.launch(ctx, Assignment{Actor: g.members[0], Seed: g.pool.config.Seed})
		if err != nil {
			return nil, fmt.Errorf("start a process for %s: %w", g.members[0], err)
		}
	}
	if !careful {
		r := &request{Round: g.round}
		if g.noLookAhead > 0 {
			g.noLookAhead--
		} else if g.pool.config.LookAhead && r.Ahead != nil {
			r.Next = r.Ahead(maxAhead)
		}
		answer, err := g.call(ctx, r)
		g.effects, g.later = answer.Effects, answer.Later
		return nil, err
	}
	if err := g.catchUp(ctx); err != nil {
		return nil, err
	}
	// These requests are not Alone, so a wake-up gets a round of its own. If that
	// is what kills the process, it is then in the trace.
	g.effects.Reset()
	for i := 0; i < len(g.round.Envelopes) && g.effects.Failure == nil; i++ {
		answer, err := g.call(ctx, &request{Round: clock.Round{Envelopes: g.round.Envelopes[i : i+1]}})
		if err != nil {
			return &g.round.Envelopes[i], err
		}
		g.effects.Merge(&answer.Effects)
	}
	return nil, nil
}

func (g *group) call(ctx context.Context, r *request) (answer reply, err error) {
	if err := cmp.Or(seal(r.Envelopes), seal(r.Next)); err != nil {
		return answer, err
	}
	data, err := protocol.Encode(r)
	if err == nil {
		data, err = g.instance.call(ctx, data)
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

// retire ends the group's process, if it has one.
func (g *group) retire() {
	if g.instance != nil {
		g.instance.retire()
		g.instance = nil
	}
}
