// Package adapt holds the built-in parts of DYNACO. They know nothing of messages.
package adapt

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/dynaco"
	"github.com/gridstage/gridstage/protocol"
)

// Register adds the parts to r.
func Register(r *actors.Registry) {
	actors.Provide[dynaco.NewObserver](r, dynaco.Builtin, func(o dynaco.Options) dynaco.Observer {
		return &observer{wants: o.Job.Request.Malleable.Wants}
	})
	actors.Provide[dynaco.NewDecider](r, dynaco.Builtin, func(o dynaco.Options) dynaco.Decider {
		return &decider{Malleable: o.Job.Request.Malleable, wanted: o.Job.Request.Malleable.Max}
	})
	actors.Provide[dynaco.NewPlanner](r, dynaco.Builtin, func(dynaco.Options) dynaco.Planner { return planner{} })
	actors.Provide[dynaco.NewExecutor](r, dynaco.Builtin, func(dynaco.Options) dynaco.Executor { return executor{} })
}

// observer passes every event on, and adds the application's own at their times.
type observer struct{ wants []protocol.Want }

func (o *observer) Next() (protocol.Duration, bool) {
	if len(o.wants) == 0 {
		return 0, false
	}
	return o.wants[0].After, true
}

func (o *observer) Observe(e dynaco.Event, _ *dynaco.State) (dynaco.Event, bool) {
	if e.Kind == dynaco.Tick && len(o.wants) > 0 {
		nodes := o.wants[0].Nodes
		o.wants = o.wants[1:]
		e = dynaco.Event{Kind: dynaco.Want, Nodes: nodes, Why: fmt.Sprintf("the application wanted %d nodes", nodes)}
	}
	return e, true
}

// planner gets the nodes before the application uses them, and gives them up after.
type planner struct{}

func (planner) Plan(strategy dynaco.Strategy, s *dynaco.State) []dynaco.Action {
	sizes, missing := strategy.Sizes, false
	for i, n := range sizes {
		if n > s.Held[i]+s.Offered[i] {
			return []dynaco.Action{{Kind: dynaco.Ask, Sizes: sizes}}
		}
		missing = missing || n > s.Held[i]
	}
	switch {
	case missing:
		return []dynaco.Action{{Kind: dynaco.Claim, Sizes: sizes}}
	case sizes != nil && (s.Halted || !slices.Equal(sizes, s.Using)):
		return []dynaco.Action{{Kind: dynaco.Agree}, {Kind: dynaco.Redistribute, Sizes: sizes}, {Kind: dynaco.Release}}
	}
	return nil
}

type executor struct{}

func (executor) Execute(a dynaco.Action, c dynaco.Controls) error {
	switch a.Kind {
	case dynaco.Ask:
		return c.Ask(a.Sizes)
	case dynaco.Claim:
		return c.Claim(a.Sizes)
	case dynaco.Agree:
		c.Agree()
	case dynaco.Redistribute:
		return c.Redistribute(a.Sizes)
	case dynaco.Release:
		c.Release()
	default:
		return fmt.Errorf("the built-in executor knows no action %q", a.Kind)
	}
	return nil
}
