// Package pool runs actors in other processes, which it reaches over the bus.
// It places actors, starts processes, and replaces those that die or hang.
// Nothing that it does shows in the trace.
package pool

import (
	"cmp"
	"context"
	"crypto/rand"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/protocol"
)

// Config holds what a pool works with.
type Config struct {
	Conn     *bus.Conn
	Launcher Launcher
	Seed     uint64
	// Limit is the most processes to use. Zero gives each actor its own.
	Limit int
	// LookAhead lets a lone actor play several instants in one round. Set it only
	// if no input can come unasked.
	LookAhead bool
	// History yields all the messages so far, to rebuild the actors of a dead
	// process. Without it, a dead process fails the run.
	History  func() iter.Seq2[*protocol.Envelope, error]
	Patience Patience
	Log      *zap.Logger
}

// A Launcher starts processes that host actors.
type Launcher interface {
	// Launch starts a process that calls Serve with the assignment. It may be
	// called concurrently, and may wait for a machine as long as it likes.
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

// A Choosy Launcher says which actors may reuse a process that it has started.
type Choosy interface {
	Suits(p Process, a protocol.Address) bool
}

// Pool is a clock.Stage. Only Processes, Restarts and Waiting may be called
// concurrently.
type Pool struct {
	config  Config
	prefix  string // of our subjects, so that runs can share a bus
	slots   []*slot
	idle    []*slot
	members map[protocol.Address]*member

	roundMu sync.Mutex // lets Waiting read these two, and the slots' rounds
	active  []*slot    // those with a part in this round
	began   time.Time

	historyMu           sync.Mutex
	processes, launches atomic.Int64
	restarts            atomic.Int64
}

// New returns a pool, which starts processes as actors are spawned.
func New(config Config) *Pool {
	config.Log = cmp.Or(config.Log, zap.NewNop())
	return &Pool{config: config, prefix: "gridstage." + rand.Text(), members: map[protocol.Address]*member{}}
}

// Processes returns how many processes the pool keeps.
func (p *Pool) Processes() int { return int(p.processes.Load()) }

// Restarts returns how many processes it has replaced.
func (p *Pool) Restarts() int { return int(p.restarts.Load()) }

// Wait is an actor that has not answered the current round.
type Wait struct {
	Actor protocol.Address
	Since time.Time
}

// Waiting returns the actors that the clock is waiting for, by address.
func (p *Pool) Waiting() (waits []Wait) {
	p.roundMu.Lock()
	defer p.roundMu.Unlock()
	for _, s := range p.active {
		if s.owing.Load() {
			for i := range s.round.Envelopes {
				waits = append(waits, Wait{s.round.Envelopes[i].To, p.began})
			}
		}
	}
	slices.SortFunc(waits, func(a, b Wait) int { return cmp.Compare(a.Actor, b.Actor) })
	return slices.Compact(waits)
}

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
	// The first error ends the round, even if another process would never answer.
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	play := func(s *slot) {
		if err := s.play(ctx); err != nil {
			fail(err)
		}
	}
	var wg sync.WaitGroup
	for _, s := range p.active[1:] {
		wg.Go(func() { play(s) })
	}
	play(p.active[0])
	wg.Wait()
	if err := context.Cause(ctx); err != nil {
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
	p.roundMu.Lock()
	defer p.roundMu.Unlock()
	p.began = time.Now()
	for _, s := range p.active {
		s.round.Envelopes = s.round.Envelopes[:0]
	}
	p.active = p.active[:0]
	for i := range round.Envelopes {
		e := &round.Envelopes[i]
		if e.Spawn {
			s := p.place(e.To)
			p.members[e.To] = &member{slot: s, born: stampOf(e)}
			s.members = append(s.members, e.To)
		}
		s := p.members[e.To].slot
		if len(s.round.Envelopes) == 0 {
			p.active = append(p.active, s)
			s.owing.Store(true)
		}
		s.round = clock.Round{Envelopes: append(s.round.Envelopes, *e), Alone: round.Alone, Ahead: round.Ahead}
	}
}

// place prefers a process whose actors have all stopped, then a new one, and
// then the one with the fewest actors.
func (p *Pool) place(a protocol.Address) *slot {
	full := p.config.Limit > 0 && len(p.slots) == p.config.Limit
	for i, s := range slices.Backward(p.idle) {
		if c, choosy := p.config.Launcher.(Choosy); !choosy || c.Suits(s.worker.process, a) {
			p.idle = slices.Delete(p.idle, i, i+1)
			return s
		}
	}
	if last := len(p.idle) - 1; full && last >= 0 {
		s := p.idle[last]
		p.idle = p.idle[:last]
		s.retire() // for a process that is launched for a
		return s
	}
	if !full {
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
