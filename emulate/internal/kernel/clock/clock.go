// Package clock orders every message of a grid. It holds those not yet
// delivered, and plays them step by step on a Stage. It does not know where
// actors run, and it never decodes a message.
package clock

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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
	// Latency, if set, delays the messages between two actors.
	Latency func(from, to protocol.Address) protocol.Duration
	// MaxSteps bounds the steps of one instant.
	MaxSteps int
}

// Clock is the logical time of one grid. It is not for concurrent use.
type Clock struct {
	config Config
	now    protocol.Time
	step   int // the next one to play at this instant
	seq    map[protocol.Address]uint64

	later    queue
	next     []protocol.Envelope // due in the next step
	settling []Settling
	living   map[protocol.Address]place

	// These buffers are kept so that a step allocates nothing.
	current               []protocol.Envelope
	stageRound, portRound Round
	effects               Effects
}

type place uint8

const (
	nowhere place = iota
	onStage
	atPort
)

// New returns a clock at time 0 with no actors.
func New(config Config) *Clock {
	c := &Clock{config: config, seq: map[protocol.Address]uint64{}, living: map[protocol.Address]place{}}
	c.stageRound.Ahead = c.ahead
	return c
}

// Now returns the instant that is being played, or was played last.
func (c *Clock) Now() protocol.Time { return c.now }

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
func (c *Clock) Inject(e *protocol.Envelope) { c.later.push(e, 0) }

func (c *Clock) envelope(at protocol.Time, from, to protocol.Address, msg protocol.Message) protocol.Envelope {
	c.seq[from]++
	return protocol.Envelope{Time: at, From: from, Seq: c.seq[from], To: to, Kind: msg.Kind(), Message: msg}
}

// Next returns the time and number of the next step. The time is Never if
// nothing can happen any more.
func (c *Clock) Next() (protocol.Time, int) {
	if len(c.next) > 0 || len(c.settling) > 0 {
		return c.now, c.step
	}
	if first := c.later.peek(); first != nil {
		return first.Time, first.Step
	}
	return protocol.Never, 0
}

// Overrun reports whether all that is left are messages that fall due after the
// end of virtual time, and so will never be delivered.
func (c *Clock) Overrun() bool {
	next, _ := c.Next()
	return next == protocol.Never && c.later.peek() != nil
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

// Step plays the next step, which must exist. If that goes to an actor that is
// alone, it may play the actor's wake-up too.
func (c *Clock) Step(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	c.now, c.step = c.Next()
	step := c.gather()
	if c.config.MaxSteps > 0 && c.step >= c.config.MaxSteps {
		return c.endless(step)
	}
	if err := c.config.Observe(step); err != nil {
		return err
	}
	if err := c.route(step); err != nil {
		return err
	}
	if err := c.play(ctx); err != nil {
		return err
	}
	c.step++
	if c.effects.Woken {
		c.settling = append(c.settling[:0], Settling{Actor: c.stageRound.Envelopes[0].To})
		if err := c.config.Observe(c.gather()); err != nil {
			return err
		}
		c.step++
	}
	if c.effects.Failure != nil {
		return c.effects.Failure
	}
	c.apply(&c.effects)
	return nil
}

// gather returns the messages of this step in order. When there is no ordinary
// one, they are the wake-ups of the lowest level.
func (c *Clock) gather() []protocol.Envelope {
	step := c.next
	c.next = c.current[:0]
	for e := c.later.peek(); e != nil && e.Time == c.now && e.Step == c.step; e = c.later.peek() {
		step = append(step, *e)
		c.later.pop()
	}
	if len(step) == 0 {
		step = c.wake(step)
	}
	if !slices.IsSortedFunc(step, compare) {
		slices.SortStableFunc(step, compare)
	}
	c.current = step
	return step
}

func compare(a, b protocol.Envelope) int { return a.Compare(&b) }

func (c *Clock) wake(step []protocol.Envelope) []protocol.Envelope {
	slices.SortFunc(c.settling, func(a, b Settling) int {
		return cmp.Or(cmp.Compare(a.Level, b.Level), cmp.Compare(a.Actor, b.Actor))
	})
	c.settling = slices.Compact(c.settling)
	for _, s := range c.settling {
		if s.Level != c.settling[0].Level {
			break
		}
		e := c.envelope(c.now, protocol.Clock, s.Actor, &protocol.Settled{})
		e.Step = c.step
		step = append(step, e)
	}
	c.settling = slices.Delete(c.settling, 0, len(step))
	return step
}

// route divides the messages between the stage and the ports, and drops a message
// whose actor does not exist.
func (c *Clock) route(step []protocol.Envelope) error {
	stage, ports := c.stageRound.Envelopes[:0], c.portRound.Envelopes[:0]
	for i := range step {
		e := &step[i]
		if e.Spawn {
			if c.Alive(e.To) {
				return fmt.Errorf("%s spawned %s at %v, which already exists", e.From, e.To, c.now)
			}
			c.living[e.To] = onStage
		}
		switch c.living[e.To] {
		case onStage:
			stage = append(stage, *e)
		case atPort:
			ports = append(ports, *e)
		case nowhere:
		}
	}
	c.stageRound.Envelopes, c.portRound.Envelopes = stage, ports
	c.stageRound.Alone = len(ports) == 0 && c.alone(stage)
	return nil
}

// alone reports whether nothing is left at this instant but these messages to
// one actor, and that actor's single wake-up.
func (c *Clock) alone(step []protocol.Envelope) bool {
	// A wake-up that would pass MaxSteps needs a step of its own to fail in.
	if len(step) == 0 || len(c.settling) > 0 || c.step+1 == c.config.MaxSteps {
		return false
	}
	if e := c.later.peek(); e != nil && e.Time == c.now {
		return false
	}
	for i := range step {
		if step[i].To != step[0].To {
			return false
		}
	}
	return true
}

// ahead implements Round.Ahead.
func (c *Clock) ahead(n int) []protocol.Envelope {
	if !c.stageRound.Alone {
		return nil
	}
	to := c.stageRound.Envelopes[0].To
	ahead := c.later.instants(n, func(e *protocol.Envelope) bool { return e.To == to && e.Step == 0 && !e.Spawn })
	slices.SortStableFunc(ahead, compare)
	return ahead
}

func (c *Clock) play(ctx context.Context) error {
	c.effects.Reset()
	if len(c.portRound.Envelopes) > 0 {
		if err := c.config.Ports.Play(ctx, &c.portRound, &c.effects); err != nil {
			return err
		}
	}
	if len(c.stageRound.Envelopes) > 0 {
		return c.config.Stage.Play(ctx, &c.stageRound, &c.effects)
	}
	return nil
}

func (c *Clock) apply(effects *Effects) {
	for i := range effects.Sends {
		e := &effects.Sends[i]
		var latency protocol.Duration
		if c.config.Latency != nil && !e.Spawn {
			latency = c.config.Latency(e.From, e.To)
		}
		if e.Time > c.now || latency > 0 {
			c.later.push(e, latency)
		} else {
			e.Step = c.step
			c.next = append(c.next, *e)
		}
	}
	for _, w := range effects.Withdrawn {
		c.later.withdraw(w)
	}
	c.settling = append(c.settling, effects.Settling...)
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
		c.now, c.step, strings.Join(busy, ", "))
}
