package protocol

import (
	"cmp"
	"fmt"
)

// Message is a pointer to a struct that holds no maps and no interfaces, since
// those have no single encoding. Once it is sent, nobody may change it or
// anything that it points to.
type Message interface {
	// Kind names the message in traces and on the bus.
	Kind() string
}

// Envelope is a message with its place in the order of all messages.
type Envelope struct {
	Time Time `msgpack:"time"`
	// Step counts the exchanges within one instant, from 0.
	Step int     `msgpack:"step"`
	From Address `msgpack:"from"`
	// Seq counts the messages of one sender, from 1.
	Seq  uint64  `msgpack:"seq"`
	To   Address `msgpack:"to"`
	Kind string  `msgpack:"kind"`
	// Spawn marks the first message to an actor, from which it is built.
	Spawn bool `msgpack:"spawn"`

	// Body is the message in msgpack, and Message the same decoded. Either may
	// be missing: Seal and Open supply them. Only Body is encoded, as binary, so
	// that whoever carries it need not parse it.
	Body    []byte  `msgpack:"body"`
	Message Message `msgpack:"-"`
}

// Compare defines the order of delivery: by time, step, sender, and the
// sender's sequence number.
func (e *Envelope) Compare(f *Envelope) int {
	switch {
	case e.Time != f.Time:
		return cmp.Compare(e.Time, f.Time)
	case e.Step != f.Step:
		return cmp.Compare(e.Step, f.Step)
	case e.From != f.From:
		return cmp.Compare(e.From, f.From)
	}
	return cmp.Compare(e.Seq, f.Seq)
}

// Seal encodes e.Message into e.Body, unless that is done already.
func (e *Envelope) Seal() (err error) {
	if e.Body == nil {
		e.Body, err = Encode(e.Message)
	}
	return err
}

// Open returns the message in e, which must be of type *M. It decodes e.Body
// the first time.
func Open[M any, P interface {
	*M
	Message
}](e *Envelope) (P, error) {
	if m, ok := e.Message.(P); ok {
		return m, nil
	}
	m := P(new(M))
	if m.Kind() != e.Kind {
		return nil, fmt.Errorf("message from %s is %q, not %q", e.From, e.Kind, m.Kind())
	}
	if err := Decode(e.Body, m); err != nil {
		return nil, fmt.Errorf("message %q from %s: %w", e.Kind, e.From, err)
	}
	e.Message = m
	return m, nil
}

// Settled wakes an actor that asked to be woken when the instant has settled.
type Settled struct{}

// Retire asks an actor to stop.
type Retire struct{}

// Kind implements Message.
func (*Settled) Kind() string { return "settled" }

// Kind implements Message.
func (*Retire) Kind() string { return "retire" }
