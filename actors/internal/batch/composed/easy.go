package composed

import (
	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// fcfs starts the head of the queue while it fits.
type fcfs struct{ *scheduler }

func (f fcfs) Decide(v *policy.BatchView) policy.BatchPlan {
	rest := f.startHeads(f.begin(v))
	if len(rest) > 0 {
		f.explainReserved(pool.Slot{Job: rest[0], Start: protocol.Never}, 0)
		f.explainBehind(rest[0], rest[1:], 1)
	}
	return f.plan
}

// easy is FCFS, after which later jobs start if they do not delay the head of the
// queue.
type easy struct{ *scheduler }

func (e easy) Decide(v *policy.BatchView) policy.BatchPlan {
	rest := e.startHeads(e.begin(v))
	if len(rest) == 0 {
		return e.plan
	}
	head := e.space.Earliest(rest[0])
	e.space.Take(head)
	e.explainReserved(head, 0)

	ahead := 1
	for rest = rest[1:]; len(rest) > 0 && ahead < e.depth; rest = rest[1:] {
		job := rest[0]
		if !e.stillAdmits(job) {
			continue
		}
		if slot, fits := e.space.Fit(job); fits {
			e.space.Take(slot)
			e.start(slot, startedBackfilled)
			continue
		}
		if len(e.unexplained) > 0 && e.unexplained[job] {
			e.explain(policy.Wait{Job: job, Reason: e.whyNotBefore(head.Job, job), Ahead: ahead})
		}
		ahead++
	}
	e.explainBehind(head.Job, rest, ahead)
	return e.plan
}

// whyNotBefore explains why a job cannot pass the head.
func (e easy) whyNotBefore(head, job *policy.BatchJob) *protocol.Reason {
	reason := e.space.WhyNot(job)
	if reason.Cause == protocol.WouldDelay && len(e.view.Reserved) == 0 {
		reason.Name = string(head.ID)
	}
	return reason
}
