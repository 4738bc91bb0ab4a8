package koalatest_test

import (
	"strings"
	"testing"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/dynaco"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

type (
	observerFunc  func(dynaco.Event) bool
	deciderFunc   func(dynaco.Event) []int
	plannerFunc   func(dynaco.Strategy, *dynaco.State) []dynaco.Action
	executorFunc  func(dynaco.Action, dynaco.Controls) error
	placementFunc func(*policy.PlacementView) []policy.Part
	resizeFunc    func(*policy.ResizeView) []int
	restless      struct{ observerFunc }
)

func (f observerFunc) Observe(e dynaco.Event, _ *dynaco.State) (dynaco.Event, bool) { return e, f(e) }
func (observerFunc) Next() (protocol.Duration, bool)                                { return 0, false }
func (restless) Next() (protocol.Duration, bool)                                    { return 0, true }

func (f deciderFunc) Decide(e dynaco.Event, _ *dynaco.State) dynaco.Strategy {
	return dynaco.Strategy{Sizes: f(e)}
}

func (f plannerFunc) Plan(s dynaco.Strategy, st *dynaco.State) []dynaco.Action { return f(s, st) }
func (f executorFunc) Execute(a dynaco.Action, c dynaco.Controls) error        { return f(a, c) }
func (f resizeFunc) Grow(v *policy.ResizeView) policy.ResizePlan               { return policy.ResizePlan{By: f(v)} }
func (f resizeFunc) Shrink(v *policy.ResizeView) policy.ResizePlan             { return f.Grow(v) }

func (f placementFunc) Place(v *policy.PlacementView) policy.PlacementPlan {
	return policy.PlacementPlan{Parts: f(v)}
}

// providePlugins adds parts and policies as a user's program would.
func providePlugins(r *actors.Registry) {
	observer := func(name string, o dynaco.Observer) {
		actors.Provide[dynaco.NewObserver](r, name, func(dynaco.Options) dynaco.Observer { return o })
	}
	deaf := observerFunc(func(dynaco.Event) bool { return false })
	observer("deaf", deaf)
	observer("restless", restless{deaf})

	decider := func(name string, d deciderFunc) {
		actors.Provide[dynaco.NewDecider](r, name, func(dynaco.Options) dynaco.Decider { return d })
	}
	decider("three", func(e dynaco.Event) []int { return []int{min(3, e.Sizes[0])} })
	decider("greedy", func(dynaco.Event) []int { return []int{99} })
	decider("fickle", func(e dynaco.Event) []int {
		if e.Kind == dynaco.Obtained {
			return nil
		}
		return e.Sizes
	})

	newPlanner, _ := actors.Lookup[dynaco.NewPlanner](r, dynaco.Builtin)
	actors.Provide[dynaco.NewPlanner](r, "ceremonious", func(o dynaco.Options) dynaco.Planner {
		return plannerFunc(func(s dynaco.Strategy, state *dynaco.State) []dynaco.Action {
			return append(newPlanner(o).Plan(s, state), dynaco.Action{Kind: "bow"})
		})
	})
	newExecutor, _ := actors.Lookup[dynaco.NewExecutor](r, dynaco.Builtin)
	actors.Provide[dynaco.NewExecutor](r, "hasty", func(o dynaco.Options) dynaco.Executor {
		return executorFunc(func(a dynaco.Action, c dynaco.Controls) error {
			if a.Kind == dynaco.Agree || a.Kind == "bow" {
				return nil
			}
			return newExecutor(o).Execute(a, c)
		})
	})

	placement := func(name string, parts ...policy.Part) {
		actors.Provide[policy.NewPlacement](r, name, func(policy.Options) policy.Placement {
			return placementFunc(func(*policy.PlacementView) []policy.Part { return parts })
		})
	}
	placement("nowhere", policy.Part{Site: 7, Nodes: 2})
	placement("overbooking", policy.Part{Nodes: 9})
	placement("splitting", policy.Part{Nodes: 1}, policy.Part{Nodes: 1})
	placement("stingy", policy.Part{Nodes: 1})

	resize := func(name string, changes ...int) {
		actors.Provide[policy.NewResize](r, name, func(policy.Options) policy.Resize {
			return resizeFunc(func(*policy.ResizeView) []int { return changes })
		})
	}
	resize("silent")
	resize("lavish", 9)
	resize("one", 1)
	actors.Provide[policy.NewResize](r, "lottery", func(o policy.Options) policy.Resize {
		return resizeFunc(func(v *policy.ResizeView) []int { return []int{o.Rand.IntN(v.Nodes + 1)} })
	})
}

// M is offered two more nodes at 25, and has an adaptation point at 30.
const offerAt25 = `
platform: {sites: [{name: a, nodes: 4}]}
jobs:
  - {id: R, to: koala, nodes: 2, runtime: 25s}
  - {id: M, flop: 360G, malleable: {min: 2, max: 4, adapt_every: 10s}}`

func TestEachPartCanBeReplaced(t *testing.T) {
	for parts, want := range map[string]string{
		"{}":                "M finish=105",
		"{observe: deaf}":   "M finish=180",
		"{decide: three}":   "M finish=130 size@50=3",
		"{decide: fickle}":  "M finish=180 size@50=2",
		"{execute: hasty}":  "M finish=105 size@25=4",
		"{decide: builtin}": "M finish=105",

		"{plan: ceremonious, execute: hasty}": "M finish=105",
	} {
		expect(t, offerAt25, []string{"koala.dynaco=" + parts}, want)
	}
	// Without agreeing on a point, it goes back to the last.
	if out, _ := play(t, offerAt25, "jobs.M.malleable.execute=hasty"); out.Summary.RedoneSeconds != 5 {
		t.Errorf("it computed %v s again, want 5", out.Summary.RedoneSeconds)
	}
}

func TestAPolicyDrawsFromTheSeed(t *testing.T) {
	const alone = `
platform: {sites: [{name: a, nodes: 1000}]}
koala: {resize: lottery, dynaco: {rules: [{on: offer, size_at_least: 2, do: decline}]}}
jobs: [{id: M, flop: 1T, malleable: {min: 1, max: 1000}}]`
	finish := func(seed string) string {
		return gridtest.Same(t, gridtest.Parse(t, alone, "seed="+seed), 2).Job(t, "M")["finish_time"]
	}
	if first := finish("1"); first == finish("2") {
		t.Errorf("M ends at %s under both seeds", first)
	}
}

func TestAFaultyPluginFailsTheRun(t *testing.T) {
	for set, want := range map[string]string{
		"koala.dynaco.decide=greedy":    "it cannot launch with [99] nodes",
		"koala.dynaco.plan=ceremonious": `the built-in executor knows no action "bow"`,
		"koala.dynaco.observe=restless": "its DYNACO parts do not come to rest",
		"koala.placement=nowhere":       `placement policy "nowhere", for job jobs!R: it put 2 nodes of component 0 of 1 on site 7 of 1`,
		"koala.placement=overbooking":   "it overbooked a, which has 4 idle nodes",
		"koala.placement=splitting":     "it split component 0, which is not flexible",
		"koala.placement=stingy":        "it gave component 0 1 nodes, and that needs 2",
		"koala.resize=silent":           `resize policy "silent", on a: it gave 0 changes for 1 jobs`,
		"koala.resize=lavish":           "it changed job jobs!M by 9 nodes, and that can change by 0 to 2",
	} {
		if _, err := gridtest.Try(t, gridtest.Parse(t, offerAt25, set), engine.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", set, err, want)
		}
	}
}

func TestAResizePolicyMustTakeAllThatIsNeeded(t *testing.T) {
	s := gridtest.Parse(t, handCase(t, "malleable-favour-waiting"), "koala.resize=one")
	if _, err := gridtest.Try(t, s, engine.Options{}); err == nil || !strings.Contains(err.Error(), "it moved 1 nodes of 2") {
		t.Errorf("got %v", err)
	}
}
