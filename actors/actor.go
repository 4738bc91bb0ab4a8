// Package actors defines what an actor is, and what it may do.
//
// An actor is a pure state machine. It has no goroutine, wall clock, file or
// socket, never lets map order decide anything, and shares no mutable memory
// with another actor. That is why a scenario gives one trace wherever its actors
// run, and why an actor can be rebuilt from its past messages.
package actors

import (
	"math/rand/v2"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/protocol"
)

// Actor reacts to messages.
type Actor interface {
	// Receive handles one message, which it must not change. An error fails
	// the run.
	Receive(ctx Context, from protocol.Address, msg protocol.Message) error
}

// Inspector is an Actor that can show its state to someone who debugs a replay.
type Inspector interface {
	// Inspect returns a value that encoding/json can print.
	Inspect() any
}

// Context is an actor's only way to reach the grid. Gridstage implements it,
// and may add methods.
type Context interface {
	// Self returns the actor's address.
	Self() protocol.Address
	// Now returns the virtual time.
	Now() protocol.Time
	// Send delivers msg at this instant, in the next step.
	Send(to protocol.Address, msg protocol.Message)
	// SendAt delivers msg at step 0 of a later instant, or like Send if at is
	// not in the future. A timer is such a message to oneself.
	SendAt(at protocol.Time, to protocol.Address, msg protocol.Message) Ticket
	// Withdraw takes back a post-dated message whose time has not come. It does
	// nothing for any other ticket, the zero Ticket included.
	Withdraw(Ticket)
	// Settle asks for a protocol.Settled message when no ordinary message is
	// left at this instant and no lower level waits. Asking again before then
	// changes nothing.
	Settle(Level)
	// Spawn creates a child from config in the next step.
	Spawn(name string, config protocol.Message) protocol.Address
	// Stop ends the actor. What it has sent is still delivered.
	Stop()
	// Rand returns a generator that is seeded by the scenario and by Self.
	Rand() *rand.Rand
	// Log returns a logger that is silent while the actor is being rebuilt.
	Log() *zap.Logger
}

// Ticket identifies a message that was sent, so that it can be withdrawn.
type Ticket struct {
	At  protocol.Time
	Seq uint64
}

// Level orders the actors that wait for an instant to settle, lowest first.
type Level int

// The levels of the built-in actors.
const (
	BatchLevel Level = 1
	GridLevel  Level = 2
)
