package batch

import (
	"errors"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A cause is a reason to wait, in words or as a code, without its numbers.
type cause struct {
	why  string
	code protocol.Cause
}

func causeOf(w policy.Wait) cause {
	if w.Reason != nil {
		return cause{code: w.Reason.Cause}
	}
	return cause{why: w.Why}
}

// noteWaits keeps the policy's reasons for the trace.
func (b *batch) noteWaits(reasons []policy.Wait) error {
	if len(reasons) == 0 {
		return nil
	}
	b.waits = slices.Grow(b.waits, len(reasons))
	queue, free := b.view.Queue, b.view.Free.Len()
	first := len(b.waits)
	ahead := len(queue)
	for _, w := range slices.Backward(reasons) {
		var j *job
		if w.Job != nil {
			j = b.jobs[w.Job.ID]
		}
		if j == nil || j.place != planned || j.BatchJob != w.Job {
			return errors.New("explained the wait of a job that is not queued")
		}
		if b.showsAll {
			ahead = w.Ahead
		} else {
			ahead = indexBefore(queue, ahead, w.Job)
		}
		// A job that was only pushed back by a higher priority is new to the policy.
		if !j.overtaken || j.waitsFor != causeOf(w) {
			b.waits = append(b.waits, protocol.Wait{
				Job: j.ID, Why: w.Why, Reason: w.Reason, Score: w.Score, Free: free, Ahead: ahead, Until: w.Until,
			})
		}
		j.waitsFor, j.overtaken = causeOf(w), false
	}
	slices.Reverse(b.waits[first:])
	return nil
}

// indexBefore finds a queued job. Reasons are mostly for the newest jobs and in their
// order, so it first searches backwards from where the last search ended.
func indexBefore(queue []*policy.BatchJob, last int, j *policy.BatchJob) int {
	i := lastIndex(queue[:last], j)
	if i < 0 {
		return lastIndex(queue, j)
	}
	return i
}

// noteWait keeps a reason of the batch system's own, unless it is the job's last.
func (b *batch) noteWait(j *job, why string, ahead int) {
	if j.waitsFor.why != why {
		j.waitsFor = cause{why: why}
		b.waits = append(b.waits, protocol.Wait{Job: j.spec.ID, Why: why, Free: b.view.Free.Len(), Ahead: ahead})
	}
}

// isOver reports whether a wait has ended since it was noted.
func (b *batch) isOver(w protocol.Wait) bool {
	j := b.jobs[w.Job]
	return j == nil || j.place == running
}

func (b *batch) sendWaits(ctx actors.Context) {
	if len(b.waits) > 0 {
		ctx.Send(protocol.Record, &protocol.Waiting{Jobs: b.waits})
	}
	b.waits = nil
}

func lastIndex(queue []*policy.BatchJob, j *policy.BatchJob) int {
	i := len(queue) - 1
	for i >= 0 && queue[i] != j {
		i--
	}
	return i
}
