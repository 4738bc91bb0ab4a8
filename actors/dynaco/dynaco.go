// Package dynaco defines the four parts by which a malleable application adapts
// to its nodes: observe, decide, plan and execute. Each job's runner hosts one of
// each, and any can be replaced:
//
//	actors.Provide[dynaco.NewDecider](r, "cautious", newCautious)
//
// The built-in parts are provided under the name Builtin, so a new part can wrap
// one. The rules for actors hold for parts too: no I/O, no wall clock, no decision
// by map order.
//
// Adaptation has two stages, and each is one pass through the parts. An Offer makes
// the job claim nodes; having Obtained them makes the application use them. A
// Shrink goes the other way within one plan.
//
// A list of sizes has a number for each component of the job. No part may change
// a list that it is given.
//
// Later releases may add fields to the structs here, and kinds of events, which a
// decider that does not know them answers with the zero Strategy. They add no
// methods to the four parts.
package dynaco

import (
	"math/rand/v2"

	"github.com/gridstage/gridstage/protocol"
)

// Builtin is the name of the built-in part of each kind.
const Builtin = "builtin"

// Options are what a part is created with.
type Options struct {
	// Job has its Request.Malleable set. No part may change it.
	Job *protocol.Job
	// Rand is seeded by the scenario and by the runner. It is the only source of
	// chance that keeps a run reproducible.
	Rand *rand.Rand
}

// The constructors of the parts, to be registered with actors.Provide. Each is
// called once for each runner, and a job that is queued again gets a new runner.
type (
	// NewObserver creates an Observer.
	NewObserver func(Options) Observer
	// NewDecider creates a Decider.
	NewDecider func(Options) Decider
	// NewPlanner creates a Planner.
	NewPlanner func(Options) Planner
	// NewExecutor creates an Executor.
	NewExecutor func(Options) Executor
)

// Observer turns what happens to a job into the events that are decided on.
type Observer interface {
	// Observe returns the event to decide on, if any.
	Observe(Event, *State) (Event, bool)
	// Next returns how long after the start it wants its next Tick, if it does.
	// After a Tick it must name a later time than it did for that one, or have
	// made other progress.
	Next() (protocol.Duration, bool)
}

// Decider chooses the sizes that an application should have.
type Decider interface {
	Decide(Event, *State) Strategy
}

// Planner lists the actions that lead to a strategy.
type Planner interface {
	Plan(Strategy, *State) []Action
}

// Executor carries out actions. It gets each when the one before has taken effect.
type Executor interface {
	// Execute fails the run if it returns an error.
	Execute(Action, Controls) error
}

// EventKind says what has happened.
type EventKind string

// The kinds of events. For the first five, Sizes are the most that the application
// can use.
const (
	// Offer is KOALA's grow message, or the sizes that it launches the job with.
	// What is not claimed is handed back.
	Offer EventKind = "offer"
	// Grant is an Offer that the job has asked for.
	Grant EventKind = "grant"
	// Obtained follows a Claim, which the sites may have refused.
	Obtained EventKind = "obtained"
	// Shrink is KOALA's shrink message. If the job has not complied by the
	// deadline, the runner takes the nodes, and a Failure follows.
	Shrink EventKind = "shrink"
	// Failure has stopped the application. Unless the plan redistributes it, the
	// job is queued again.
	Failure EventKind = "failure"
	// Denied says that KOALA has refused what the job asked for.
	Denied EventKind = "denied"
	// Tick is the time that the observer has asked for.
	Tick EventKind = "tick"
	// Want is the application's own wish for Nodes.
	Want EventKind = "want"
)

// Event is a reason to adapt.
type Event struct {
	Kind  EventKind
	Sizes []int
	Nodes int
	// Why completes the sentence "It was resized because ...".
	Why string
}

// State is a job at the time of an event.
type State struct {
	Now protocol.Time
	// Sites holds the site of each component.
	Sites []string
	// Min and Max are the components' bounds. A failure can leave one below its Min,
	// or with no nodes, and then it is gone.
	Min, Max []int
	// Using is what the application computes on, and Min before it has started.
	// Held is what the job has claimed, and Offered what it may claim besides.
	Using, Held, Offered []int
	// Halted says that the application has lost nodes, and does not compute.
	Halted bool
	// Remaining predicts how long the rest of the work would take.
	Remaining func(sizes []int) protocol.Duration
}

// Strategy is what a decider wants.
type Strategy struct {
	// Sizes is nil for no change.
	Sizes []int
	// Why completes the sentence "It did not take all that it could because ...".
	Why string
}

// ActionKind names an action. A planner and an executor may agree on their own.
type ActionKind string

// The actions that the built-in executor knows: each calls that method of Controls.
const (
	Ask          ActionKind = "ask"
	Claim        ActionKind = "claim"
	Agree        ActionKind = "agree"
	Redistribute ActionKind = "redistribute"
	Release      ActionKind = "release"
)

// Action is one step of a plan.
type Action struct {
	Kind  ActionKind
	Sizes []int
}

// Controls are what a runner lets an executor do. Gridstage implements it, and may
// add methods. An error means sizes that the job cannot have.
type Controls interface {
	// Ask requests these sizes of KOALA. A Grant or Denied follows.
	Ask(sizes []int) error
	// Claim claims what these sizes need of the offer, and hands back the rest.
	// Obtained follows the plan.
	Claim(sizes []int) error
	// Agree lets the application's processes run to the next adaptation point that
	// none of them has passed.
	Agree()
	// Redistribute moves the application to these sizes of the nodes held. It goes
	// on from its last adaptation point, so without Agree work is lost.
	Redistribute(sizes []int) error
	// Release gives back the nodes that the application does not use.
	Release()
}
