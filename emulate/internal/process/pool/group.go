package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/emulate/internal/kernel/ahead"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/protocol"
)

const (
	// maxCrashes is how many processes in a row may die at one message before we
	// conclude that the message is what kills them.
	maxCrashes = 5
	// maxDeaths bounds the deaths in one round, wherever they happen.
	maxDeaths = 25
)

// A group is the actors that share a process, and an ahead.Place. It outlives that process.
type group struct {
	pool     *Pool
	members  []protocol.Address
	instance *instance
	// idleTimer is set while the group has no members.
	idleTimer *time.Timer
	awaited   awaited
}

// awaited holds the actors whose reply is due.
type awaited struct {
	mu     sync.Mutex
	actors []protocol.Address
	since  time.Time
}

func (a *awaited) set(steps ...[]protocol.Envelope) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.actors, a.since = a.actors[:0], time.Now()
	for _, step := range steps {
		for i := range step {
			a.actors = append(a.actors, step[i].To)
		}
	}
}

func (a *awaited) append(waits []Wait) []Wait {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, actor := range a.actors {
		waits = append(waits, Wait{actor, a.since})
	}
	return waits
}

// A request is what a process gets.
type request struct {
	ahead.Window
	// Past marks messages that were delivered before, to a process now dead.
	Past bool `msgpack:"past"`
}

// Play implements ahead.Place.
func (g *group) Play(ctx context.Context, w *ahead.Window) (*ahead.Reply, error) {
	g.awaited.set(w.Step)
	defer g.awaited.set()
	if err := g.launch(ctx); err != nil {
		return nil, err
	}
	return g.call(ctx, &request{Window: *w})
}

// Taken implements ahead.Place. It keeps what is needed to rebuild the actors.
func (g *group) Taken(effects *clock.Effects) {
	p := g.pool
	for i := 0; i < len(effects.Sends) && p.config.HistorySince != nil; i++ {
		e := &effects.Sends[i]
		p.members[e.From].sent.add(e)
	}
	for _, a := range effects.Stopped {
		delete(p.members, a)
		g.members = slices.DeleteFunc(g.members, func(m protocol.Address) bool { return m == a })
	}
	if len(g.members) == 0 {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.beginIdleness(g)
	}
}

// Recover implements ahead.Place. It gets the step answered by as many processes as that takes.
func (g *group) Recover(ctx context.Context, step []protocol.Envelope, err error) (reply *ahead.Reply, _ error) {
	g.awaited.set(step)
	defer g.awaited.set()
	var at, suspect *protocol.Envelope
	var deaths, crashes int
	for ; ; reply, at, err = g.rebuild(ctx, step) {
		if _, died := errors.AsType[*death](err); !died || ctx.Err() != nil {
			return reply, err
		}
		deaths++
		if at != nil {
			if at != suspect {
				suspect, crashes = at, 0
			}
			crashes++
		}
		first := &step[0]
		switch {
		case g.pool.config.HistorySince == nil:
			return nil, fmt.Errorf("actor %s at %v: %w, and without a trace it cannot be caught up", first.To, first.Time, err)
		case at != nil && errors.Is(err, errLoop):
			return nil, failure(at, errors.Unwrap(err).Error())
		case crashes == maxCrashes:
			return nil, failure(at, fmt.Sprintf("%v, %d times in a row", err, crashes))
		case deaths == maxDeaths:
			return nil, fmt.Errorf("actor %s at %v: %w, as did the %d before it", first.To, first.Time, err, deaths-1)
		}
		g.pool.config.Log.Warn("restarting a process", zap.String("actor", string(first.To)),
			zap.Stringer("at", first.Time), zap.Error(err))
		g.pool.restarts.Add(1)
		g.retire()
	}
}

func failure(e *protocol.Envelope, cause string) error {
	return &clock.Failure{Actor: e.To, Time: e.Time, From: e.From, Kind: e.Kind, Cause: cause}
}

// launch starts the group's process, if it has none.
func (g *group) launch(ctx context.Context) (err error) {
	if g.instance != nil {
		return nil
	}
	g.instance, err = g.pool.launch(ctx, Assignment{Actor: g.members[0], Seed: g.pool.config.Seed})
	if err != nil {
		return fmt.Errorf("start a process for %s: %w", g.members[0], err)
	}
	return nil
}

// rebuild plays a step on a new process. It sends one message at a time, and returns
// the one at which it has failed.
func (g *group) rebuild(ctx context.Context, step []protocol.Envelope) (whole *ahead.Reply, at *protocol.Envelope, err error) {
	if err := g.launch(ctx); err != nil {
		return nil, nil, err
	}
	if err := g.catchUp(ctx, stampOf(&step[0])); err != nil {
		return nil, nil, err
	}
	whole = new(ahead.Reply)
	for i := 0; i < len(step) && whole.Failure == nil; i++ {
		reply, err := g.call(ctx, &request{Window: ahead.Window{Step: step[i : i+1], Now: step[i].Time}})
		if err != nil {
			return nil, &step[i], err
		}
		whole.Merge(&reply.Effects)
		whole.Promises = append(whole.Promises, reply.Promises...)
	}
	whole.EndStep(step)
	return whole, nil, nil
}

func (g *group) call(ctx context.Context, r *request) (*ahead.Reply, error) {
	if err := cmp.Or(seal(r.Absorbed), seal(r.Step), seal(r.PostDated)); err != nil {
		return nil, err
	}
	data, err := protocol.Encode(r)
	if err != nil {
		return nil, err
	}
	if data, err = g.instance.call(ctx, data); err != nil {
		return nil, err
	}
	reply := new(ahead.Reply)
	return reply, protocol.Decode(data, reply)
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
