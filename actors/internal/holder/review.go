package holder

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/alarm"
	"github.com/gridstage/gridstage/protocol"
)

// A waiter is one dependency of a job.
type waiter struct {
	job          *job
	needsSuccess bool
}

// await counts the dependencies of a new job, and applies the ends that are known.
func (h *holder) await(j *job) {
	hold := j.spec.Hold
	hold.Until = max(hold.Until, j.spec.Submit)
	for i, id := range slices.Concat(hold.After, hold.AfterAny) {
		w := waiter{job: j, needsSuccess: i < len(hold.After)}
		j.unmet++
		if e, ok := h.ends[id]; ok {
			w.apply(id, e)
			continue
		}
		h.waiters[id] = append(h.waiters[id], w)
		h.wait(j, protocol.Reason{Cause: protocol.Dependency, Name: string(id)})
	}
}

// apply meets the dependency, or dooms its job.
func (w waiter) apply(id protocol.JobID, e end) {
	j, hold := w.job, w.job.spec.Hold
	j.unmet--
	hold.Until = max(hold.Until, e.at.Add(hold.Delay))
	if w.needsSuccess && e.state != protocol.Succeeded && j.doom == "" {
		j.doom = fmt.Sprintf("it needed job %s to succeed, which ended as %s", id, e.state)
	}
}

// review releases the due jobs that nothing holds any more, and kills those that are
// doomed, which makes others due.
func (h *holder) review(ctx actors.Context) {
	for len(h.due) > 0 {
		due := h.due
		h.due = nil
		slices.SortFunc(due, byArrival)
		for _, j := range slices.Compact(due) {
			switch obstacle := j.obstacle(); {
			case h.held[j.spec.ID] != j:
			case j.doom != "":
				h.kill(ctx, j, j.doom)
			case obstacle != nil && obstacle.Cause == protocol.NeverMet && !j.spec.Hold.Patient:
				h.kill(ctx, j, obstacle.String())
			case obstacle != nil:
				h.wait(j, *obstacle)
			case j.unmet > 0:
			case j.spec.Hold != nil && j.spec.Hold.Until > ctx.Now():
				h.waitForTime(ctx, j)
			case throttled(&j.spec):
				h.joinLine(j)
			default:
				h.release(j, nil)
			}
		}
	}
	// The places that ends have freed go to the oldest jobs, whenever those came in line.
	for _, a := range h.moved {
		h.advance(a)
	}
	h.moved = nil
}

func (h *holder) waitForTime(ctx actors.Context, j *job) {
	until := j.spec.Hold.Until
	if h.timed[until] == nil {
		ctx.SendAt(until, ctx.Self(), &alarm.Ring{})
	}
	h.timed[until] = append(h.timed[until], j)
	h.wait(j, protocol.Reason{Cause: protocol.NotBefore, Have: int64(until)})
}

func (h *holder) joinLine(j *job) {
	hold := j.spec.Hold
	a := h.arrays[hold.Array]
	if a == nil {
		a = new(array)
		h.arrays[hold.Array] = a
	}
	i, _ := slices.BinarySearchFunc(a.line, j, byArrival)
	a.line, h.moved = slices.Insert(a.line, i, j), append(h.moved, a)
	h.wait(j, protocol.Reason{Cause: protocol.Throttled, Name: string(hold.Array), Have: int64(hold.Throttle)})
}

// advance releases as many jobs of an array as its throttle allows.
func (h *holder) advance(a *array) {
	for ; len(a.line) > 0; a.line = a.line[1:] {
		j := a.line[0]
		if h.held[j.spec.ID] != j {
			continue
		}
		if a.active >= j.spec.Hold.Throttle {
			return
		}
		a.active++
		h.release(j, a)
	}
}

func (h *holder) release(j *job, a *array) {
	delete(h.held, j.spec.ID)
	if !j.submitted {
		h.passed[j.spec.ID] = passedJob{to: j.spec.To, arrival: j.arrival, array: a}
	}
	h.released = append(h.released, j)
}

// wait records a reason, unless its cause is the job's last.
func (h *holder) wait(j *job, reason protocol.Reason) {
	if j.waitsFor.Cause != reason.Cause {
		j.waitsFor = reason
		h.waits = append(h.waits, protocol.Wait{Job: j.spec.ID, Reason: &reason})
	}
}
