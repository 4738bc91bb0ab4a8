package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/state"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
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
	// size is that of the messages so far, and opening that of the first inputs and of
	// what came of them at once. The next epoch would repeat those.
	size, opening int64
	// stamped is the instant of the last inputs that were not post-dated. Further
	// inputs wait until it is played.
	stamped protocol.Time
	slowed  bool // a grid at full speed, for a command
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
		if err != nil && !g.blame(err, e.background) {
			crashes++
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

// blame tells of a failed epoch, and reports whether any job may be its cause.
func (g *grid) blame(cause error, background bool) bool {
	g.Log.Error("the epoch failed", zap.Uint64("epoch", g.state.Epoch()), zap.Error(cause))
	firstLine, _, _ := strings.Cut(cause.Error(), "\n")
	g.events.add(0, fmt.Sprintf("epoch %d failed: %s", g.state.Epoch(), firstLine))
	failure, ok := errors.AsType[*clock.Failure](cause)
	if !ok {
		return false
	}
	crash := state.Crashed{Actor: failure.Actor, Time: failure.Time, Cause: failure.Cause, Background: background && len(g.plan.Feeds) > 0}
	suspects := g.state.Suspects(crash)
	g.apply(crash)
	return suspects > 0
}

func (e *epoch) run(actors pool.Config) (err error) {
	e.mu.Lock()
	number := e.state.Epoch()
	e.mu.Unlock()
	if e.trace, err = e.createSegment(number); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, e.trace.Close(err)) }()
	// An instant that is cut short would not replay.
	ctx, cancel := context.WithCancel(context.WithoutCancel(e.life))
	defer cancel()
	defer context.AfterFunc(e.life, func() { time.AfterFunc(lastInstant, cancel) })()

	actors.HistorySince = e.trace.Since
	stage := pool.New(actors)
	defer stage.Close()
	e.mu.Lock()
	e.pool = stage
	e.events.add(0, fmt.Sprintf("epoch %d begins", number))
	e.mu.Unlock()
	e.load.reset()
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
	flush := e.flushDue
	e.flushDue = false
	e.mu.Unlock()
	if flush {
		err = e.trace.Flush()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if flush && !e.flushDue {
		e.flushed.raise()
	}
	if e.stamped > e.session.Now() {
		return false, err
	}
	e.injections.played()
	if e.opening == 0 && e.stamped > 0 && !e.state.Flooded() {
		e.opening = e.size
	}
	if !e.dirty {
		return false, err
	}
	if e.isOver() {
		return true, err
	}
	if commands := e.state.CommandsRun(); commands != e.slowed {
		e.slowed = commands
		e.Pacer.SetRealTime(commands)
	}
	e.letInputsIn()
	return false, err
}

// isOver reports whether the epoch has reached its size. It must at least outweigh its
// opening, or a long queue would make one epoch after another. An emulated job would
// have to begin again, so it gets some time to end, and a job of the stand-in for Slurm all that it takes.
func (e *epoch) isOver() bool {
	limit := max(e.SegmentSize, 2*e.opening)
	if e.state.HasEmulatedJobs() {
		limit *= 4
	}
	return e.size > limit && !e.state.Flooded() && !e.state.SlurmJobsRun()
}

// letInputsIn gives the clock what the state has for the actors, at the first instant that it can.
func (e *epoch) letInputsIn() {
	next, _ := e.session.Next()
	at := max(e.session.Now()+1, min(e.Pacer.Now(), next))
	e.dirty = false
	inputs := e.apply(state.InstantOpens{At: at, Scale: e.planningScale()}).Inputs
	for _, in := range append(inputs, e.injections.take(at)...) {
		if in.At == at {
			e.stamped = at
		}
		if in.Spawn {
			e.session.Spawn(in.At, in.To, in.Message)
		} else {
			e.session.Input(in.At, in.From, in.To, in.Message)
		}
	}
	if e.stamped < at { // there is no instant to wait for
		e.injections.played()
	}
}

func (e *epoch) observe(step []protocol.Envelope) error {
	err := e.trace.Observe(step)
	if e.watcher != nil {
		err = errors.Join(err, e.watcher.Observe(step))
	}
	if err == nil {
		e.publisher.offer(step)
	}
	// A large submission is many messages, and others may have the lock between them.
	for i := 0; i < len(step) && err == nil; i++ {
		e.size += int64(len(step[i].Body)) + envelopeSize
		err = e.hear(step[i])
	}
	return err
}

// hear takes a copy of the envelope, so that what is decoded does not stay with the step.
func (e *epoch) hear(message protocol.Envelope) error {
	if err := e.load.hear(&message); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	ready, err := e.state.Apply(api.Now(), state.Heard{Step: []protocol.Envelope{message}})
	e.carryOut(ready)
	return err
}
