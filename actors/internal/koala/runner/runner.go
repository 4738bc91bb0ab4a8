// Package runner is the actor that KOALA spawns for each job that it places. It
// brings the job's files, claims its nodes from the batch systems, starts all its
// components together, and releases everything at the end. The runner of a
// malleable job also hosts DYNACO, and adapts the application.
//
// A runner does not know other jobs, or why KOALA decides as it does.
package runner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/alarm"
	"github.com/gridstage/gridstage/actors/internal/external"
	"github.com/gridstage/gridstage/actors/internal/koala/adapt"
	"github.com/gridstage/gridstage/actors/internal/retry"
	"github.com/gridstage/gridstage/protocol"
)

// WhyCancelled is the reason in the outcome of a cancelled job.
const WhyCancelled = "it was cancelled"

// Register adds the runner to r, with the built-in parts of DYNACO.
func Register(r *actors.Registry) {
	adapt.Register(r)
	r.Messages(&protocol.Granted{}, &protocol.Refused{}, &protocol.Lost{}, &protocol.Arrived{}, &protocol.Moved{},
		&protocol.Grow{}, &protocol.Shrink{}, &protocol.Deny{}, &protocol.Resized{}, &protocol.Cancel{},
		&protocol.Done{}, &alarm.Ring{})
	actors.Register(r, func(ctx actors.Context, config *protocol.RunnerConfig) (actors.Actor, error) {
		return build(ctx, r, config)
	})
}

type runner struct {
	ctx      actors.Context // that of the message at hand
	job      *protocol.Job
	settings protocol.RunnerSettings
	past     protocol.Past

	parts []*part
	// ready is when the nodes that were granted last can be used.
	ready   protocol.Time
	history history

	app application
	// first is the placement, until the launch follows it.
	first *protocol.Placement
	// launch is nil once the job has started, and adapter is nil for a rigid job.
	launch  *launch
	adapter *adapter
	stopped bool
	alarm   alarm.Alarm
}

// build returns a runner that has set out, or is about to.
func build(ctx actors.Context, registry *actors.Registry, config *protocol.RunnerConfig) (actors.Actor, error) {
	r := &runner{ctx: ctx, job: &config.Job, settings: config.Settings, past: config.Past, first: &config.Placement}
	r.past.Copies, r.history.spans = slices.Clone(r.past.Copies), slices.Clone(r.past.Spans)
	for _, p := range config.Parts {
		r.parts = append(r.parts, &part{Part: p})
	}
	r.launch = &launch{runner: r}
	if r.job.Request != nil && r.job.Request.Malleable != nil {
		return r.makeMalleable(registry)
	}
	if r.job.Command == nil {
		r.app = newEmulated(r.job, r.settings, &r.past)
	} else {
		r.app = &program{job: r.job}
	}
	return r, r.proceed()
}

// makeMalleable gives a new runner an application that can adapt, and DYNACO.
func (r *runner) makeMalleable(registry *actors.Registry) (actors.Actor, error) {
	var app adaptable
	if r.job.Command == nil {
		app = newEmulated(r.job, r.settings, &r.past)
	} else {
		app = newResumable(r.job, &r.past)
	}
	line := external.NewLine(r.ctx, registry)
	adapter, err := newAdapter(r, registry, line, app)
	if err != nil {
		return nil, err
	}
	r.app, r.adapter = app, adapter
	// A decider may be in another process, which no constructor can wait for.
	r.ctx.Send(r.ctx.Self(), &alarm.Ring{})
	return line.Connect(r), nil
}

// setOut follows the placement that the runner was spawned with.
func (r *runner) setOut() error {
	first := *r.first
	r.first = nil
	if r.adapter != nil {
		if err := r.adapter.chooseLaunch(); err != nil {
			return fmt.Errorf("launching job %s: %w", r.job.ID, err)
		}
	}
	r.launch.follow(first)
	return nil
}

func (r *runner) Receive(ctx actors.Context, from protocol.Address, msg protocol.Message) error {
	r.ctx = ctx
	// Completions come first at an instant, as in a batch system.
	r.finishIfEnded()
	if r.stopped {
		return nil
	}
	switch m := msg.(type) {
	case *protocol.Granted:
		r.granted(m)
	case *protocol.Refused:
		r.refused(m)
	case *protocol.Lost:
		r.lose(m.Nodes)
	case *protocol.Arrived:
		if r.launch != nil {
			r.launch.arrived(m.Copy)
		}
	case *protocol.Moved:
		r.launch.moved(m.Placement)
	case *protocol.Grow:
		r.adapter.grow = m
	case *protocol.Shrink:
		r.adapter.receiveShrink(m)
	case *protocol.Deny:
		r.adapter.denied(m)
	case *protocol.Cancel:
		r.finish(protocol.Exit{State: protocol.Killed, Reason: WhyCancelled})
	case *alarm.Ring:
	default:
		if err := r.app.receive(from, msg); err != nil {
			return err
		}
	}
	return r.proceed()
}

// proceed does all that can be done at this instant, and sets the alarm for the rest.
func (r *runner) proceed() error {
	if r.first != nil && !r.stopped {
		if err := r.setOut(); err != nil {
			return err
		}
	}
	if r.launch != nil && !r.stopped {
		r.launch.proceed()
	}
	r.finishIfEnded()
	if r.launch == nil && r.adapter != nil && !r.stopped {
		if err := r.adapter.proceed(); err != nil {
			return fmt.Errorf("adapting job %s: %w", r.job.ID, err)
		}
		r.finishIfEnded()
	}
	r.alarm.Set(r.ctx, r.next())
	return nil
}

// next returns the first time ahead at which there may be something to do.
func (r *runner) next() protocol.Time {
	next := protocol.Never
	if r.stopped {
		return next
	}
	times := []protocol.Time{r.ready}
	if r.launch != nil {
		times = append(times, r.launch.nextTry)
	} else {
		times = append(times, r.app.next(r.ctx.Now()))
		if r.adapter != nil {
			times = append(times, r.adapter.deadline, r.adapter.nextTick())
		}
	}
	for _, t := range times {
		if t > r.ctx.Now() {
			next = min(next, t)
		}
	}
	return next
}

// start starts all components.
func (r *runner) start() {
	r.launch = nil
	r.past.Attempts++
	r.past.Start = r.ctx.Now()
	for _, p := range r.parts {
		p.used = p.held
	}
	r.app.start(r.ctx, r.past.Attempts, r.layout(r.sizes(using)))
	r.ctx.Send(protocol.Koala, &protocol.Started{Job: r.job.ID, Attempt: r.past.Attempts, Sizes: r.sizes(using)})
}

// lose deals with failed nodes. KOALA has no part in that.
func (r *runner) lose(nodes protocol.NodeSet) {
	// Some may have been released while the news was on its way.
	var lost protocol.NodeSet
	for _, p := range r.parts {
		lost = lost.Union(p.held.Intersect(nodes))
	}
	why := "node " + lost.String() + " failed"
	switch {
	case lost == nil:
	case r.launch != nil:
		r.requeue(why + " before it started")
	case r.adapter != nil:
		r.adapter.lose(lost, why)
	case r.past.Attempts <= r.job.Retries:
		r.requeue(why)
	default:
		r.finish(protocol.Exit{State: protocol.Killed, Reason: why})
	}
}

func (r *runner) finishIfEnded() {
	if r.launch != nil || r.stopped {
		return
	}
	exit, ended := r.app.exit(r.ctx.Now())
	switch {
	case !ended:
	case retry.Again(r.ctx, r.job, &r.past.Setbacks, &exit):
		r.requeue(exit.Reason)
	default:
		r.finish(exit)
	}
}

func (r *runner) finish(exit protocol.Exit) {
	r.stop(cmp.Or(exit.Reason, "it had ended"))
	outcome := r.past.Outcome(r.job.ID, exit.State, exit.Reason, r.ctx.Now())
	outcome.Result = exit.Result
	r.ctx.Send(protocol.Koala, &protocol.Finished{Job: r.job.ID})
	r.ctx.Send(cmp.Or(r.job.Owner, protocol.Record), &protocol.Ended{Outcomes: []protocol.Outcome{outcome}})
}

func (r *runner) requeue(why string) {
	r.stop(why)
	r.ctx.Send(protocol.Koala, &protocol.Requeue{Job: r.job.ID, Past: r.past, Why: why})
}

// stop gives up all that the runner has, answers what it owes, and completes past.
func (r *runner) stop(why string) {
	if r.launch != nil {
		r.launch.abandon()
	} else {
		r.app.stop(r.ctx, why)
		r.past.End = r.ctx.Now()
	}
	r.releaseAll()
	if r.adapter != nil {
		r.adapter.acknowledge(why)
	}
	r.past.Spans, r.stopped = r.history.spans, true
	r.ctx.Stop()
}

// Inspect implements actors.Inspector.
func (r *runner) Inspect() any {
	state := struct {
		Job        protocol.JobID `json:"job"`
		Doing      string         `json:"doing"`
		Components []string       `json:"components"`
	}{Job: r.job.ID, Doing: "running"}
	l, a := r.launch, r.adapter
	if l != nil {
		state.Doing = fmt.Sprintf("launching for %v, with %d files under way", l.planned, len(l.copies))
	} else if a != nil && a.cause.Kind != "" {
		state.Doing = fmt.Sprintf("adapting because %s, with %v to come", a.cause.Why, a.plan)
	}
	for _, p := range r.parts {
		state.Components = append(state.Components, fmt.Sprintf("%s: holds %q, uses %q, claims %d more", p.Site, p.held, p.used, p.claiming))
	}
	return state
}
