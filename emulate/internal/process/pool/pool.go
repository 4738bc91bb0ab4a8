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
	// Limit is the most processes to use. Zero gives each actor its own, up to
	// MaxEach. The limit on open files may lower either.
	Limit int
	// IdleLife is how long a process with no actors is kept. Zero is the default.
	IdleLife time.Duration
	// LookAhead lets a lone actor play several instants in one round. Set it only
	// if no input can come unasked.
	LookAhead bool
	// HistorySince yields the messages so far from a time on, to rebuild the actors
	// of a dead process. Without it, a dead process fails the run.
	HistorySince func(from protocol.Time) iter.Seq2[*protocol.Envelope, error]
	Patience     Patience
	Log          *zap.Logger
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

// Pool is a clock.Stage. Only Processes, Restarts and Waiting may be called
// concurrently.
type Pool struct {
	config  Config
	prefix  string // of our subjects, so that runs can share a bus
	ceiling int
	members map[protocol.Address]*member

	// mu guards these fields and the groups' rounds, against Waiting and the timers
	// of idle groups.
	mu          sync.Mutex
	groups      []*group
	idle        []*group // those with no actors, oldest first
	active      []*group // those with a part in this round
	began       time.Time
	mostGroups  int
	saidPacking bool

	retiring           sync.WaitGroup
	historyMu          sync.Mutex
	launches, restarts atomic.Int64
}

// New returns a pool, which starts processes as actors are spawned.
func New(config Config) *Pool {
	config.Log = cmp.Or(config.Log, zap.NewNop())
	config.IdleLife = cmp.Or(config.IdleLife, defaultIdleLife)
	return &Pool{config: config, prefix: "gridstage." + rand.Text(), ceiling: ceiling(config.Limit), members: map[protocol.Address]*member{}}
}

// Processes returns the most processes that the pool has had at a time.
func (p *Pool) Processes() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.mostGroups
}

// Restarts returns how many processes it has replaced.
func (p *Pool) Restarts() int { return int(p.restarts.Load()) }

// Wait is an actor that has not answered the current round.
type Wait struct {
	Actor protocol.Address
	Since time.Time
}

// Waiting returns the actors that the clock is waiting for, by address.
func (p *Pool) Waiting() (waits []Wait) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, g := range p.active {
		if g.awaited.Load() {
			for i := range g.round.Envelopes {
				waits = append(waits, Wait{g.round.Envelopes[i].To, p.began})
			}
		}
	}
	slices.SortFunc(waits, func(a, b Wait) int { return cmp.Compare(a.Actor, b.Actor) })
	return slices.Compact(waits)
}

// Close ends all processes, and waits until they are gone.
func (p *Pool) Close() {
	p.mu.Lock()
	for len(p.groups) > 0 {
		p.dissolve(p.groups[0])
	}
	p.mu.Unlock()
	p.retiring.Wait()
}

// Play implements clock.Stage. The processes work at the same time.
func (p *Pool) Play(ctx context.Context, round *clock.Round, effects *clock.Effects) error {
	p.split(round)
	// The first error ends the round, even if another process would never answer.
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	play := func(g *group) {
		if err := g.play(ctx); err != nil {
			fail(err)
		}
	}
	var wg sync.WaitGroup
	for _, g := range p.active[1:] {
		wg.Go(func() { play(g) })
	}
	play(p.active[0])
	wg.Wait()
	if err := context.Cause(ctx); err != nil {
		return err
	}
	for _, g := range p.active {
		effects.Merge(&g.effects)
		p.recordEffects(g)
	}
	return nil
}

// split gives each group its part of the round, and places new actors.
func (p *Pool) split(round *clock.Round) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.began = time.Now()
	for _, g := range p.active {
		g.round.Envelopes = g.round.Envelopes[:0]
	}
	p.active = p.active[:0]
	for i := range round.Envelopes {
		e := &round.Envelopes[i]
		if e.Spawn {
			g := p.place(e.To)
			p.members[e.To] = &member{group: g, born: stampOf(e)}
			g.members = append(g.members, e.To)
		}
		g := p.members[e.To].group
		if len(g.round.Envelopes) == 0 {
			p.active = append(p.active, g)
			g.awaited.Store(true)
		}
		g.round = clock.Round{Envelopes: append(g.round.Envelopes, *e), Alone: round.Alone, Ahead: round.Ahead}
	}
}

// recordEffects keeps what is needed to rebuild the actors of a group that has played.
func (p *Pool) recordEffects(g *group) {
	for i := range g.effects.Sends {
		e := &g.effects.Sends[i]
		if m := p.members[e.From]; m != nil {
			m.sent.add(e)
		}
	}
	for _, a := range g.effects.Stopped {
		delete(p.members, a)
		g.members = slices.DeleteFunc(g.members, func(m protocol.Address) bool { return m == a })
	}
	if len(g.members) == 0 {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.beginIdleness(g)
	}
}
