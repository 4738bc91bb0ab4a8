// Package meta is the metascheduler, which sends each task to the batch system
// of one of its sites. It keeps nothing of a task that it has sent.
package meta

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/batch/timeline"
	"github.com/gridstage/gridstage/actors/internal/external"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Register adds the metascheduler and its policies to r.
func Register(r *actors.Registry) {
	actors.Provide[policy.NewMeta](r, "mct", func(policy.Options) policy.Meta { return mct{} })
	actors.Provide[policy.NewMeta](r, "round-robin", func(policy.Options) policy.Meta { return new(roundRobin) })
	r.Messages(&protocol.Submit{}, &protocol.Cancel{}, &protocol.Forecast{}, &protocol.Outdated{},
		&protocol.SiteJoined{}, &protocol.Retire{})
	actors.Register(r, func(ctx actors.Context, config *protocol.MetaConfig) (actors.Actor, error) {
		line := external.NewLine(ctx, r)
		m := &meta{policy: line.Meta(config.Policy), byBatch: map[protocol.Address]*site{}}
		for _, info := range config.Sites {
			m.addSite(info)
		}
		return line.Connect(m), nil
	})
}

type meta struct {
	policy  policy.Meta
	sites   []*site
	byBatch map[protocol.Address]*site

	tasks     []*protocol.Job // not yet sent, in order of arrival
	inquiries int             // not yet answered
	// outdated holds the sites whose forecast is missing or does not hold any more.
	outdated []*site
	view     policy.MetaView // kept for its memory
}

type site struct {
	protocol.SiteInfo
	rank  int
	batch protocol.Address
	// free is the site's last forecast, less the tasks sent since.
	free timeline.Profile
	// submit gathers the tasks of one dispatch.
	submit *protocol.Submit
}

func byRank(a, b *site) int { return cmp.Compare(a.rank, b.rank) }

// addSite adds a site, or updates one that is known.
func (m *meta) addSite(info protocol.SiteInfo) {
	if s := m.byBatch[protocol.BatchAddress(info.Name)]; s != nil {
		s.SiteInfo = info
		return
	}
	s := &site{SiteInfo: info, rank: len(m.sites), batch: protocol.BatchAddress(info.Name)}
	m.sites, m.outdated = append(m.sites, s), append(m.outdated, s)
	m.byBatch[s.batch] = s
}

func (m *meta) Receive(ctx actors.Context, from protocol.Address, msg protocol.Message) error {
	switch msg := msg.(type) {
	case *protocol.Submit:
		for i := range msg.Jobs {
			m.tasks = append(m.tasks, &msg.Jobs[i])
		}
		ctx.Settle(actors.GridLevel)
	case *protocol.Cancel:
		m.cancel(ctx, msg)
	case *protocol.Settled:
		m.inquire(ctx)
		return m.dispatch(ctx)
	case *protocol.Forecast:
		m.byBatch[from].free = slices.Clone(msg.Steps)
		m.inquiries--
		// A task that came meanwhile may suit a site that was never asked.
		if slices.ContainsFunc(m.outdated, func(s *site) bool { return s.free == nil && slices.ContainsFunc(m.tasks, s.suits) }) {
			m.inquire(ctx)
		}
		return m.dispatch(ctx)
	case *protocol.Outdated:
		m.outdated = append(m.outdated, m.byBatch[from])
	case *protocol.SiteJoined:
		m.addSite(msg.Site)
	case *protocol.Retire:
		ctx.Stop()
	default:
		return actors.Unexpected(msg)
	}
	return nil
}

// inquire asks for the forecasts of the sites that have changed, and that are of
// use to some task.
func (m *meta) inquire(ctx actors.Context) {
	if m.inquiries > 0 || len(m.tasks) == 0 {
		return
	}
	slices.SortFunc(m.outdated, byRank)
	m.outdated = slices.DeleteFunc(m.outdated, func(s *site) (asked bool) {
		if asked = slices.ContainsFunc(m.tasks, s.suits); asked {
			ctx.Send(s.batch, &protocol.Inquiry{})
			m.inquiries++
		}
		return asked
	})
}

// dispatch sends the tasks on, once every inquiry is answered.
func (m *meta) dispatch(ctx actors.Context) error {
	if m.inquiries > 0 || len(m.tasks) == 0 {
		return nil
	}
	var chosen []*site
	view := &m.view
	for _, task := range m.tasks {
		if m.offer(ctx.Now(), task); len(view.Offers) == 0 {
			end(ctx, task, protocol.Rejected, fmt.Sprintf("it needs %d nodes, and no site has as many", task.Nodes))
			continue
		}
		plan := m.policy.Choose(view)
		if plan.Offer < 0 || plan.Offer >= len(view.Offers) {
			return fmt.Errorf("the policy chose offer %d of %d for job %s", plan.Offer, len(view.Offers), task.ID)
		}
		offer := view.Offers[plan.Offer]
		s := m.sites[offer.Rank]
		if offer.Completion != protocol.Never {
			s.free.Take(offer.Completion.Add(-s.duration(task)), offer.Completion, task.Nodes)
		}
		switch {
		case s.submit == nil:
			s.submit, chosen = &protocol.Submit{Why: plan.Why}, append(chosen, s)
		case s.submit.Why != plan.Why: // a message has one reason
			ctx.Send(s.batch, s.submit)
			s.submit = &protocol.Submit{Why: plan.Why}
		}
		s.submit.Jobs, s.submit.Expected = append(s.submit.Jobs, *task), append(s.submit.Expected, offer.Completion)
	}
	m.tasks = nil
	slices.SortFunc(chosen, byRank)
	for _, s := range chosen {
		ctx.Send(s.batch, s.submit)
		s.submit = nil
	}
	return nil
}

// offer fills the view for a task. Nothing else goes over all the sites.
func (m *meta) offer(now protocol.Time, task *protocol.Job) {
	offers := m.view.Offers[:0]
	for _, s := range m.sites {
		if s.Nodes < task.Nodes || !s.suits(task) {
			continue
		}
		if s.free != nil {
			s.free.Advance(now)
		}
		d := s.duration(task)
		offers = append(offers, policy.Offer{Site: s.Name, Rank: s.rank, Completion: s.free.Earliest(task.Nodes, d).Add(d)})
	}
	m.view = policy.MetaView{Now: now, Job: task, Offers: offers}
}

// suits reports whether the site is of the kind that the task needs: commands
// run on real sites, and nothing else does.
func (s *site) suits(task *protocol.Job) bool {
	if task.Command == nil {
		return !s.Real
	}
	return s.Real && (task.Command.Sites == nil || slices.Contains(task.Command.Sites, s.Name))
}

// duration ignores the walltime: a slow site must not look good for killing a
// task early. It is positive, so that even an empty task waits for nodes.
func (s *site) duration(task *protocol.Job) protocol.Duration {
	return max(task.Duration(task.Nodes, s.Speed), protocol.Microsecond)
}

// cancel ends a task that is still here. Any other is at one of the sites, or
// has ended.
func (m *meta) cancel(ctx actors.Context, msg *protocol.Cancel) {
	if i := slices.IndexFunc(m.tasks, func(t *protocol.Job) bool { return t.ID == msg.Job }); i >= 0 {
		end(ctx, m.tasks[i], protocol.Killed, "it was cancelled")
		m.tasks = slices.Delete(m.tasks, i, i+1)
		return
	}
	for _, s := range m.sites {
		ctx.Send(s.batch, msg)
	}
}

func end(ctx actors.Context, task *protocol.Job, state protocol.State, reason string) {
	outcome := protocol.Outcome{Job: task.ID, State: state, Reason: reason, Finish: ctx.Now()}
	ctx.Send(cmp.Or(task.Owner, protocol.Record), &protocol.Ended{Outcomes: []protocol.Outcome{outcome}})
}

// Inspect implements actors.Inspector.
func (m *meta) Inspect() any {
	var state struct {
		Sites  []string         `json:"sites"`
		Unsent []protocol.JobID `json:"unsent"`
	}
	for _, s := range m.sites {
		state.Sites = append(state.Sites, fmt.Sprintf("%s: free nodes %v", s.Name, s.free))
	}
	for _, task := range m.tasks {
		state.Unsent = append(state.Unsent, task.ID)
	}
	return state
}
