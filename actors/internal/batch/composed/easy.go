package composed

import (
	"slices"

	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/internal/batch/shortlist"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// fcfs starts the head of the queue while it fits.
type fcfs struct{ *scheduler }

func (f fcfs) Decide(v *policy.BatchView) policy.BatchPlan {
	rest := f.startHeads(f.beginAfresh(v))
	if len(rest) > 0 {
		f.explainReserved(pool.Slot{Job: rest[0], Start: protocol.Never}, 0)
		f.explainBehind(rest[0], rest[1:], 1)
	}
	return f.plan
}

// easy is FCFS, after which later jobs start if they do not delay the head of the
// queue.
type easy struct {
	*scheduler
	waiting []*policy.BatchJob // only kept for its memory
	// index serves a queue that no part reorders or thins out.
	index shortlist.Index[pool.Kind]
}

func newEasy(s *scheduler) policy.Batch {
	return &easy{scheduler: s, index: shortlist.New(pool.KindOf)}
}

func (e *easy) Decide(v *policy.BatchView) policy.BatchPlan {
	queue := e.startHeads(e.beginAfresh(v))
	e.index.Cancel(v.Cancelled)
	for _, s := range e.plan.Start {
		e.index.Drop(s.Job)
	}
	for len(queue) > 0 {
		head := e.space.Earliest(queue[0])
		e.space.Take(head)
		waiting, unseen := e.backfill(head.Job, e.backfillOld(queue))
		if e.stillAdmits(head.Job) {
			e.explainAll(head, waiting, unseen)
			break
		}
		// The head has come to a limit, and so blocks nobody any more.
		e.space.Give(head)
		queue = e.startHeads(slices.Concat(waiting, unseen))
	}
	e.waiting = slices.Delete(e.waiting, 0, len(e.waiting))
	return e.plan
}

// backfillOld starts the jobs that fit among those which have waited before, if the index
// serves. It returns the jobs behind the head that are left to look at.
func (e *easy) backfillOld(queue []*policy.BatchJob) []*policy.BatchJob {
	old := len(queue) - e.view.Arrived
	if e.ordersQueue || old < 1 {
		return queue[1:]
	}
	// The head is among these, and does not fit.
	for job := range e.index.Fitting(queue[:old], e.space.Fits) {
		e.startBehindHead(job)
	}
	return queue[old:]
}

// backfill starts the jobs that fit now, until it has passed over as many as the
// depth allows or the head is no longer admitted. It returns the jobs that it passed
// over, and those that it did not look at.
func (e *easy) backfill(head *policy.BatchJob, queue []*policy.BatchJob) (waiting, unseen []*policy.BatchJob) {
	e.waiting = slices.Delete(e.waiting, 0, len(e.waiting))
	for len(queue) > 0 && 1+len(e.waiting) < e.depth {
		job := queue[0]
		queue = queue[1:]
		if !e.stillAdmits(job) {
			continue
		}
		if !e.space.Fits(job) {
			e.waiting = append(e.waiting, job)
			continue
		}
		e.startBehindHead(job)
		if !e.admits(head) {
			break
		}
	}
	return e.waiting, queue
}

func (e *easy) explainAll(head pool.Slot, waiting, unseen []*policy.BatchJob) {
	e.explainReserved(head, 0)
	for i := 0; i < len(waiting) && len(e.unexplained) > 0; i++ {
		if e.unexplained[waiting[i]] {
			e.explain(policy.Wait{Job: waiting[i], Reason: e.whyNotBefore(head.Job, waiting[i]), Ahead: 1 + i})
		}
	}
	e.explainBehind(head.Job, unseen, 1+len(waiting))
}

// startBehindHead starts a job that fits beside the head's reservation.
func (s *scheduler) startBehindHead(job *policy.BatchJob) {
	slot, _ := s.space.Fit(job)
	s.space.Take(slot)
	s.start(slot, startedBackfilled)
}

// whyNotBefore explains why a job cannot pass the head.
func (s *scheduler) whyNotBefore(head, job *policy.BatchJob) *protocol.Reason {
	reason := s.space.WhyNot(job)
	if reason.Cause == protocol.WouldDelay && len(s.view.Reserved) == 0 {
		reason.Name = string(head.ID)
	}
	return reason
}
