// Package replay runs the actors of a trace again, and checks what they send
// against the record. Whatever came from the world outside is taken from the
// trace, so a replay opens no bus, port or workload, and starts no process.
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

// Options say how to replay. With the zero Options all actors run at full speed,
// and no files are written.
type Options struct {
	// Actor, if set, is the only one that runs. All that it gets is then taken
	// from the record, its wake-ups included, and there are no results.
	Actor protocol.Address
	// Out is a folder that results.Prepare has made ready.
	Out   string
	Pacer *clock.Pacer
	// Observers see every step that agrees with the record.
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
	past      past

	played []protocol.Envelope // in the last step
	ended  bool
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
	p.record = newRecord(r.Reader, o.Actor)
	p.host = host.New(host.Config{Registry: s.Registry, Seed: s.Seed, Log: o.Log})
	p.stage = &stage{host: p.host, only: o.Actor, living: map[protocol.Address]bool{}}
	p.clock = session.Recorded(session.Config{Plan: compile.Scenario(s, compile.Options{}), Stage: p.stage, Observe: p.observe})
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
	if err := p.record.load(p.inject); err != nil {
		return nil, err
	}
	at, step := p.clock.Next()
	due := min(at, p.record.time())
	if p.ended = p.record.endsBefore(at, step); p.ended || due > until {
		return nil, nil
	}
	if at == protocol.Never {
		return nil, p.difference(&p.record.step[0], nil)
	}
	if due > p.clock.Now() && !p.options.Pacer.Wait(ctx, due, nil) {
		return nil, context.Cause(ctx)
	}
	if err := p.clock.Step(ctx); err != nil {
		return nil, err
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

// inject lets in a recorded message, unless an actor here has to send it.
func (p *Player) inject(e *protocol.Envelope) {
	if only := p.options.Actor; e.From.Outside() || only != "" && e.From != only {
		p.clock.Inject(e)
	}
}

func (p *Player) observe(step []protocol.Envelope) error {
	recorded := p.record.step
	if p.record.mayLackRest(&step[0]) {
		step = step[:min(len(step), len(recorded))]
	}
	for i := range max(len(step), len(recorded)) {
		was, is := item(recorded, i), item(step, i)
		if is != nil {
			if err := is.Seal(); err != nil {
				return err
			}
		}
		if !same(was, is) {
			return p.difference(was, is)
		}
		p.past.add(was)
	}
	p.played, p.record.step = step, recorded[:0]
	if p.outputs != nil {
		if err := p.outputs.observe(step); err != nil {
			return err
		}
	}
	for _, o := range p.options.Observers {
		if err := o.Observe(step); err != nil {
			return err
		}
	}
	return nil
}

func item(step []protocol.Envelope, i int) *protocol.Envelope {
	if i < len(step) {
		return &step[i]
	}
	return nil
}

func (p *Player) difference(was, is *protocol.Envelope) error {
	return p.past.difference([2]string{"recorded", "replayed"}, was, is)
}

// Result is what a replay gives, beside its files.
type Result struct {
	// Result is nil for one actor.
	*engine.Result
	// Messages counts those that agreed with the record.
	Messages int64
	// Note says why the record ends before its run did, if the replay got there.
	Note string
}

// Close ends a replay that stopped for cause, which may be nil. It writes the
// files, and returns cause with any error of its own.
func (p *Player) Close(cause error) (*Result, error) {
	p.record.stop()
	r, footer := &Result{Messages: p.past.count}, p.recording.Footer
	// The copy of the trace must not look whole if the replay was not.
	unfinished := cause
	switch {
	case cause != nil:
	case !p.ended:
		unfinished = errors.New("the replay was stopped")
	case footer == nil:
		r.Note, unfinished = p.recording.Cut(), errors.New("its trace was cut short")
	case footer.Error != "":
		r.Note, unfinished = "the recorded run did not come to its end: "+footer.Error, errors.New(footer.Error)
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
