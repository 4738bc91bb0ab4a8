// Package replay runs the actors of a trace again, and checks what they send
// against the record. Whatever came from the world outside is taken from the
// trace, so a replay opens no bus, port or workload, and starts no process.
//
// A trace of today's revision is checked byte for byte (exact.go), and one of another
// revision job by job (rerun.go). Resuming and forking a run are real runs whose past
// is checked in those two ways.
package replay

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/kernel/host"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/run/session"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// Recording is an open trace with its scenario.
type Recording struct {
	*trace.Reader
	Scenario *scenario.Scenario
}

// Open opens a trace. The registry must have the actors and policies that it names.
func Open(path string, registry *actors.Registry) (*Recording, error) {
	reader, err := trace.Open(path)
	if err != nil {
		return nil, err
	}
	s, err := load.Restore(reader.Header.Name, reader.Header.Scenario, nil, registry)
	if err != nil {
		reader.Close()
		return nil, badinput.Errorf(reader.Path(), 0, "this program cannot run the recorded scenario (%v); use the one that wrote the trace, of release %s",
			err, reader.Header.Release)
	}
	return &Recording{reader, s}, nil
}

// Exact reports whether today's actors speak as the recorded ones did, so that a
// replay can check every byte.
func (r *Recording) Exact() bool { return r.Header.Revision == trace.Revision }

// decode returns a recorded message, whatever its kind.
func (r *Recording) decode(e *protocol.Envelope) (protocol.Message, error) {
	msg := r.Scenario.Registry.NewMessage(e.Kind)
	if msg == nil {
		return nil, badinput.Errorf(r.Path(), 0, "this program does not know the message %q that %s got at %v", e.Kind, e.To, e.Time)
	}
	if err := protocol.Decode(e.Body, msg); err != nil {
		return nil, badinput.Errorf(r.Path(), 0, "the message %q that %s got at %v is damaged: %v", e.Kind, e.To, e.Time, err)
	}
	return msg, nil
}

// Options say how to replay. With the zero Options all actors run at full speed,
// and no files are written.
type Options struct {
	// Actor, if set, is the only one that is looked at, and there are no results. In
	// an exact replay no other runs: all that it gets is taken from the record, its
	// wake-ups included.
	Actor protocol.Address
	// Out is a folder that results.Prepare has made ready.
	Out   string
	Pacer *clock.Pacer
	// Observers see every step that today's actors play, unless it fails the check.
	Observers []engine.Observer
	Log       *zap.Logger
}

// Player is a replay under way. It is not for concurrent use.
type Player struct {
	options   Options
	recording *Recording
	record    *record
	host      *host.Host
	stage     *stage
	clock     *clock.Clock
	outputs   *outputs // nil for one actor
	check     check

	played []protocol.Envelope // in the last step
	ended  bool
}

// A check is one way to hold today's actors to a record.
type check interface {
	// advance lets in what the next step needs from the record, and returns the time
	// of that step. It returns Never if there is none until the given time.
	advance(until protocol.Time) (protocol.Time, error)
	// observe checks a step before it is delivered, and returns the part that counts.
	observe(step []protocol.Envelope) ([]protocol.Envelope, error)
	// failed is told of the clock's error, and returns that of the replay.
	failed(err error) error
	// conclude says in r what was checked. It returns the cause if that leaves the
	// results partial, and any difference that has not ended the replay.
	conclude(r *Result, cause error) (unfinished, verdict error)
}

// Start returns a player that is before the first step. Close it.
func (r *Recording) Start(o Options) (*Player, error) {
	s := r.Scenario
	o.Pacer = cmp.Or(o.Pacer, clock.NewPacer(math.Inf(1)))
	p := &Player{options: o, recording: r}
	var err error
	if o.Actor == "" {
		p.outputs, err = openOutputs(r, o.Out)
	} else {
		err = r.checkActor(o.Actor)
	}
	if err != nil {
		return nil, err
	}
	p.host = host.New(host.Config{Registry: s.Registry, Seed: s.Seed, Log: o.Log})
	p.stage = &stage{host: p.host, living: map[protocol.Address]bool{}}
	config := session.Config{Plan: compile.Scenario(s, compile.Options{}), Stage: p.stage, Observe: p.observe}
	if r.Exact() {
		p.record, p.stage.only = newRecord(r.Reader, o.Actor), o.Actor
		p.check = &exact{Player: p}
	} else {
		p.record = newRecord(r.Reader, "")
		rerun := newRerun(p)
		p.check, config.Ports = rerun, rerun.replies.ports()
	}
	p.clock = session.Recorded(config)
	o.Pacer.Restart(0)
	return p, nil
}

func (r *Recording) checkActor(a protocol.Address) error {
	var known []string
	for e, err := range r.Messages(0) {
		if err != nil || e.Spawn && e.To == a {
			return err
		}
		if e.Spawn {
			known = append(known, string(e.To))
		}
	}
	slices.Sort(known)
	return badinput.Errorf("--actor", 0, "%s", badinput.Unknown("actor", string(a), slices.Compact(known)))
}

// Run plays all the steps up to a time, which may be Never. The error is a
// *Difference if a message is not as recorded, and a *clock.Failure if an actor fails.
func (p *Player) Run(ctx context.Context, until protocol.Time) error {
	for {
		if step, err := p.Step(ctx, until); step == nil || err != nil {
			return err
		}
	}
}

// Step plays the next step and returns its messages, which hold until the next
// call. It returns none if the record has ended, or that step is after until.
func (p *Player) Step(ctx context.Context, until protocol.Time) ([]protocol.Envelope, error) {
	due, err := p.check.advance(until)
	if due == protocol.Never || err != nil {
		return nil, err
	}
	if due > p.clock.Now() && !p.options.Pacer.Wait(ctx, due, nil) {
		return nil, context.Cause(ctx)
	}
	if err := p.clock.Step(ctx); err != nil {
		return nil, p.check.failed(err)
	}
	return p.played, nil
}

// End returns the time of the record's last message, once the replay has got
// there. Until then it returns Never.
func (p *Player) End() protocol.Time {
	if !p.ended {
		return protocol.Never
	}
	return p.record.last.time
}

func (p *Player) observe(step []protocol.Envelope) (err error) {
	for i := range step {
		if err := step[i].Seal(); err != nil {
			return err
		}
	}
	if p.played, err = p.check.observe(step); err != nil {
		return err
	}
	for _, o := range p.options.Observers {
		if err := o.Observe(p.played); err != nil {
			return err
		}
	}
	return nil
}

// Result is what a replay gives, beside its files.
type Result struct {
	// Result is nil for one actor.
	*engine.Result
	// Messages counts those that agreed with the record in an exact replay. In any
	// other, Jobs counts those that agreed up to their end.
	Messages int64
	Jobs     int
	// Unchecked has a sentence for each part of the record that was not compared.
	Unchecked []string
	// Note says why the record ends before its run did, if the replay got there.
	Note string
}

// Close ends a replay that stopped for cause, which may be nil. It writes the
// files, and returns cause with any error of its own. That is a *Mismatch if a job
// of another revision's trace has fared otherwise than recorded.
func (p *Player) Close(cause error) (*Result, error) {
	p.record.stop()
	r, footer := new(Result), p.recording.Footer
	// The copy of the trace must not look whole if the replay was not.
	unfinished, verdict := p.check.conclude(r, cause)
	if verdict != nil {
		cause = errors.Join(cause, verdict)
	}
	switch {
	case unfinished != nil:
	case !p.ended:
		unfinished = errors.New("the replay was stopped")
	case footer == nil:
		r.Note, unfinished = p.recording.Cut(), p.recording.whyUnfinished()
	case footer.Error != "":
		r.Note, unfinished = "the recorded run did not come to its end: "+footer.Error, p.recording.whyUnfinished()
	}
	if p.outputs == nil {
		return r, cause
	}
	var err error
	r.Result, err = p.outputs.close(unfinished, p.options.Pacer.Pace().MaxLag)
	if errors.Is(cause, err) {
		return r, cause
	}
	return r, errors.Join(cause, err)
}
