// Package host runs actors in this process. It turns envelopes into calls, and
// what the actors do into effects. It knows neither the bus nor the order of
// messages.
package host

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/protocol"
)

// Config holds what a host needs to build and run actors.
type Config struct {
	Registry *actors.Registry
	Seed     uint64
	// Log may be nil.
	Log *zap.Logger
	// ByReference passes messages only as Go values, and makes no bytes of them. That
	// saves time in a run that needs no trace and no bus. Otherwise the built-in actors
	// pass both, and only a reader in another process decodes.
	ByReference bool
}

// Host is a clock.Stage. It is not for concurrent use.
type Host struct {
	config  Config
	cells   map[protocol.Address]*cell
	quiet   bool
	now     protocol.Time
	effects *clock.Effects
	// changed holds the actors whose promises may be out of date.
	changed []*cell
}

// New returns a host with no actors.
func New(config Config) *Host {
	if config.Log == nil {
		config.Log = zap.NewNop()
	}
	return &Host{config: config, cells: map[protocol.Address]*cell{}}
}

// Attach adds an actor that was built elsewhere. Ports are such actors: they
// stand for the world outside, and need not be pure.
func (h *Host) Attach(a protocol.Address, actor actors.Actor) {
	h.cells[a] = &cell{host: h, self: a, actor: actor}
}

// Actor returns the living actor at an address, or nil.
func (h *Host) Actor(a protocol.Address) actors.Actor {
	if c := h.living(a); c != nil {
		return c.actor
	}
	return nil
}

func (h *Host) living(a protocol.Address) *cell {
	if c := h.cells[a]; c != nil && !c.stopped {
		return c
	}
	return nil
}

// Share lets another host run one of this host's actors too, though never at the same time.
func (h *Host) Share(a protocol.Address, with *Host) { with.cells[a] = h.cells[a] }

// Sibling returns a host with the same configuration, and no actors.
func (h *Host) Sibling() *Host { return New(h.config) }

// SetQuiet silences the actors' logs, as while they are fed their past.
func (h *Host) SetQuiet(quiet bool) { h.quiet = quiet }

// Play implements clock.Stage.
func (h *Host) Play(_ context.Context, round *clock.Round, effects *clock.Effects) error {
	h.Deliver(round.Envelopes, effects)
	return nil
}

// Deliver hands the actors messages, which may be of many steps, and appends what they
// do to effects. It stops at the first actor that fails, and notes that in effects.
func (h *Host) Deliver(envelopes []protocol.Envelope, effects *clock.Effects) {
	h.effects = effects
	for i := 0; i < len(envelopes) && effects.Failure == nil; i++ {
		h.deliver(&envelopes[i])
	}
}

func (h *Host) deliver(e *protocol.Envelope) {
	h.now = e.Time
	if err := h.call(e); err != nil {
		h.effects.Failure = &clock.Failure{Actor: e.To, Time: e.Time, From: e.From, Kind: e.Kind, Cause: err.Error()}
	}
}

func (h *Host) call(e *protocol.Envelope) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n\n%s", cause, debug.Stack())
		}
	}()
	c := h.living(e.To)
	if c == nil && !e.Spawn {
		return nil // it stopped earlier in this round
	}
	msg, err := h.open(e, c != nil && c.foreign)
	if err != nil {
		return err
	}
	if e.Spawn {
		c = &cell{host: h, self: e.To, foreign: !builtIn(msg)}
		h.cells[e.To] = c
		c.actor, err = h.config.Registry.Build(c, msg)
		c.promiser, _ = c.actor.(actors.Promiser)
		h.noteChange(c)
		return err
	}
	c.host = h
	h.noteChange(c)
	if e.From == protocol.Clock {
		c.settling = false
	}
	return c.actor.Receive(c, e.From, msg)
}

// builtIn reports whether a configuration is that of one of our own actors.
func builtIn(config protocol.Message) bool {
	return reflect.TypeOf(config).Elem().PkgPath() == reflect.TypeFor[protocol.Envelope]().PkgPath()
}

// open returns the message in e. A private one is a copy, if e has the bytes for that.
func (h *Host) open(e *protocol.Envelope, private bool) (protocol.Message, error) {
	if e.Message != nil && (!private || e.Body == nil) {
		return e.Message, nil
	}
	msg := h.config.Registry.NewMessage(e.Kind)
	if msg == nil {
		return nil, errors.New("no message of that kind is registered")
	}
	return msg, protocol.Decode(e.Body, msg)
}
