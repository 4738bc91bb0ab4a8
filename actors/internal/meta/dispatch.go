package meta

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/slots"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

const waitsForSite = "no site had enough working nodes for it"

// tasksPerMessage keeps a flood of tasks from having to be decoded all at once.
const tasksPerMessage = 512

// inquire renews the forecasts of the sites that have changed, and that are of
// use to some task.
func (m *meta) inquire(ctx actors.Context) {
	if m.unanswered > 0 || len(m.tasks) == 0 {
		return
	}
	slices.SortFunc(m.outdated, byRank)
	m.outdated = slices.DeleteFunc(m.outdated, func(s *site) bool {
		if !slices.ContainsFunc(m.tasks, s.suits) {
			return false
		}
		s.outdated = false
		if s.outlook != nil {
			s.noteForecast(ctx.Now(), forecastFrom(s.outlook, ctx.Now()))
			return true
		}
		ctx.Send(s.batch, &protocol.Inquiry{Estimates: m.config.Estimates, Outlooks: m.config.NoLatency})
		m.unanswered++
		return true
	})
}

// dispatch sends the tasks on, once every inquiry is answered.
func (m *meta) dispatch(ctx actors.Context) error {
	if m.unanswered > 0 || len(m.tasks) == 0 {
		return nil
	}
	var chosen []*site
	var waits []protocol.Wait
	for _, task := range m.tasks {
		m.offer(ctx.Now(), task)
		if len(m.view.Offers) == 0 {
			waits = m.strandOrReject(ctx, task, waits)
			continue
		}
		plan := m.policy.Choose(&m.view)
		if plan.Offer < 0 || plan.Offer >= len(m.view.Offers) {
			return fmt.Errorf("the policy chose offer %d of %d for job %s", plan.Offer, len(m.view.Offers), task.ID)
		}
		offer := m.view.Offers[plan.Offer]
		s := m.sites[offer.Rank]
		s.reserve(task, offer.Completion)
		copies, _ := m.inputs.copiesTo(task, s) // the site has made an offer
		if copies != nil {
			waits = append(waits, m.startFetch(ctx, &fetch{task: task, site: s, copies: copies, completion: offer.Completion, why: plan.Why}))
			continue
		}
		if len(s.assigned) == 0 {
			chosen = append(chosen, s)
		}
		m.assign(ctx, s, task, offer.Completion, plan.Why)
		m.unbalanced = m.unbalanced || s.Real
	}
	m.stranded.forgetDrained()
	slices.SortFunc(chosen, byRank)
	for _, s := range chosen {
		m.sendAssigned(ctx, s)
	}
	m.tasks, m.submitted, m.view.Job = nil, nil, nil // one task would keep all of its message in memory
	if waits != nil {
		ctx.Send(protocol.Record, &protocol.Waiting{Jobs: waits})
	}
	if m.couldRebalance() {
		ctx.Settle(actors.GridLevel)
	}
	return nil
}

// offer fills the view for a task. Nothing else goes over all the sites.
func (m *meta) offer(now protocol.Time, task *protocol.Job) {
	offers := m.view.Offers[:0]
	onlyNodes := task.Command == nil && task.Request == nil && !slots.HasNeeds(task)
	var d protocol.Duration // of such a task, on a site of that speed
	var speed float64
	for _, s := range m.sites {
		if onlyNodes && s.plain && task.Nodes <= s.Nodes {
			if d == 0 || s.Speed != speed {
				d, speed = s.duration(task), s.Speed
			}
			offers = append(offers, policy.Offer{Site: s.Name, Rank: s.rank, Completion: s.earliest(task.Nodes, d, now).Add(d)})
			continue
		}
		if !s.suits(task) || !s.holds(task, now) {
			continue
		}
		transfer, reachable := m.inputs.transferTime(task, s)
		if reachable {
			offers = append(offers, policy.Offer{Site: s.Name, Rank: s.rank, Completion: s.completion(task, now, now.Add(transfer))})
		}
	}
	if task.Recorded != nil { // which no policy may see
		task = new(*task)
		task.Recorded = nil
	}
	m.view.Now, m.view.Job, m.view.Offers = now, task, m.elsewhere(now, task, offers)
}

// strandOrReject deals with a task that no site can take now, and appends its wait
// if that is news. Workers come and go, so no command is too wide for good.
func (m *meta) strandOrReject(ctx actors.Context, task *protocol.Job, waits []protocol.Wait) []protocol.Wait {
	largeEnough := func(s *site) bool { return s.suits(task) && s.largeEnough(task) }
	if task.Command == nil && !slices.ContainsFunc(m.sites, largeEnough) {
		end(ctx, task, protocol.Rejected, m.whyNever(task))
		return waits
	}
	usable := func(s *site) bool { return largeEnough(s) && m.inputs.reach(task, s) }
	if task.Command == nil && !slices.ContainsFunc(m.sites, usable) {
		end(ctx, task, protocol.Rejected, "its inputs can reach no site that is large enough")
		return waits
	}
	again := m.stranded.add(task)
	if again {
		return waits
	}
	return append(waits, protocol.Wait{Job: task.ID, Why: waitsForSite})
}

// whyNever explains why no site is large enough for a task.
func (m *meta) whyNever(task *protocol.Job) string {
	for _, s := range m.sites {
		if s.shared != nil && s.suits(task) && s.Nodes >= task.Nodes {
			_, _, refusal := s.Cluster.Resolve(*task)
			return fmt.Sprintf("no site can hold it; on %s, %v", s.Name, refusal)
		}
	}
	return fmt.Sprintf("it needs %d nodes, and no site has as many", task.Nodes)
}

// An assignment is a task that a site is about to be sent.
type assignment struct {
	task       *protocol.Job
	completion protocol.Time
}

func (m *meta) assign(ctx actors.Context, s *site, task *protocol.Job, completion protocol.Time, why string) {
	if len(s.assigned) > 0 && (s.why != why || len(s.assigned) == tasksPerMessage) { // a message has one reason
		m.sendAssigned(ctx, s)
	}
	s.assigned, s.why = append(s.assigned, assignment{task, completion}), why
}

func (m *meta) sendAssigned(ctx actors.Context, s *site) {
	submit := &protocol.Submit{Why: s.why, Jobs: m.assignedJobs(ctx.Self(), s), Expected: make([]protocol.Time, len(s.assigned))}
	for i, a := range s.assigned {
		submit.Expected[i] = a.completion
	}
	ctx.Send(s.batch, submit)
	s.assigned = nil
}

// assignedJobs returns the tasks that a site is to be sent. Jobs are large, so those that go
// on as they came, as all do in a class of one site, stay in the memory of their Submit.
func (m *meta) assignedJobs(self protocol.Address, s *site) []protocol.Job {
	n := len(s.assigned)
	if !s.followed && leads(s.assigned, m.submitted) {
		jobs := m.submitted[:n:n]
		m.submitted = m.submitted[n:]
		return jobs
	}
	jobs := make([]protocol.Job, n)
	for i, a := range s.assigned {
		jobs[i] = *a.task
		if s.followed {
			jobs[i].Return = self
		}
	}
	return jobs
}

// leads reports whether the assigned tasks are the first of some jobs, in their order.
func leads(assigned []assignment, jobs []protocol.Job) bool {
	for i, a := range assigned {
		if i == len(jobs) || a.task != &jobs[i] {
			return false
		}
	}
	return true
}
