package ahead

import (
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/kernel/host"
	"github.com/gridstage/gridstage/protocol"
)

// A Window is what a place is to play.
type Window struct {
	// Resume asks for more of the last window, and leaves all other fields empty.
	Resume bool `msgpack:"resume"`
	// Absorbed are messages of earlier steps, which are delivered first.
	Absorbed []protocol.Envelope `msgpack:"absorbed"`
	// Step is the place's part of the step at Now. It is played whatever the horizon.
	Step []protocol.Envelope `msgpack:"step"`
	Now  protocol.Time       `msgpack:"now"`

	// Horizon is the first instant that is not to be played.
	Horizon   protocol.Time       `msgpack:"horizon"`
	PostDated []protocol.Envelope `msgpack:"post_dated"`
	// Settling may name actors of other places too.
	Settling []clock.Settling `msgpack:"settling"`
	// Closed says that the horizon rests on the actors' promises.
	Closed bool `msgpack:"closed"`
	// Latency says that only an actor's own messages and its partner's are sure to come on time.
	Latency bool `msgpack:"latency"`
}

// A Reply is what a place has played of a window.
type Reply struct {
	Steps []Step `msgpack:"steps"`
	// Effects are those of all the steps, in order. A stop or a failure is the last step's.
	clock.Effects
	// Promises are those that have changed by the end of the last step.
	Promises []host.Promised `msgpack:"promises"`
	// More says that the window can be resumed.
	More bool `msgpack:"more"`
	// Breach is set if an actor has broken its promise. Nothing else counts then.
	Breach *clock.Failure `msgpack:"breach"`
}

// Reset empties r and keeps its memory.
func (r *Reply) Reset() {
	r.Effects.Reset()
	r.Steps, r.Promises, r.More, r.Breach = r.Steps[:0], r.Promises[:0], false, nil
}

// A Step has the mark of the messages that were delivered in it, and says how long the
// lists of the reply's effects were afterwards.
type Step struct {
	Mark      uint64 `msgpack:"mark"`
	Sends     int    `msgpack:"sends"`
	Withdrawn int    `msgpack:"withdrawn"`
	Settling  int    `msgpack:"settling"`
}

// EndStep adds a step that has delivered the envelopes, and has had the effects that
// no other step has.
func (r *Reply) EndStep(envelopes []protocol.Envelope) {
	r.Steps = append(r.Steps, Step{mark(envelopes), len(r.Sends), len(r.Withdrawn), len(r.Settling)})
}

// effectsOf sets effects to those of step i. They share the reply's memory.
func (r *Reply) effectsOf(i int, effects *clock.Effects) {
	var from Step
	if i > 0 {
		from = r.Steps[i-1]
	}
	to := &r.Steps[i]
	effects.Sends, effects.Withdrawn = r.Sends[from.Sends:to.Sends], r.Withdrawn[from.Withdrawn:to.Withdrawn]
	effects.Settling, effects.Stopped, effects.Failure = r.Settling[from.Settling:to.Settling], nil, nil
	if i == len(r.Steps)-1 {
		effects.Stopped, effects.Failure = r.Stopped, r.Failure
	}
}

// mark returns a hash, after FNV-1a, of what tells messages apart. It leaves out what
// only the clock can count: the step, and the number of a wake-up.
func mark(envelopes []protocol.Envelope) uint64 {
	const offset, prime = 14695981039346656037, 1099511628211
	hash := uint64(offset)
	for i := range envelopes {
		e := &envelopes[i]
		hash = (hash ^ uint64(e.Time)) * prime
		for _, c := range []byte(e.To) {
			hash = (hash ^ uint64(c)) * prime
		}
		if e.From != protocol.Clock {
			hash = (hash ^ e.Seq<<8) * prime
			for _, c := range []byte(e.From) {
				hash = (hash ^ uint64(c)) * prime
			}
		}
	}
	return hash
}

func failureAt(e *protocol.Envelope, cause string) *clock.Failure {
	return &clock.Failure{Actor: e.To, Time: e.Time, From: e.From, Kind: e.Kind, Cause: cause}
}
