// Package clock orders every message of a grid. It holds those not yet
// delivered, and plays them step by step on a Stage. It does not know where
// actors run, and it never decodes a message.
package clock

import (
	"context"
	"fmt"
	"strings"

	"github.com/gridstage/gridstage/protocol"
)

// Config holds what a clock works with.
type Config struct {
	Stage Stage
	// Ports runs the actors that stand for the world outside, if there are any.
	// Open says which they are.
	Ports Stage
	// Observe sees the messages of each step before they are delivered, those
	// that are dropped included. It may Seal and Open them, but not keep the slice.
	Observe func(step []protocol.Envelope) error
	// Latency, if set, delays the messages between two actors. It must be zero from an
	// actor to itself, and between partners: see actors.Promise.
	Latency func(from, to protocol.Address) protocol.Duration
	// MaxSteps bounds the steps of one instant.
	MaxSteps int
}

// Clock is the logical time of one grid. It is not for concurrent use.
type Clock struct {
	config Config
	agenda Agenda
	seq    map[protocol.Address]uint64
	living map[protocol.Address]place

	// These buffers are kept so that a step allocates nothing.
	onStage, atPorts []protocol.Envelope
	round            Round
	effects          Effects
}

type place uint8

const (
	nowhere place = iota
	onStage
	atPort
)

// New returns a clock at time 0 with no actors.
func New(config Config) *Clock {
	return &Clock{
		config: config, agenda: Agenda{latency: config.Latency},
		seq: map[protocol.Address]uint64{}, living: map[protocol.Address]place{},
	}
}

// Now returns the instant that is being played, or was played last.
func (c *Clock) Now() protocol.Time { return c.agenda.now }

// Alive reports whether an actor has been spawned and has not stopped.
func (c *Clock) Alive(a protocol.Address) bool { return c.living[a] != nowhere }

// Open sends the messages for an address to Config.Ports from now on.
func (c *Clock) Open(port protocol.Address) { c.living[port] = atPort }

// Spawn creates an actor that has no parent, at an instant not yet begun.
func (c *Clock) Spawn(at protocol.Time, a protocol.Address, config protocol.Message) {
	e := c.envelope(at, protocol.Operator, a, config)
	e.Spawn = true
	c.Inject(&e)
}

// Input lets in a message from outside, at an instant not yet begun.
func (c *Clock) Input(at protocol.Time, from, to protocol.Address, msg protocol.Message) {
	e := c.envelope(at, from, to, msg)
	c.Inject(&e)
}

// Inject queues a message at exactly its time and step, which must not have
// been played. A replay lets in recorded inputs this way.
func (c *Clock) Inject(e *protocol.Envelope) { c.agenda.later.push(e, 0) }

func (c *Clock) envelope(at protocol.Time, from, to protocol.Address, msg protocol.Message) protocol.Envelope {
	c.seq[from]++
	return protocol.Envelope{Time: at, From: from, Seq: c.seq[from], To: to, Kind: msg.Kind(), Message: msg}
}

// Next returns the time and number of the next step. The time is Never if
// nothing can happen any more.
func (c *Clock) Next() (protocol.Time, int) { return c.agenda.Next() }

// Overrun reports whether all that is left are messages that fall due after the
// end of virtual time, and so will never be delivered.
func (c *Clock) Overrun() bool {
	next, _ := c.Next()
	return next == protocol.Never && c.agenda.later.peek() != nil
}

// Instant plays all the steps of the next instant, if there is one.
func (c *Clock) Instant(ctx context.Context) error {
	instant, _ := c.Next()
	for t := instant; t == instant && t != protocol.Never; t, _ = c.Next() {
		if err := c.Step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Step plays the next step, which must exist.
func (c *Clock) Step(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	step := c.agenda.Take()
	if c.config.MaxSteps > 0 && step[0].Step >= c.config.MaxSteps {
		return c.endless(step)
	}
	if err := c.config.Observe(step); err != nil {
		return err
	}
	stage, ports, err := c.route(step)
	if err != nil {
		return err
	}
	if err := c.play(ctx, stage, ports); err != nil {
		return err
	}
	clear(c.onStage) // or a large step would stay in memory
	c.onStage = c.onStage[:0]
	if c.effects.Failure != nil {
		return c.effects.Failure
	}
	c.apply(&c.effects)
	return nil
}

// route divides the messages between the stage and the ports, and drops a message
// whose actor does not exist.
func (c *Clock) route(step []protocol.Envelope) (stage, ports []protocol.Envelope, err error) {
	// Most steps are all for the stage, and need no copy.
	n := 0
	for n < len(step) && !step[n].Spawn && c.placeOf(step[n].To) == onStage {
		n++
	}
	if n == len(step) {
		return step, nil, nil
	}
	stage, ports = c.onStage[:0], c.atPorts[:0]
	stage = append(stage, step[:n]...)
	for i := n; i < len(step); i++ {
		e := &step[i]
		if e.Spawn {
			if c.Alive(e.To) {
				return nil, nil, fmt.Errorf("%s spawned %s at %v, which already exists", e.From, e.To, e.Time)
			}
			c.living[e.To] = onStage
		}
		switch c.placeOf(e.To) {
		case onStage:
			stage = append(stage, *e)
		case atPort:
			ports = append(ports, *e)
		case nowhere:
		}
	}
	c.onStage, c.atPorts = stage, ports
	return stage, ports, nil
}

func (c *Clock) placeOf(a protocol.Address) place {
	if a == protocol.Record { // which gets a third of all messages
		return nowhere
	}
	return c.living[a]
}

func (c *Clock) play(ctx context.Context, stage, ports []protocol.Envelope) error {
	c.effects.Reset()
	rest := &c.agenda
	if len(ports) > 0 {
		c.round, rest = Round{Envelopes: ports}, nil
		if err := c.config.Ports.Play(ctx, &c.round, &c.effects); err != nil {
			return err
		}
	}
	if len(stage) == 0 {
		return nil
	}
	c.round = Round{Envelopes: stage, Rest: rest}
	return c.config.Stage.Play(ctx, &c.round, &c.effects)
}

func (c *Clock) apply(effects *Effects) {
	for i := range effects.Sends {
		c.agenda.Post(&effects.Sends[i])
	}
	for _, w := range effects.Withdrawn {
		c.agenda.Withdraw(w)
	}
	c.agenda.Settle(effects.Settling)
	for _, a := range effects.Stopped {
		delete(c.living, a)
	}
}

func (c *Clock) endless(step []protocol.Envelope) error {
	var busy []string
	for _, e := range step[:min(len(step), 5)] {
		busy = append(busy, fmt.Sprintf("%s sends %q to %s", e.From, e.Kind, e.To))
	}
	return fmt.Errorf("the instant %v has not settled after %d steps: %s; if that is no loop, raise control.max_steps",
		step[0].Time, step[0].Step, strings.Join(busy, ", "))
}
