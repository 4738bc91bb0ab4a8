package scenario

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/dynaco"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

// Malleable is a job's malleable key. See protocol.Malleable.
type Malleable struct {
	yamldoc.Place
	Min      int    `yaml:"min"`
	Max      int    `yaml:"max"`
	Coupling string `yaml:"coupling"`
	Wants    []Want `yaml:"wants"`
	Application
}

// Application holds the keys that say how an application adapts.
type Application struct {
	Sizes      string            `yaml:"sizes"`
	ResizeCost protocol.Duration `yaml:"resize_cost"`
	AdaptEvery protocol.Duration `yaml:"adapt_every"`
	Drift      protocol.Duration `yaml:"drift"`
	Dynaco
}

// Dynaco names the parts of DYNACO, and gives the built-in decider its rules.
type Dynaco struct {
	Observe string `yaml:"observe"`
	Decide  string `yaml:"decide"`
	Plan    string `yaml:"plan"`
	Execute string `yaml:"execute"`
	Rules   []Rule `yaml:"rules"`
}

// Want is an event of the application. See protocol.Want.
type Want struct {
	yamldoc.Place
	After protocol.Duration `yaml:"after"`
	Nodes int               `yaml:"nodes"`
}

// Rule is a rule of the built-in decider. See protocol.Rule.
type Rule struct {
	yamldoc.Place
	On             string            `yaml:"on"`
	RemainingBelow protocol.Duration `yaml:"remaining_below"`
	GainBelow      float64           `yaml:"gain_below"`
	SizeAtLeast    int               `yaml:"size_at_least"`
	Do             string            `yaml:"do"`
	Step           int               `yaml:"step"`
}

// checkDynaco checks the keys of d, which were written in n.
func (s *Scenario) checkDynaco(n *yamldoc.Node, d *Dynaco) error {
	part := func(key, what, name string, known []string) error {
		return oneOf(n.At(key), what, cmp.Or(name, dynaco.Builtin), known...)
	}
	err := cmp.Or(
		part("observe", "observer", d.Observe, actors.Names[dynaco.NewObserver](s.Registry)),
		part("decide", "decider", d.Decide, policies[dynaco.NewDecider](s)),
		part("plan", "planner", d.Plan, actors.Names[dynaco.NewPlanner](s.Registry)),
		part("execute", "executor", d.Execute, actors.Names[dynaco.NewExecutor](s.Registry)),
	)
	for _, r := range d.Rules {
		err = cmp.Or(err, r.check())
	}
	return err
}

func (r *Rule) check() error {
	switch {
	case !r.Has("on") || !r.Has("do"):
		return r.At("").Errorf("a rule needs on and do, such as {on: offer, remaining_below: 1m, do: decline}")
	case r.Has("remaining_below") && r.RemainingBelow == 0, r.Has("gain_below") && r.GainBelow <= 0, r.SizeAtLeast < 0:
		return r.At("").Errorf("the conditions of a rule must be positive")
	case r.Has("step") && (r.Step < 1 || r.Step > units.MaxNodes || r.On != string(dynaco.Offer) || r.Do != "accept"):
		return r.At("step").Errorf("step is the most nodes to accept of an offer; give a positive one, with on: offer and do: accept")
	}
	return cmp.Or(
		oneOf(r.At("on"), "event", r.On, string(dynaco.Offer), string(dynaco.Shrink)),
		oneOf(r.At("do"), "reaction", r.Do, "accept", "decline"),
	)
}

// application checks the keys of a, which were written in n. It returns them laid
// over the scenario's defaults, and without bounds.
func (s *Scenario) application(n *yamldoc.Node, a *Application) (*protocol.Malleable, error) {
	all := &s.Koala.Dynaco
	m := &protocol.Malleable{
		PowersOfTwo: a.Sizes == "pow2", ResizeCost: a.ResizeCost, AdaptEvery: a.AdaptEvery, Drift: a.Drift,
		Observe: cmp.Or(a.Observe, all.Observe), Decide: cmp.Or(a.Decide, all.Decide),
		Plan: cmp.Or(a.Plan, all.Plan), Execute: cmp.Or(a.Execute, all.Execute),
	}
	for _, r := range slices.Concat(a.Rules, all.Rules) {
		m.Rules = append(m.Rules, protocol.Rule{
			On: r.On, RemainingBelow: r.RemainingBelow, GainBelow: r.GainBelow, SizeAtLeast: r.SizeAtLeast,
			Decline: r.Do == "decline", Step: r.Step,
		})
	}
	return m, cmp.Or(oneOf(n.At("sizes"), "set of sizes", cmp.Or(a.Sizes, "any"), "any", "pow2"), s.checkDynaco(n, &a.Dynaco))
}

// resolveMalleable completes a job whose components are resolved.
func (s *Scenario) resolveMalleable(j *Job, job *protocol.Job) error {
	keys, components := j.Malleable, job.Request.Components
	m, err := s.application(keys.At(""), &keys.Application)
	if err != nil {
		return err
	}
	coupling := cmp.Or(keys.Coupling, "in-step")
	if err := oneOf(keys.At("coupling"), "coupling", coupling, "in-step", "pool"); err != nil {
		return err
	}
	m.InStep = coupling == "in-step" && (len(components) > 1 || j.Flexible)
	m.Min, m.Max = keys.Min, keys.Max
	if !keys.Has("min") {
		m.Min = job.Nodes
	}
	if !keys.Has("max") && !slices.ContainsFunc(components, func(c protocol.Component) bool { return c.MaxNodes == 0 }) {
		for _, c := range components {
			m.Max += c.MaxNodes
		}
	}
	if err := j.checkBounds(m, job); err != nil {
		return err
	}
	if m.PowersOfTwo && components == nil {
		m.Min = ceilPowerOfTwo(m.Min)
	}
	if j.Has("nodes") {
		m.Width = j.Nodes
	} else if components == nil {
		job.Nodes = m.Min
	}
	for _, w := range keys.Wants {
		if w.Nodes < m.Min || w.Nodes > m.Max {
			return w.At("nodes").Errorf("the job can want from %d to %d nodes, not %d", m.Min, m.Max, w.Nodes)
		}
		m.Wants = append(m.Wants, protocol.Want{After: w.After, Nodes: w.Nodes})
	}
	slices.SortStableFunc(m.Wants, func(a, b protocol.Want) int { return cmp.Compare(a.After, b.After) })
	job.Request.Malleable = m
	return nil
}

func (j *Job) checkBounds(m *protocol.Malleable, job *protocol.Job) error {
	keys, components := j.Malleable, job.Request.Components
	switch {
	case j.isReal() && j.Has("nodes"):
		return j.At("nodes").Errorf("a malleable command runs on from min to max nodes; leave out nodes")
	case j.isReal() && (keys.Has("adapt_every") || keys.Has("drift")):
		return keys.At("").Errorf("a real program has its own adaptation points; leave out adapt_every and drift")
	case !keys.Has("max") && m.Max == 0:
		return keys.At("").Errorf("a malleable job needs its bounds, such as {min: 1, max: 4}")
	case m.Min < 1 || m.Max < m.Min || m.Max > units.MaxNodes:
		return keys.At("max").Errorf("min is %d and max is %d; give 1 <= min <= max <= %d", m.Min, m.Max, units.MaxNodes)
	case components != nil && (job.Nodes < m.Min || job.Nodes > m.Max):
		return keys.At("min").Errorf("min and max bound the whole job, and the %d nodes of its components are not from %d to %d", job.Nodes, m.Min, m.Max)
	case !m.PowersOfTwo:
		return nil
	case j.Flexible:
		return keys.At("sizes").Errorf("a flexible job may be split into any sizes; leave out pow2, or give components")
	case components == nil && ceilPowerOfTwo(m.Min) > m.Max:
		return keys.At("sizes").Errorf("there is no power of two from %d to %d", m.Min, m.Max)
	}
	for _, c := range components {
		if c.Nodes != ceilPowerOfTwo(c.Nodes) {
			return keys.At("sizes").Errorf("a component has %d nodes, which is no power of two", c.Nodes)
		}
	}
	return nil
}

func ceilPowerOfTwo(n int) int { return 1 << bits.Len(uint(n-1)) }
