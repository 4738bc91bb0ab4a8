// Package pool runs actors in other processes, which it reaches over the bus.
// It places actors, starts processes, and replaces those that die. Nothing that
// it does shows in the trace.
package pool

import (
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/clock"
	"github.com/gridstage/gridstage/protocol"
)

// Config holds what a pool works with.
type Config struct {
	Conn     *bus.Conn
	Launcher Launcher
	Seed     uint64
	// Limit is the most processes to use. Zero gives each actor its own.
	Limit int
	// History yields all the messages so far, to rebuild the actors of a dead
	// process. Without it, a dead process fails the run.
	History func() iter.Seq2[*protocol.Envelope, error]
	Log     *zap.Logger
}

// A Launcher starts processes that host actors.
type Launcher interface {
	// Launch starts a process that calls Serve with the assignment. It may be
	// called concurrently.
	Launch(ctx context.Context, a Assignment) (Process, error)
}

// Assignment is what a new process must know.
type Assignment struct {
	// Actor is the first that it will host.
	Actor   protocol.Address `msgpack:"actor"`
	Subject string           `msgpack:"subject"`
	Seed    uint64           `msgpack:"seed"`
}

// A Process hosts actors.
type Process interface {
	// Wait returns when the process is gone, and says why.
	Wait() error
	// Kill makes Wait return. It may be called more than once.
	Kill()
}

// Pool is a clock.Stage. Only Processes and Restarts may be called concurrently.
type Pool struct {
	config  Config
	prefix  string // of our subjects, so that runs can share a bus
	slots   []*slot
	idle    []*slot
	members map[protocol.Address]*member
	active  []*slot // those with a part in this round

	historyMu           sync.Mutex
	processes, launches atomic.Int64
	restarts            atomic.Int64
}

// New returns a pool, which starts processes as actors are spawned.
func New(config Config) *Pool {
	return &Pool{config: config, prefix: "gridstage." + rand.Text(), members: map[protocol.Address]*member{}}
}

// Processes returns how many processes the pool keeps.
func (p *Pool) Processes() int { return int(p.processes.Load()) }

// Restarts returns how many processes it has replaced.
func (p *Pool) Restarts() int { return int(p.restarts.Load()) }

// Close ends all processes, and waits until they are gone.
func (p *Pool) Close() {
	var wg sync.WaitGroup
	for _, s := range p.slots {
		wg.Go(s.retire)
	}
	wg.Wait()
}

// Play implements clock.Stage. The processes work at the same time.
func (p *Pool) Play(ctx context.Context, round *clock.Round, effects *clock.Effects) error {
	p.split(round)
	errs := make([]error, len(p.active))
	var wg sync.WaitGroup
	for i, s := range p.active[1:] {
		wg.Go(func() { errs[i+1] = s.play(ctx) })
	}
	errs[0] = p.active[0].play(ctx)
	wg.Wait()
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	for _, s := range p.active {
		effects.Merge(&s.effects)
		p.note(s)
	}
	return nil
}

// split gives each slot its part of the round, and places new actors.
func (p *Pool) split(round *clock.Round) {
	for _, s := range p.active {
		s.round.Envelopes = s.round.Envelopes[:0]
	}
	p.active = p.active[:0]
	for i := range round.Envelopes {
		e := &round.Envelopes[i]
		if e.Spawn {
			s := p.place()
			p.members[e.To] = &member{slot: s, born: stampOf(e)}
			s.members = append(s.members, e.To)
		}
		s := p.members[e.To].slot
		if len(s.round.Envelopes) == 0 {
			p.active = append(p.active, s)
		}
		s.round.Envelopes, s.round.Alone = append(s.round.Envelopes, *e), round.Alone
	}
}

// place prefers a process whose actors have all stopped, then a new one, and
// then the one with the fewest actors.
func (p *Pool) place() *slot {
	if last := len(p.idle) - 1; last >= 0 {
		s := p.idle[last]
		p.idle = p.idle[:last]
		return s
	}
	if p.config.Limit == 0 || len(p.slots) < p.config.Limit {
		p.slots = append(p.slots, &slot{pool: p})
		p.processes.Add(1)
		return p.slots[len(p.slots)-1]
	}
	return slices.MinFunc(p.slots, func(a, b *slot) int { return len(a.members) - len(b.members) })
}

// note keeps what is needed to rebuild the actors of a slot that has played.
func (p *Pool) note(s *slot) {
	for i := range s.effects.Sends {
		e := &s.effects.Sends[i]
		if m := p.members[e.From]; m != nil {
			m.sent.add(e)
		}
	}
	for _, a := range s.effects.Stopped {
		delete(p.members, a)
		s.members = slices.DeleteFunc(s.members, func(m protocol.Address) bool { return m == a })
	}
	if len(s.members) == 0 {
		p.idle = append(p.idle, s)
	}
}
