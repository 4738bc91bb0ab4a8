package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/emulate/internal/process/pool"
	"github.com/gridstage/gridstage/emulate/internal/run/session"
	"github.com/gridstage/gridstage/protocol"
)

const (
	// maxCrashes is how many epochs in a row may fail with no job to blame. One
	// that lasts for healthy breaks the row.
	maxCrashes = 4
	healthy    = 10 * time.Minute
	// lastInstant is how long a grid that stops waits for the instant under way.
	lastInstant = 3 * time.Second
	// envelopeSize is about what a message takes beside its body.
	envelopeSize = 32
)

// An epoch is the life of one set of actors, and one segment of the trace.
type epoch struct {
	*grid
	// background says that the scenario's own workloads run, from their beginning.
	background bool
	session    *session.Session
	trace      *trace.Writer
	size       int64 // of the messages so far
	// stamped is the instant of the last inputs that were not post-dated. The door
	// waits until it is played.
	stamped protocol.Time
	slowed  bool // a grid at full speed, for a command
}

// beginEpoch puts a new door before the jobs of the book.
func (g *grid) beginEpoch() {
	g.book.epoch++
	g.book.pending()
	g.door = newDoor(g.Scenario)
	for _, w := range g.workers {
		w.nodes = nil
	}
	for _, j := range g.book.sorted() {
		if j.State == api.Running && !j.Real() {
			g.requeue(j, "the grid began a new epoch")
		} else if j.State == api.Queued {
			g.door.wait(j)
		}
		// Only by coming back through the door does a malleable command get a new runner.
		g.suspend(j)
	}
}

// runEpochs runs one epoch after another, until the grid stops.
func (g *grid) runEpochs(actors pool.Config) error {
	for crashes := 0; ; {
		// The scenario's workloads are the last suspect.
		e, began := &epoch{grid: g, background: crashes < maxCrashes/2}, time.Now()
		err := e.run(actors)
		if errors.Is(err, bus.ErrRefused) {
			g.stop(err)
		}
		if g.life.Err() != nil {
			return context.Cause(g.life)
		}
		if g.awaitDisk(err) {
			err = nil
		}
		if err == nil || time.Since(began) > healthy {
			crashes = 0
		}
		g.mu.Lock()
		if err != nil {
			g.Log.Error("the epoch failed", zap.Uint64("epoch", g.book.epoch), zap.Error(err))
			g.events.add(0, fmt.Sprintf("epoch %d failed: %s", g.book.epoch, firstLine(err.Error())))
			if !g.blame(err, e.background) {
				crashes++
			}
		}
		g.beginEpoch()
		g.mu.Unlock()
		if crashes == maxCrashes {
			return fmt.Errorf("%d epochs in a row have failed; the last because %w", crashes, err)
		}
		if err := g.commit(); err != nil {
			return err
		}
	}
}

func (e *epoch) run(actors pool.Config) (err error) {
	if e.trace, err = e.createSegment(); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, e.trace.Close(err)) }()
	// An instant that is cut short would not replay.
	ctx, cancel := context.WithCancel(context.WithoutCancel(e.life))
	defer cancel()
	defer context.AfterFunc(e.life, func() { time.AfterFunc(lastInstant, cancel) })()

	actors.History = e.trace.Messages
	stage := pool.New(actors)
	defer stage.Close()
	e.mu.Lock()
	e.pool = stage
	e.events.add(0, fmt.Sprintf("epoch %d begins", e.book.epoch))
	e.mu.Unlock()
	if e.watcher != nil {
		e.watcher.Reset()
	}

	e.session = session.Open(ctx, session.Config{Plan: e.plan, Stage: stage, Observe: e.observe, NoProducers: !e.background, Log: e.Log})
	defer func() { err = cmp.Or(err, e.session.Close()) }()
	if err := e.session.Instant(ctx); err != nil {
		return err
	}
	e.Pacer.Restart(0)
	return e.loop(ctx)
}

// loop plays instants, and lets the world in between them.
func (e *epoch) loop(ctx context.Context) error {
	e.Pacer.SetRealTime(false)
	for e.life.Err() == nil {
		over, err := e.pause()
		if over || err != nil {
			return err
		}
		if next, _ := e.session.Next(); e.Pacer.Wait(e.life, next, e.wake) {
			if err := e.session.Instant(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// pause does all that happens between two instants, and reports whether the
// epoch has reached its size.
func (e *epoch) pause() (over bool, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.door.review || e.flushed.c != nil {
		err = e.trace.Flush()
		e.flushed.raise()
	}
	if !e.door.stirred || e.stamped > e.session.Now() {
		return false, err
	}
	// An emulated job would have to begin again, so it gets some time to end.
	if e.size > e.SegmentSize && (e.size > 4*e.SegmentSize || !e.door.holdsEmulated()) {
		return true, err
	}
	if commands := e.anyCommandRuns(); commands != e.slowed {
		e.slowed = commands
		e.Pacer.SetRealTime(commands)
	}
	next, _ := e.session.Next()
	at := max(e.session.Now()+1, min(e.Pacer.Now(), next))
	for _, in := range e.advance(at) {
		if in.notBefore <= at {
			e.stamped = at
		}
		if in.spawn {
			e.session.Spawn(at, in.to, in.message)
		} else {
			e.session.Input(max(at, in.notBefore), in.from, in.to, in.message)
		}
	}
	return false, err
}

func (e *epoch) observe(step []protocol.Envelope) error {
	err := e.trace.Observe(step)
	if e.watcher != nil {
		err = errors.Join(err, e.watcher.Observe(step))
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for i := 0; i < len(step) && err == nil; i++ {
		e.size += int64(len(step[i].Body)) + envelopeSize
		err = e.overhear(&step[i])
	}
	return err
}
