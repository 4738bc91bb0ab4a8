package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/dynaco"
	"github.com/gridstage/gridstage/actors/internal/external"
	"github.com/gridstage/gridstage/actors/internal/koala/vector"
	"github.com/gridstage/gridstage/protocol"
)

// maxPasses bounds the events and actions of one instant, so that a part which
// goes round in circles fails the run and does not hang it.
const maxPasses = 100_000

// An adapter makes a runner the DYNACO one. It takes events through the four parts,
// one adaptation at a time, and sees to it that KOALA gets its answers and its
// nodes whatever the parts do.
type adapter struct {
	*runner
	app      adaptable
	observer dynaco.Observer
	decider  dynaco.Decider
	planner  dynaco.Planner
	executor dynaco.Executor

	// grow and shrink are the message of KOALA that is not yet acknowledged, and
	// taken says that its adaptation has begun.
	grow     *protocol.Grow
	shrink   *protocol.Shrink
	taken    bool
	deadline protocol.Time
	denials  []dynaco.Event

	adaptation
	halted bool
}

// An adaptation lasts from an event until its last plan has been carried out.
type adaptation struct {
	cause dynaco.Event
	// then is the event that follows this plan within the adaptation.
	then    dynaco.EventKind
	plan    []dynaco.Action
	offered []int
	// unwanted says that nodes which go back are the application's choice, and
	// reason is the decider's.
	unwanted bool
	reason   string
}

func newAdapter(r *runner, registry *actors.Registry, line *external.Line, app adaptable) (*adapter, error) {
	m := r.job.Request.Malleable
	newObserver, err1 := lookup[dynaco.NewObserver](registry, "observer", m.Observe)
	newPlanner, err2 := lookup[dynaco.NewPlanner](registry, "planner", m.Plan)
	newExecutor, err3 := lookup[dynaco.NewExecutor](registry, "executor", m.Execute)
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	options := dynaco.Options{Job: r.job, Rand: r.ctx.Rand()}
	return &adapter{
		runner: r, app: app,
		observer: newObserver(options), decider: line.Decider(options), planner: newPlanner(options), executor: newExecutor(options),
	}, nil
}

func lookup[T any](r *actors.Registry, what, name string) (part T, err error) {
	part, ok := actors.Lookup[T](r, cmp.Or(name, dynaco.Builtin))
	if !ok {
		err = fmt.Errorf("no DYNACO %s %q is registered", what, name)
	}
	return part, err
}

// chooseLaunch treats what the job got beyond its least sizes as an offer.
func (a *adapter) chooseLaunch() error {
	given := a.sizes(planned)
	a.adaptation = adaptation{offered: given, unwanted: true}
	s := a.state()
	s.Using = s.Min
	strategy := a.decide(dynaco.Event{Kind: dynaco.Offer, Sizes: given, Why: "it was placed"}, s)
	sizes := strategy.Sizes
	if sizes == nil {
		sizes = s.Min
	}
	if err := a.check("launch with", sizes, given); err != nil {
		return err
	}
	if !vector.Within(s.Min, sizes) {
		return fmt.Errorf("it cannot launch with %v nodes: its components need %v", sizes, s.Min)
	}
	for i, p := range a.parts {
		p.Nodes = sizes[i]
	}
	a.handBack(vector.Minus(given, sizes), a.reason)
	a.adaptation = adaptation{}
	return nil
}

func (a *adapter) state() *dynaco.State {
	now := a.ctx.Now()
	s := &dynaco.State{
		Now: now, Halted: a.halted,
		Min: a.sizes(func(p *part) int { return p.Min }), Max: a.sizes(func(p *part) int { return p.Max }),
		Using: a.sizes(using), Held: a.sizes(holding), Offered: make([]int, len(a.parts)),
		Remaining: func(sizes []int) protocol.Duration { return a.app.remaining(now, a.layout(sizes)) },
	}
	copy(s.Offered, a.offered)
	for _, p := range a.parts {
		s.Sites = append(s.Sites, p.Site)
	}
	return s
}

func (a *adapter) decide(e dynaco.Event, s *dynaco.State) (strategy dynaco.Strategy) {
	if e, ok := a.observer.Observe(e, s); ok {
		if a.cause.Kind == dynaco.Tick {
			a.cause = e
		}
		strategy = a.decider.Decide(e, s)
	}
	a.reason = cmp.Or(strategy.Why, "the application had no use for them")
	return strategy
}

// consider takes an event through the first three parts.
func (a *adapter) consider(e dynaco.Event) error {
	s := a.state()
	strategy := a.decide(e, s)
	if strategy.Sizes != nil && len(strategy.Sizes) != len(a.parts) {
		return fmt.Errorf("the decider chose %d sizes for %d components", len(strategy.Sizes), len(a.parts))
	}
	a.plan = a.planner.Plan(strategy, s)
	return nil
}

// proceed adapts until it has to wait, or has nothing left to do.
func (a *adapter) proceed() (err error) {
	for range maxPasses {
		now := a.ctx.Now()
		_, ended := a.app.exit(now)
		switch {
		case err != nil || a.stopped || ended:
			return err
		// An application that complies at the very deadline is in time.
		case !a.claiming() && now >= a.ready && !a.app.busy(now) && a.cause.Kind != "":
			err = a.step()
		case a.cause.Kind == "" && a.begin():
			err = a.consider(a.cause)
		case a.shrink != nil && now >= a.deadline:
			a.enforce()
		case a.cause.Kind == "":
			a.app.carryOn(a.ctx)
			return nil
		default:
			return nil
		}
	}
	return errors.New("its DYNACO parts do not come to rest")
}

// begin starts an adaptation to the next event, if there is one.
func (a *adapter) begin() bool {
	held := a.sizes(holding)
	switch {
	case a.grow != nil && !a.taken:
		a.taken, a.offered, a.unwanted = true, a.grow.By, true
		a.cause = dynaco.Event{Kind: dynaco.Offer, Sizes: vector.Plus(held, a.grow.By), Why: a.grow.Why}
		if a.grow.Asked {
			a.cause.Kind = dynaco.Grant
		}
	case a.shrink != nil && !a.taken:
		a.taken = true
		a.cause = dynaco.Event{Kind: dynaco.Shrink, Sizes: vector.Min(held, a.shrink.To), Why: a.shrink.Why}
	case len(a.denials) > 0:
		a.cause, a.denials = a.denials[0], a.denials[1:]
	case a.nextTick() <= a.ctx.Now():
		a.cause, a.unwanted = dynaco.Event{Kind: dynaco.Tick, Why: "the application chose to"}, true
	default:
		return false
	}
	return true
}

func (a *adapter) nextTick() protocol.Time {
	if after, ok := a.observer.Next(); ok {
		return a.past.Start.Add(after)
	}
	return protocol.Never
}

// step takes the next step of the adaptation that is under way.
func (a *adapter) step() error {
	switch {
	case len(a.plan) > 0:
		action := a.plan[0]
		a.plan = a.plan[1:]
		return a.executor.Execute(action, controls{a})
	case a.then != "":
		e := dynaco.Event{Kind: a.then, Sizes: a.sizes(holding), Why: a.cause.Why}
		a.then = ""
		return a.consider(e)
	case a.halted:
		a.requeue(a.cause.Why + ", and it did not go on with the nodes that it had left")
	default:
		a.conclude()
	}
	return nil
}

// conclude gives back what the adaptation has left unused, and answers KOALA.
func (a *adapter) conclude() {
	a.handBack(a.offered, a.reason)
	controls{a}.Release()
	if a.grow != nil && a.taken || a.shrink != nil && vector.Within(a.sizes(holding), a.shrink.To) {
		a.acknowledge("")
	}
	a.adaptation = adaptation{}
}

// acknowledge answers KOALA's open message, if there is one. Why is empty if its
// adaptation has run its course.
func (a *adapter) acknowledge(why string) {
	if a.grow != nil || a.shrink != nil {
		a.ctx.Send(protocol.Koala, &protocol.Acknowledge{Job: a.job.ID, Sizes: a.sizes(holding), Why: why})
	}
	a.grow, a.shrink, a.taken, a.deadline = nil, nil, false, 0
}

func (a *adapter) handBack(nodes []int, why string) {
	if slices.ContainsFunc(nodes, func(n int) bool { return n > 0 }) {
		a.ctx.Send(protocol.Koala, &protocol.HandBack{Job: a.job.ID, Nodes: nodes, Unwanted: a.unwanted, Why: why})
	}
}

func (a *adapter) receiveShrink(m *protocol.Shrink) {
	a.shrink, a.deadline = m, a.ctx.Now().Add(a.settings.ShrinkDeadline)
}

func (a *adapter) denied(m *protocol.Deny) {
	a.denials = append(a.denials, dynaco.Event{Kind: dynaco.Denied, Why: m.Why})
}

func (a *adapter) refused(part, nodes int, why string) {
	back := make([]int, len(a.parts))
	back[part], a.unwanted = nodes, false
	a.handBack(back, why)
}

// enforce takes the nodes that the application has not given up in time.
func (a *adapter) enforce() {
	var taken protocol.NodeSet
	for i, p := range a.parts {
		taken = taken.Union(p.held.Minus(p.pick(a.shrink.To[i])))
	}
	a.lose(taken, fmt.Sprintf("it had not shrunk after %v, and its runner took the nodes", a.settings.ShrinkDeadline))
}

// lose gives up nodes at once, and has the parts think again. An open Shrink is
// thereby void: KOALA sends another if it still needs one.
func (a *adapter) lose(nodes protocol.NodeSet, why string) {
	if a.app.needs(a.ctx.Now(), nodes) {
		a.app.halt(a.ctx)
		a.halted = true
	}
	a.unwanted = false
	a.giveUp(func(p *part) protocol.NodeSet { return p.held.Intersect(nodes) }, why)
	if a.shrink != nil {
		a.acknowledge(why)
	}
	left := vector.Sum(a.sizes(holding))
	if left < a.job.Request.Malleable.Min {
		a.requeue(fmt.Sprintf("%s, and the %d nodes that it had left were too few", why, left))
		return
	}
	a.plan, a.then = nil, dynaco.Obtained
	if a.halted {
		a.then = dynaco.Failure
	}
	if a.halted || a.cause.Kind == "" {
		a.cause = dynaco.Event{Kind: a.then, Why: why}
	}
}

// giveUp releases some nodes of each part, and tells KOALA.
func (a *adapter) giveUp(which func(*part) protocol.NodeSet, why string) {
	before, until := a.sizes(holding), a.expectedEnd(a.sizes(using))
	for _, p := range a.parts {
		a.release(p, which(p), until)
	}
	a.handBack(vector.Minus(before, a.sizes(holding)), why)
}

func (a *adapter) expectedEnd(sizes []int) protocol.Time {
	return a.ctx.Now().Add(a.app.estimate(a.ctx.Now(), a.layout(sizes)))
}
