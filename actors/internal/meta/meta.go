// Package meta is the metascheduler, which sends each task to the batch system
// of one of its sites. It keeps nothing of a task that it has sent: a site that
// cannot run one gives it back whole.
package meta

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/external"
	"github.com/gridstage/gridstage/actors/internal/tidings"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Register adds the metascheduler and its policies to r.
func Register(r *actors.Registry) {
	actors.Provide[policy.NewMeta](r, "mct", func(policy.Options) policy.Meta { return mct{} })
	actors.Provide[policy.NewMeta](r, "round-robin", func(policy.Options) policy.Meta { return new(roundRobin) })
	actors.Provide[policy.NewMeta](r, "least-loaded", func(policy.Options) policy.Meta { return leastLoaded{} })
	actors.Provide[policy.NewMeta](r, "random", func(o policy.Options) policy.Meta { return random{o.Rand} })
	r.Messages(&protocol.Arrived{}, &protocol.Submit{}, &protocol.Cancel{}, &protocol.Forecast{}, &protocol.Outdated{},
		&protocol.SiteJoined{}, &protocol.Load{}, &protocol.Returned{}, &protocol.Retire{}, &protocol.Cached{}, &tidings.Outlook{})
	actors.Register(r, func(ctx actors.Context, config *protocol.MetaConfig) (actors.Actor, error) {
		line := external.NewLine(ctx, r)
		m := &meta{config: config, line: line, policy: line.Meta(config.Policy), byBatch: map[protocol.Address]*site{}}
		m.inputs, m.view.Load = newInputs(config), m.load
		for _, info := range config.Sites {
			m.addSite(ctx, info)
		}
		return line.Connect(m), nil
	})
}

type meta struct {
	config  *protocol.MetaConfig
	line    *external.Line
	policy  policy.Meta
	sites   []*site
	byBatch map[protocol.Address]*site
	inputs  inputs

	// tasks are to be sent, in order of arrival. Those that no site can take just now
	// are stranded until one changes.
	tasks    []*protocol.Job
	stranded stranded
	// submitted is what has not been passed on of the last Submit, until the next dispatch.
	submitted []protocol.Job
	// unanswered counts the inquiries, and the sites whose first Load is due.
	unanswered int
	// outdated holds the sites whose forecast is missing or does not hold any more.
	outdated []*site
	// unbalanced says that a site may have nodes to spare for another's queue.
	unbalanced    bool
	cancellations cancellations
	view          policy.MetaView // kept for its memory
}

func (m *meta) Receive(ctx actors.Context, from protocol.Address, msg protocol.Message) error {
	switch msg := msg.(type) {
	case *protocol.Submit:
		for i := range msg.Jobs {
			m.tasks = append(m.tasks, &msg.Jobs[i])
		}
		m.submitted = msg.Jobs
		ctx.Settle(actors.GridLevel)
	case *protocol.Returned:
		m.takeBack(ctx, msg)
	case *protocol.Arrived:
		m.noteArrival(ctx, msg)
	case *protocol.Cancel:
		m.cancel(ctx, msg)
	case *protocol.Settled:
		m.inquire(ctx)
		if len(m.tasks) == 0 {
			m.rebalance(ctx)
		}
		return m.dispatch(ctx)
	case *protocol.Forecast:
		m.byBatch[from].noteForecast(ctx.Now(), msg)
		m.unanswered--
		// A task that came meanwhile may suit a site that was never asked.
		if slices.ContainsFunc(m.outdated, func(s *site) bool { return !s.forecasts && slices.ContainsFunc(m.tasks, s.suits) }) {
			m.inquire(ctx)
		}
		return m.dispatch(ctx)
	case *protocol.Outdated:
		m.outdate(m.byBatch[from], nil)
	case *tidings.Outlook:
		m.outdate(m.byBatch[from], msg)
	case *protocol.Load:
		m.noteLoad(ctx, m.byBatch[from], msg)
	case *protocol.SiteJoined:
		m.addSite(ctx, msg.Site)
	case *protocol.Cached:
		if s := m.byBatch[protocol.BatchAddress(msg.Site)]; s != nil {
			s.noteCached(msg)
		}
	case *protocol.MetaConfig:
		return m.reconfigure(msg)
	case *protocol.Retire:
		m.retire(ctx)
	default:
		return actors.Unexpected(msg)
	}
	return nil
}

// reconfigure replaces the policy during a run.
func (m *meta) reconfigure(config *protocol.MetaConfig) error {
	if config.Resubmit != m.config.Resubmit || !reflect.DeepEqual(config.Sites, m.config.Sites) {
		return errors.New("its sites and whether it resubmits cannot change during a run")
	}
	if config.Estimates != m.config.Estimates {
		return errors.New("whether it goes by estimates cannot change during a run")
	}
	if !reflect.DeepEqual(config.Files, m.config.Files) || !reflect.DeepEqual(config.Topology, m.config.Topology) {
		return errors.New("its files and links cannot change during a run")
	}
	if err := external.MustBeInside[policy.NewMeta](m.line, config.Policy); err != nil {
		return err
	}
	m.config, m.policy = config, m.line.Meta(config.Policy)
	return nil
}

// cancel ends a task that is still here. Any other is at one of the sites, on its
// way back from one, or has ended.
func (m *meta) cancel(ctx actors.Context, msg *protocol.Cancel) {
	task := cmp.Or(m.stranded.remove(msg.Job), m.abandonFetch(ctx, msg.Job))
	if task != nil {
		end(ctx, task, protocol.Killed, whyCancelled)
		return
	}
	i := slices.IndexFunc(m.tasks, func(t *protocol.Job) bool { return t.ID == msg.Job })
	if i >= 0 {
		end(ctx, m.tasks[i], protocol.Killed, whyCancelled)
		m.tasks = slices.Delete(m.tasks, i, i+1)
		return
	}
	for _, s := range m.sites {
		ctx.Send(s.batch, msg)
		if s.followed {
			m.cancellations.add(ctx.Now(), msg.Job)
		}
	}
}

func (m *meta) retire(ctx actors.Context) {
	for _, s := range m.sites {
		if s.followed {
			ctx.Send(s.batch, &protocol.Follow{Stop: true})
		}
	}
	ctx.Stop()
}

const whyCancelled = "it was cancelled"

// end ends a task that no site has.
func end(ctx actors.Context, task *protocol.Job, state protocol.State, reason string) {
	outcome := protocol.Outcome{Job: task.ID, State: state, Reason: reason, Finish: ctx.Now()}
	if task.Past != nil && len(task.Past.Spans) > 0 {
		outcome = task.Past.Outcome(task.ID, state, reason, ctx.Now())
		outcome.Tally = nil // it has not been through KOALA
	}
	ctx.Send(cmp.Or(task.Owner, protocol.Record), &protocol.Ended{Outcomes: []protocol.Outcome{outcome}})
}

// Inspect implements actors.Inspector.
func (m *meta) Inspect() any {
	var state struct {
		Sites  []string         `json:"sites"`
		Unsent []protocol.JobID `json:"unsent"`
	}
	for _, s := range m.sites {
		switch {
		case s.shared != nil:
			state.Sites = append(state.Sites, s.Name+": shared nodes")
		case !s.counts:
			state.Sites = append(state.Sites, s.Name+": no forecast")
		default:
			state.Sites = append(state.Sites, fmt.Sprintf("%s: free nodes %v", s.Name, s.free.Profile()))
		}
	}
	for _, task := range slices.Concat(m.stranded.list(), m.tasks) {
		state.Unsent = append(state.Unsent, task.ID)
	}
	for _, f := range slices.SortedFunc(maps.Values(m.inputs.fetches), byNumber) {
		state.Unsent = append(state.Unsent, f.task.ID)
	}
	return state
}
