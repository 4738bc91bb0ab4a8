package dynaco_test

import (
	"fmt"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/actors/dynaco"
	"github.com/gridstage/gridstage/protocol"
)

// cautious does as another decider, but grows only if that saves more time than
// the resize costs.
type cautious struct {
	dynaco.Decider
	cost protocol.Duration
}

func (c cautious) Decide(e dynaco.Event, s *dynaco.State) dynaco.Strategy {
	strategy := c.Decider.Decide(e, s)
	if e.Kind == dynaco.Offer && strategy.Sizes != nil && s.Remaining(s.Using)-s.Remaining(strategy.Sizes) <= c.cost {
		return dynaco.Strategy{Why: "growing would not have paid"}
	}
	return strategy
}

// A program hands such a registry to emulate.Main. Its jobs can then say
// malleable: {decide: cautious}.
func ExampleDecider() {
	registry := builtin.Registry()
	newBuiltin, _ := actors.Lookup[dynaco.NewDecider](registry, dynaco.Builtin)
	newCautious := func(o dynaco.Options) dynaco.Decider {
		return cautious{newBuiltin(o), o.Job.Request.Malleable.ResizeCost}
	}
	actors.Provide[dynaco.NewDecider](registry, "cautious", newCautious)

	// A part is a plain call, so a test of it needs no grid.
	job := &protocol.Job{Request: &protocol.Request{Malleable: &protocol.Malleable{Min: 1, Max: 8, ResizeCost: protocol.Minute}}}
	decider := newCautious(dynaco.Options{Job: job})
	for _, work := range []protocol.Duration{protocol.Hour, protocol.Minute} {
		strategy := decider.Decide(dynaco.Event{Kind: dynaco.Offer, Sizes: []int{4}}, &dynaco.State{
			Using:     []int{2},
			Remaining: func(sizes []int) protocol.Duration { return work / protocol.Duration(sizes[0]) },
		})
		fmt.Printf("with %v of work: %v %q\n", work, strategy.Sizes, strategy.Why)
	}
	// Output:
	// with 3600s of work: [4] ""
	// with 60s of work: [] "growing would not have paid"
}
