// Package slurm is the batch policy that behaves as Slurm does. It looks at its queue
// only when a timer says so. A main pass starts jobs in order, up to the first in each
// partition that does not fit. A backfilling pass plans the whole queue afresh, and
// starts the jobs that delay none before them.
//
// The behaviour is that of Slurm's manual and of recorded runs. The package does not
// know slurm.conf: it gets a protocol.Slurm, and parts like any other policy.
package slurm

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/batch/slurm/multifactor"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Register adds the policy "slurm" to r, and its order and placement for any policy.
func Register(r *actors.Registry) {
	actors.Provide[policy.NewBatch](r, "slurm", newScheduler)
	actors.Provide[policy.NewOrder](r, "multifactor", func(o policy.BatchOptions) policy.Order { return multifactor.New(o.Site) })
	actors.Provide[policy.NewPlace](r, "consecutive", func(policy.BatchOptions) policy.Place { return new(consecutive) })
}

type scheduler struct {
	settings protocol.Slurm
	parts    policy.Parts
	// origin is the time of day at time zero. Plans are rounded by the clock on the wall.
	origin protocol.Duration

	queue  queue
	timers timers
	site   site
	// admitWake is when the part that admits jobs may change its mind, or zero.
	admitWake protocol.Time

	// The rest belongs to the current decision.
	view      *policy.BatchView
	plan      policy.BatchPlan
	prospects []prospect
}

func newScheduler(o policy.BatchOptions) policy.Batch {
	config := cmp.Or(o.Site, &protocol.BatchConfig{})
	s := &scheduler{
		settings: protocol.DefaultSlurm(),
		parts:    *cmp.Or(o.Parts, &policy.Parts{}),
		origin:   protocol.Duration(config.Origin) * protocol.Second % protocol.Day,
	}
	if config.Slurm != nil {
		s.settings = *config.Slurm
	}
	if s.parts.Place == nil {
		s.parts.Place = new(consecutive)
	}
	s.queue = newQueue(s.parts.Order, config)
	s.timers = newTimers(&s.settings)
	return s
}

// OrdersQueue implements policy.Composed.
func (*scheduler) OrdersQueue() bool { return true }

// Decide implements policy.Batch. A pass does not see what happens at its own instant, since
// a log cuts off fractions of seconds: its events were a little later than it says.
func (s *scheduler) Decide(view *policy.BatchView) policy.BatchPlan {
	s.view, s.plan = view, policy.BatchPlan{}
	changed := s.changed()
	if s.parts.Admit != nil {
		s.admitWake = s.parts.Admit.Begin(view)
	}
	s.queue.update(view)
	due := s.timers.ring(view.Now, len(s.queue.entries) == 0)
	if due != (passes{}) {
		s.run(due)
	}
	s.queue.add(view.Queue[len(view.Queue)-view.Arrived:])
	if changed {
		s.timers.notice(view.Now)
	}
	s.plan.Wake = s.timers.next(len(s.queue.entries) == 0)
	if s.admitWake > view.Now {
		s.plan.Wake = min(s.plan.Wake, s.admitWake)
	}
	return s.plan
}

// changed reports whether something has happened that may let a job start.
func (s *scheduler) changed() bool {
	v := s.view
	return v.Arrived+len(v.Ended)+len(v.Cancelled) > 0 || v.Disturbed || s.admitWake != 0 && s.admitWake <= v.Now
}

func (s *scheduler) run(due passes) {
	s.queue.sort()
	s.site.load(s.view, due.backfill)
	s.prospects = nil
	switch {
	case due.full:
		s.mainPass(0)
		s.timers.resting = !s.anyFits()
	case due.quick:
		s.mainPass(s.settings.Depth)
	}
	if due.backfill {
		s.backfillPass()
	}
	if len(s.plan.Start) > 0 {
		s.queue.dropStarted()
		s.timers.dirty = true
	}
}

// anyFits reports whether some queued job has room now. If none has, no pass can start
// a job until something happens.
func (s *scheduler) anyFits() bool {
	for _, e := range s.queue.entries {
		if !e.started && s.mayStart(e) && s.held(e) == nil {
			return true
		}
	}
	return len(s.view.Reserved) > 0 // those pass with time alone
}

// held returns the limit that keeps a job from starting, or nil.
func (s *scheduler) held(e *entry) *protocol.Reason {
	if s.parts.Admit == nil {
		return nil
	}
	return s.parts.Admit.Check(e.BatchJob)
}

// limitCheck is the time between Slurm's searches for jobs that are past their walltime.
const limitCheck = 30 * protocol.Second

// tryStart starts a job if it has room now, or can make room.
func (s *scheduler) tryStart(e *entry, why string) bool {
	if !s.mayStart(e) {
		return false
	}
	shares := s.place(e, s.site.roomsNow(e))
	if shares == nil {
		shares = s.preemptFor(e)
	}
	end := s.view.Now.Add(e.Estimate)
	s.site.occupy(shares, end)
	for _, p := range s.prospects {
		if p.victims != nil {
			p.site.occupy(shares, end)
		}
	}
	if s.parts.Admit != nil {
		s.parts.Admit.Start(e.BatchJob, shares)
	}
	e.started = true
	// A main pass at this instant may have told the job why it waits.
	s.plan.Wait = slices.DeleteFunc(s.plan.Wait, func(w policy.Wait) bool { return w.Job == e.BatchJob })
	s.plan.Start = append(s.plan.Start, policy.Start{
		Job: e.BatchJob, Shares: shares, Why: why, Score: s.queue.score(e), Overrun: s.settings.OverTime + limitCheck,
	})
	return true
}

// mayStart reports whether a job has room now, if need be by preempting others.
func (s *scheduler) mayStart(e *entry) bool { return s.prospectOf(e).site.fitsNow(e) }

// explain records why a job waits, unless that is known already. A full queue would
// else fill the trace at every pass.
func (s *scheduler) explain(e *entry, kind wait, reason func() *protocol.Reason, until protocol.Time) {
	if e.told&kind == 0 {
		e.told |= kind
		ahead, _ := slices.BinarySearchFunc(s.queue.entries, e, compareEntries)
		ahead = max(ahead-len(s.plan.Start), 0)
		s.plan.Wait = append(s.plan.Wait, policy.Wait{Job: e.BatchJob, Reason: reason(), Score: s.queue.score(e), Ahead: ahead, Until: until})
	}
}

// A wait is a kind of reason, each of which a job is given at most once.
type wait uint8

const (
	waitLimit wait = 1 << iota
	waitBehind
	waitRoom
	waitPlanned
)
