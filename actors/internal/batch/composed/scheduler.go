package composed

import (
	"cmp"
	"math"
	"slices"

	"github.com/gridstage/gridstage/actors/internal/batch/parts"
	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// noDepth is the depth of a policy that plans for all the jobs that it is given.
const noDepth = math.MaxInt

// A scheduler is what the three policies have in common: it asks the parts, and
// writes the plan.
type scheduler struct {
	policy.Parts
	space space
	// namesNodes says that the space is a pool.Timeline.
	namesNodes bool
	// ordersQueue says that the view has all queued jobs in order of arrival. Depth
	// is how many of those that stay queued are then planned for.
	ordersQueue bool
	depth       int
	// qosRanks has the priority of each QOS, where the site preempts by QOS.
	qosRanks map[string]int

	// unexplained has the queued jobs that are owed a reason, and limited those whose
	// last reason was that they were not admitted.
	unexplained, limited map[*policy.BatchJob]bool
	// head is the last job that blocked the queue.
	head *policy.BatchJob

	view  *policy.BatchView
	plan  policy.BatchPlan
	queue []*policy.BatchJob // only kept for its memory
}

func newScheduler(options policy.BatchOptions) *scheduler {
	site := options.Site
	s := &scheduler{
		Parts:       *options.Parts,
		space:       new(counted),
		depth:       noDepth,
		unexplained: map[*policy.BatchJob]bool{},
		limited:     map[*policy.BatchJob]bool{},
	}
	s.namesNodes = options.ByNodes || site.Cluster != nil || s.Place != nil || s.Preempt != nil
	if s.namesNodes {
		s.space = &pool.Timeline{Place: s.Place}
	}
	hasTiers := site.Cluster != nil && slices.ContainsFunc(site.Cluster.Partitions, func(p protocol.Partition) bool { return p.Tier != 0 })
	s.ordersQueue = s.Order != nil || s.Admit != nil || s.Preempt != nil || hasTiers
	if s.ordersQueue && site.Depth > 0 {
		s.depth = site.Depth
	}
	if site.Preempt == "qos" && site.Accounting != nil {
		s.qosRanks = map[string]int{}
		for _, qos := range site.Accounting.QOS {
			s.qosRanks[qos.Name] = qos.Priority
		}
	}
	return s
}

// OrdersQueue implements policy.Composed.
func (s *scheduler) OrdersQueue() bool { return s.ordersQueue }

// open begins a plan, and notes which jobs have come and gone.
func (s *scheduler) open(v *policy.BatchView) {
	// What is left behind in a list would keep jobs that have ended.
	clear(s.plan.Start)
	clear(s.plan.Wait)
	s.queue = slices.Delete(s.queue, 0, len(s.queue))
	s.view, s.plan = v, policy.BatchPlan{Start: s.plan.Start[:0], Wait: s.plan.Wait[:0], Wake: protocol.Never}
	for _, job := range v.Cancelled {
		s.forget(job)
	}
	if len(v.Queue) == 0 {
		s.head = nil
	}
	for _, job := range v.Queue[len(v.Queue)-v.Arrived:] {
		s.unexplained[job] = true
	}
}

// begin opens a decision, and returns the jobs that may start, in their order.
func (s *scheduler) begin(v *policy.BatchView) []*policy.BatchJob {
	s.open(v)
	if !s.ordersQueue {
		return v.Queue
	}
	s.queue = append(s.queue, v.Queue...)
	if !slices.IsSortedFunc(s.queue, s.byStanding) {
		slices.SortStableFunc(s.queue, s.byStanding)
	}
	if s.Order != nil {
		s.Order.Sort(v, s.queue)
	}
	if s.Admit == nil {
		return s.queue
	}
	wake := s.Admit.Begin(v)
	if wake > v.Now {
		s.plan.Wake = wake
	}
	return slices.DeleteFunc(s.queue, func(job *policy.BatchJob) bool { return !s.admits(job) })
}

// beginAfresh is begin for a policy that keeps no plan between decisions.
func (s *scheduler) beginAfresh(v *policy.BatchView) []*policy.BatchJob {
	queue := s.begin(v)
	if len(queue) > 0 {
		s.space.Reset(v)
	}
	return queue
}

// byStanding is the default order. It puts a job before those that it may preempt.
// deep.keyOf must agree with it.
func (s *scheduler) byStanding(a, b *policy.BatchJob) int {
	order := cmp.Compare(parts.Tier(b), parts.Tier(a))
	if order == 0 && s.qosRanks != nil {
		order = cmp.Compare(s.qosRanks[b.Terms.QOS], s.qosRanks[a.Terms.QOS])
	}
	return cmp.Or(order, parts.ByPriority(a, b))
}

// limitOf returns why a job is not admitted, or nil if it is.
func (s *scheduler) limitOf(job *policy.BatchJob) *protocol.Reason {
	if s.Admit == nil {
		return nil
	}
	return s.Admit.Check(job)
}

// admits reports whether a job may start, and explains it when that changes.
func (s *scheduler) admits(job *policy.BatchJob) bool {
	reason := s.limitOf(job)
	switch {
	case reason != nil && !s.limited[job]:
		s.explainLimited(job, reason)
	case reason == nil && s.limited[job]:
		delete(s.limited, job)
		s.unexplained[job] = true
	}
	return reason == nil
}

// stillAdmits is admits for a job that was admitted when the decision began.
func (s *scheduler) stillAdmits(job *policy.BatchJob) bool {
	return len(s.plan.Start) == 0 || s.admits(job)
}

// startHeads starts jobs from the front of the queue until one does not fit, and
// returns the queue from that one on.
func (s *scheduler) startHeads(queue []*policy.BatchJob) []*policy.BatchJob {
	for i, job := range queue {
		if s.stillAdmits(job) && !s.startFirst(job) {
			return queue[i:]
		}
	}
	return nil
}

// startFirst starts the first admitted job, if need be by preempting others. If that
// fails, the job is the head.
func (s *scheduler) startFirst(job *policy.BatchJob) (started bool) {
	slot, fits := s.space.Fit(job)
	if fits {
		s.space.Take(slot)
		s.start(slot, startedFirst)
		return true
	}
	if s.Preempt != nil && s.startByPreempting(job, s.space.(*pool.Timeline)) {
		return true
	}
	if job != s.head {
		s.head, s.unexplained[job] = job, true
	}
	return false
}

// startByPreempting starts a job if running jobs can make way for it on a timeline
// that has no queued job's reservation.
func (s *scheduler) startByPreempting(job *policy.BatchJob, free *pool.Timeline) bool {
	victims := slices.DeleteFunc(slices.Clone(s.Preempt.Victims(s.view, job)), func(victim *policy.BatchJob) bool {
		return victim.Claimed || slices.ContainsFunc(s.plan.Preempt, func(p policy.Preemption) bool { return p.Job == victim })
	})
	victims, slot := free.MakeWay(job, victims)
	if victims == nil {
		return false
	}
	for _, victim := range victims {
		s.plan.Preempt = append(s.plan.Preempt, policy.Preemption{Job: victim, For: job})
	}
	free.Take(slot)
	s.start(slot, startedPreempting)
	return true
}

func (s *scheduler) start(slot pool.Slot, why string) {
	s.forget(slot.Job)
	s.plan.Start = append(s.plan.Start, policy.Start{Job: slot.Job, Shares: slot.Shares, Why: why, Score: s.score(slot.Job)})
	if s.Admit != nil {
		s.Admit.Start(slot.Job, slot.Shares)
	}
}

func (s *scheduler) explain(w policy.Wait) {
	s.forget(w.Job)
	w.Score = s.score(w.Job)
	s.plan.Wait = append(s.plan.Wait, w)
}

// forget drops what is noted about a job's reasons.
func (s *scheduler) forget(job *policy.BatchJob) {
	delete(s.unexplained, job)
	delete(s.limited, job)
}

func (s *scheduler) explainLimited(job *policy.BatchJob, limit *protocol.Reason) {
	s.explain(policy.Wait{Job: job, Reason: limit})
	s.limited[job] = true
}

// explainReserved gives the reason of a job with a reservation, if it is owed one.
func (s *scheduler) explainReserved(slot pool.Slot, ahead int) {
	if !s.unexplained[slot.Job] {
		return
	}
	w := policy.Wait{Job: slot.Job, Reason: s.space.WhyNot(slot.Job), Ahead: ahead}
	if slot.Start != protocol.Never {
		w.Until = slot.Start
	}
	s.explain(w)
}

// explainBehind gives the reason of the jobs that wait only for their turn. Those
// that are owed one are mostly at the back.
func (s *scheduler) explainBehind(head *policy.BatchJob, jobs []*policy.BatchJob, ahead int) {
	first := len(s.plan.Wait)
	reason := behind(head)
	for i := len(jobs) - 1; i >= 0 && len(s.unexplained) > 0; i-- {
		if s.unexplained[jobs[i]] {
			s.explain(policy.Wait{Job: jobs[i], Reason: reason, Ahead: ahead + i})
		}
	}
	slices.Reverse(s.plan.Wait[first:])
}

func behind(head *policy.BatchJob) *protocol.Reason {
	return &protocol.Reason{Cause: protocol.Behind, Name: string(head.ID)}
}

func (s *scheduler) score(job *policy.BatchJob) *protocol.Score {
	if scorer, ok := s.Order.(policy.Scorer); ok {
		return scorer.Score(job)
	}
	return nil
}
