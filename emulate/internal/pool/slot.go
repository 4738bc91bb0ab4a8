package pool

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/clock"
	"github.com/gridstage/gridstage/protocol"
)

// maxDeaths is how often a process may die at one round before we conclude that
// the round is what kills it.
const maxDeaths = 5

// A slot is the place of one process, and of those that replace it.
type slot struct {
	pool    *Pool
	members []protocol.Address

	process Process
	peer    *bus.Peer
	life    context.Context // done, with a *death, when the process is gone

	round   clock.Round
	effects clock.Effects
}

// A request is what a process gets. It answers with clock.Effects.
type request struct {
	clock.Round
	// Past marks messages that were delivered before, to a process now dead.
	Past bool `msgpack:"past"`
}

type death struct{ cause error }

func (d *death) Error() string { return fmt.Sprintf("its process died (%v)", d.cause) }

// play gets the slot's round answered, by as many processes as that takes.
func (s *slot) play(ctx context.Context) error {
	for deaths := 1; ; deaths++ {
		err := s.try(ctx)
		if _, died := errors.AsType[*death](err); !died || ctx.Err() != nil {
			return err
		}
		first := &s.round.Envelopes[0]
		if s.pool.config.History == nil {
			return s.failure(err.Error() + ", and without a trace it cannot be caught up")
		}
		if deaths == maxDeaths {
			return s.failure(fmt.Sprintf("%v, %d times in a row", err, deaths))
		}
		s.pool.config.Log.Warn("restarting a dead process", zap.String("actor", string(first.To)),
			zap.Stringer("at", first.Time), zap.Error(err))
		s.pool.restarts.Add(1)
		s.retire()
	}
}

func (s *slot) failure(cause string) error {
	e := &s.round.Envelopes[0]
	return &clock.Failure{Actor: e.To, Time: e.Time, From: e.From, Kind: e.Kind, Cause: cause}
}

func (s *slot) try(ctx context.Context) error {
	if s.process == nil {
		if err := s.launch(ctx); err != nil {
			return fmt.Errorf("start a process for %s: %w", s.members[0], err)
		}
		if err := s.catchUp(ctx); err != nil {
			return err
		}
	}
	return s.call(ctx, &request{Round: s.round})
}

func (s *slot) launch(ctx context.Context) error {
	config := &s.pool.config
	// Each process has a subject of its own, so a late reply of a dead one
	// reaches nobody.
	subject := fmt.Sprintf("%s.%d", s.pool.prefix, s.pool.launches.Add(1))
	peer, err := config.Conn.Dial(subject)
	if err != nil {
		return err
	}
	process, err := config.Launcher.Launch(ctx, Assignment{Actor: s.members[0], Subject: subject, Seed: config.Seed})
	if err != nil {
		peer.Close()
		return err
	}
	life, end := context.WithCancelCause(context.Background())
	go func() { end(&death{process.Wait()}) }()
	s.process, s.peer, s.life = process, peer, life
	return nil
}

// call sends a request, and leaves the reply in s.effects.
func (s *slot) call(ctx context.Context, r *request) error {
	data, err := protocol.Encode(r)
	if err != nil {
		return err
	}
	// A round that is given up leaves the process in an unknown state.
	defer context.AfterFunc(ctx, s.process.Kill)()
	if data, err = s.peer.Call(s.life, data); err != nil {
		return err
	}
	s.effects = clock.Effects{}
	return protocol.Decode(data, &s.effects)
}

// retire ends the slot's process, if it has one.
func (s *slot) retire() {
	if s.process != nil {
		s.process.Kill()
		<-s.life.Done()
		s.peer.Close()
		s.process = nil
	}
}
