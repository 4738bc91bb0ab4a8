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
	"github.com/gridstage/gridstage/emulate/internal/kernel/ahead"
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
	// Home returns the actor whose process another is to share, or "". That counts only
	// where there are more actors than processes. It may be nil.
	Home func(protocol.Address) protocol.Address
	// Here takes the actors whose home is a port, if it is set.
	Here ahead.Place
	// LookAhead is what ahead.Config.LookAhead describes.
	LookAhead bool
	// HistorySince yields the messages so far from a time on, to rebuild the actors
	// of a dead process. Without it, a dead process fails the run.
	HistorySince func(from protocol.Time) iter.Seq2[*protocol.Envelope, error]
	Patience     Patience
	Log          *zap.Logger
}

// A Launcher starts processes that host actors.
type Launcher interface {
	// Launch starts a process that serves the assignment. It may be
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
	stage   *ahead.Stage
	prefix  string // of our subjects, so that runs can share a bus
	ceiling int
	members map[protocol.Address]*member

	// mu guards these fields against Waiting and the timers of idle groups.
	mu          sync.Mutex
	groups      []*group
	idle        []*group // those with no actors, oldest first
	mostGroups  int
	saidPacking bool

	retiring           sync.WaitGroup
	historyMu          sync.Mutex
	launches, restarts atomic.Int64
	unplaced           atomic.Pointer[Wait] // the new actor for which there is no place yet
}

// New returns a pool, which starts processes as actors are spawned.
func New(config Config) *Pool {
	config.Log = cmp.Or(config.Log, zap.NewNop())
	config.IdleLife = cmp.Or(config.IdleLife, defaultIdleLife)
	p := &Pool{config: config, prefix: "gridstage." + rand.Text(), ceiling: ceiling(config.Limit), members: map[protocol.Address]*member{}}
	p.stage = ahead.NewStage(ahead.Config{Seat: p.seat, LookAhead: config.LookAhead})
	return p
}

// Processes returns the most processes that the pool has had at a time.
func (p *Pool) Processes() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.mostGroups
}

// Restarts returns how many processes it has replaced.
func (p *Pool) Restarts() int { return int(p.restarts.Load()) }

// Rounds is what ahead.Stage.Rounds describes.
func (p *Pool) Rounds() int { return p.stage.Rounds() }

// Wait is an actor that has not answered the current round.
type Wait struct {
	Actor protocol.Address
	Since time.Time
}

// Waiting returns the actors that the clock is waiting for, by address.
func (p *Pool) Waiting() (waits []Wait) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if wait := p.unplaced.Load(); wait != nil {
		waits = append(waits, *wait)
	}
	for _, g := range p.groups {
		waits = g.awaited.append(waits)
	}
	slices.SortFunc(waits, func(a, b Wait) int { return cmp.Compare(a.Actor, b.Actor) })
	return slices.Compact(waits)
}

// Close ends all processes, and waits until they are gone.
func (p *Pool) Close() {
	p.stage.Close()
	p.mu.Lock()
	for len(p.groups) > 0 {
		p.dissolve(p.groups[0])
	}
	p.mu.Unlock()
	p.retiring.Wait()
}

// Play implements clock.Stage. The processes work at the same time.
func (p *Pool) Play(ctx context.Context, round *clock.Round, effects *clock.Effects) error {
	if err := p.awaitPlaces(ctx, round.Envelopes); err != nil {
		return err
	}
	return p.stage.Play(ctx, round, effects)
}

// seat implements ahead.Config.Seat.
func (p *Pool) seat(spawn *protocol.Envelope, others int) ahead.Place {
	p.mu.Lock()
	defer p.mu.Unlock()
	var home protocol.Address
	if len(p.members)+1+others > p.ceiling {
		p.sayPacking()
		if p.config.Home != nil {
			home = p.config.Home(spawn.To)
		}
	}
	if home.Outside() && p.config.Here != nil {
		return p.config.Here
	}
	g := p.place(spawn.To, home)
	p.members[spawn.To] = &member{group: g, born: stampOf(spawn)}
	g.members = append(g.members, spawn.To)
	return g
}
