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
	Envelopes []protocol.Envelope `msgpack:"envelopes"`
	// Alone says that they all go to one actor, and that no other waits for the
	// instant to settle. If that actor asks to be woken and sends nothing for
	// this instant, its wake-up is certain to be the next step. The stage may
	// then deliver it at once and save a round.
	Alone bool `msgpack:"alone"`
	// Ahead returns at most n messages that the lone actor gets next, unless what
	// it does or an input changes that: whole instants, with no other message in
	// or between them. It may be nil.
	Ahead func(n int) []protocol.Envelope `msgpack:"-"`
}

// Effects is what actors did in a round.
type Effects struct {
	// Sends have their due time. The clock gives them their step.
	Sends     []protocol.Envelope `msgpack:"sends"`
	Withdrawn []Withdrawal        `msgpack:"withdrawn"`
	Settling  []Settling          `msgpack:"settling"`
	Stopped   []protocol.Address  `msgpack:"stopped"`
	// Woken says that the lone actor has had its wake-up too.
	Woken   bool     `msgpack:"woken"`
	Failure *Failure `msgpack:"failure"`
}

// Reset empties e and keeps its memory.
func (e *Effects) Reset() {
	*e = Effects{Sends: e.Sends[:0], Withdrawn: e.Withdrawn[:0], Settling: e.Settling[:0], Stopped: e.Stopped[:0]}
}

// Merge appends other to e.
func (e *Effects) Merge(other *Effects) {
	e.Sends = append(e.Sends, other.Sends...)
	e.Withdrawn = append(e.Withdrawn, other.Withdrawn...)
	e.Settling = append(e.Settling, other.Settling...)
	e.Stopped = append(e.Stopped, other.Stopped...)
	e.Woken = e.Woken || other.Woken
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
