// Package policy defines what a scheduling policy is given and what it returns.
// A policy knows nothing of messages. It reads a view and returns a plan, which
// the actor that owns it checks and carries out. A plan that cannot be carried out
// fails the run.
//
// The rules for actors hold for policies too: no I/O, no wall clock, no decision
// by map order. A policy may keep state, but shares none with another, so its
// constructor makes a new one at each call.
//
// Later releases may add fields to the structs here, so write their literals with
// keys. They add no methods to the interfaces.
package policy

import "math/rand/v2"

// Options are what a policy is created with.
type Options struct {
	// Rand is seeded by the scenario and by the actor that owns the policy. It is
	// the only source of chance that keeps a run reproducible.
	Rand *rand.Rand
}
