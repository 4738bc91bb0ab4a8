package clock

import (
	"context"
	"fmt"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// A Stage is where actors run: this process, or others.
type Stage interface {
	// Play delivers a round and appends what the actors did to effects. The
	// order in which it appends for different actors does not matter.
	Play(ctx context.Context, round *Round, effects *Effects) error
}

// Round holds the messages of one step.
type Round struct {
	Envelopes []protocol.Envelope
	// Rest is all else that is to come, but for what these messages cause and for
	// inputs that the clock has not been given yet. A stage may read it to play ahead.
	// It is nil if ports have a part in this step.
	Rest *Agenda
}

// Effects is what actors did in a round.
type Effects struct {
	// Sends have their due time. The clock gives them their step.
	Sends     []protocol.Envelope `msgpack:"sends"`
	Withdrawn []Withdrawal        `msgpack:"withdrawn"`
	Settling  []Settling          `msgpack:"settling"`
	Stopped   []protocol.Address  `msgpack:"stopped"`
	Failure   *Failure            `msgpack:"failure"`
}

// Reset empties e and keeps its memory.
func (e *Effects) Reset() {
	clear(e.Sends)
	e.Sends, e.Withdrawn, e.Settling, e.Stopped, e.Failure = e.Sends[:0], e.Withdrawn[:0], e.Settling[:0], e.Stopped[:0], nil
}

// Merge appends other to e.
func (e *Effects) Merge(other *Effects) {
	e.Sends = append(e.Sends, other.Sends...)
	e.Withdrawn = append(e.Withdrawn, other.Withdrawn...)
	e.Settling = append(e.Settling, other.Settling...)
	e.Stopped = append(e.Stopped, other.Stopped...)
	if e.Failure == nil {
		e.Failure = other.Failure
	}
}

// Withdrawal takes back a post-dated message.
type Withdrawal struct {
	From protocol.Address `msgpack:"from"`
	At   protocol.Time    `msgpack:"at"`
	Seq  uint64           `msgpack:"seq"`
}

// Settling is a request to be woken.
type Settling struct {
	Actor protocol.Address `msgpack:"actor"`
	Level actors.Level     `msgpack:"level"`
}

// Failure is an actor's error or panic at one message.
type Failure struct {
	Actor protocol.Address `msgpack:"actor"`
	Time  protocol.Time    `msgpack:"time"`
	From  protocol.Address `msgpack:"from"`
	Kind  string           `msgpack:"kind"`
	Cause string           `msgpack:"cause"`
}

func (f *Failure) Error() string {
	return fmt.Sprintf("actor %s failed at %v on message %q from %s: %s", f.Actor, f.Time, f.Kind, f.From, f.Cause)
}
