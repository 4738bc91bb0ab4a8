package batch

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A comeback is a preempted job that is not yet queued again.
type comeback struct {
	job *job
	at  protocol.Time
	why string
}

// preempt kills a running job for the sake of another.
func (b *batch) preempt(ctx actors.Context, p policy.Preemption) error {
	if p.Job == nil || p.For == nil {
		return errors.New("gave a preemption without its Job or its For")
	}
	j := b.jobs[p.Job.ID]
	if j == nil || j.place != running {
		return fmt.Errorf("preempted job %s, which is no running job of the site's own", p.Job.ID)
	}
	fate, why := b.fateOf(j), fmt.Sprintf("job %s preempted it", p.For.ID)
	if fate == protocol.FateSpare {
		return fmt.Errorf("preempted job %s, whose partition or QOS forbids that", j.ID)
	}
	b.kill(ctx, j, why)
	b.view.Disturbed = true
	if fate == protocol.FateCancel {
		b.finish(j, protocol.Outcome{State: protocol.Killed, Reason: why})
		return nil
	}
	b.requeueAfter(ctx, j, p.Delay, why)
	return nil
}

// requeueAfter lets a job that was stopped through no fault of its own come back later.
func (b *batch) requeueAfter(ctx actors.Context, j *job, delay protocol.Duration, why string) {
	j.setbacks.Preemptions++
	j.place = preempted
	back := comeback{j, b.view.Now.Add(delay), why}
	b.comebacks = append(b.comebacks, back)
	ctx.Send(protocol.Record, &protocol.Requeued{Job: j.ID, Why: why})
	if back.at > b.view.Now {
		b.waits = append(b.waits, protocol.Wait{Job: j.ID, Reason: &protocol.Reason{Cause: protocol.NotBefore, Have: int64(back.at)}})
	} else {
		// It comes back in a step of its own. So if jobs preempt each other without
		// end, the clock ends the run.
		ctx.Settle(actors.BatchLevel)
	}
}

// requeuePreempted queues the preempted jobs whose delay is over.
func (b *batch) requeuePreempted() {
	b.comebacks = slices.DeleteFunc(b.comebacks, func(c comeback) bool {
		if c.job.place == preempted && c.at <= b.view.Now {
			b.requeue(c.job, c.why)
		}
		return c.job.place != preempted
	})
}

// nextComeback returns when requeuePreempted next has work to do, or Never.
func (b *batch) nextComeback() protocol.Time {
	next := protocol.Never
	for _, c := range b.comebacks {
		next = min(next, c.at)
	}
	return next
}
