package policy_test

import (
	"fmt"
	"math/rand/v2"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/actors/policy"
)

// twoChoices draws two sites, and takes the one that would finish the task first.
type twoChoices struct{ rand *rand.Rand }

func (p twoChoices) Choose(view *policy.MetaView) policy.MetaPlan {
	offers := view.Offers
	best, other := p.rand.IntN(len(offers)), p.rand.IntN(len(offers))
	if offers[other].Completion < offers[best].Completion {
		best = other
	}
	return policy.MetaPlan{Offer: best, Why: "it was the better of two that were drawn"}
}

// A program hands such a registry to emulate.Main. Its scenarios can then say
// meta: {policy: two-choices}.
func ExampleMeta() {
	registry := builtin.Registry()
	actors.Provide[policy.NewMeta](registry, "two-choices", func(o policy.Options) policy.Meta { return twoChoices{o.Rand} })
	fmt.Println(actors.Names[policy.NewMeta](registry))
	// Output: [least-loaded mct random round-robin two-choices]
}
