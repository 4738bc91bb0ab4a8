// Package holder keeps jobs out of every queue until their dependencies, their
// time and their array's throttle allow. It does not know what kind of scheduler a
// job is for, so it serves them all, on any site.
//
// It hears of an end as the job's Owner, and remembers every such end. A standing grid
// has a ledger for that. So of the jobs that users submit there, the holder keeps
// nothing once they have left, and is told the ends that they wait for, unless they name it
// as their Owner.
package holder

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/alarm"
	"github.com/gridstage/gridstage/protocol"
)

// level lets the jobs that an instant releases arrive before a batch system decides.
const level = actors.BatchLevel - 1

// Register adds the holder to r.
func Register(r *actors.Registry) {
	r.Messages(&protocol.Submit{}, &protocol.Cancel{}, &protocol.Ended{}, &protocol.Concluded{}, &protocol.Began{},
		&protocol.Amend{}, &alarm.Ring{})
	actors.Register(r, func(actors.Context, *protocol.HolderConfig) (actors.Actor, error) {
		return &holder{
			held:    map[protocol.JobID]*job{},
			waiters: map[protocol.JobID][]waiter{},
			timed:   map[protocol.Time][]*job{},
			arrays:  map[protocol.JobID]*array{},
			passed:  map[protocol.JobID]passedJob{},
			ends:    map[protocol.JobID]end{},

			watchers: map[protocol.JobID][]*condition{},
		}, nil
	})
}

type holder struct {
	// A held job is among the waiters for other jobs, or timed, or in its array's
	// line. Those lists may also have jobs that are not held any more.
	held    map[protocol.JobID]*job
	waiters map[protocol.JobID][]waiter
	timed   map[protocol.Time][]*job
	arrays  map[protocol.JobID]*array
	// watchers are like waiters, for Conditions.
	watchers map[protocol.JobID][]*condition

	passed   map[protocol.JobID]passedJob
	ends     map[protocol.JobID]end
	arrivals int

	// due and moved are the jobs and the arrays to look at again. The rest is to be sent.
	due      []*job
	moved    []*array
	released []*job
	waits    []protocol.Wait
}

type job struct {
	spec    protocol.Job
	arrival int
	// submitted says that a user of a standing grid has submitted it, and that another hears of its end.
	submitted bool
	// unmet counts the jobs that it still waits for. Doom, if set, says why it never
	// can run.
	unmet int
	doom  string
	// conditions follow those of its Hold.
	conditions []*condition
	// waitsFor is the last reason that was recorded.
	waitsFor protocol.Reason
}

// A passedJob has gone on to its scheduler.
type passedJob struct {
	to      protocol.Address
	arrival int
	// array is set if the job counts against a throttle.
	array *array
}

type end struct {
	state protocol.State
	at    protocol.Time
}

// An array has the jobs that only its throttle holds, and counts those that have passed.
type array struct {
	line   []*job
	active int
}

func (h *holder) Receive(ctx actors.Context, from protocol.Address, msg protocol.Message) error {
	switch m := msg.(type) {
	case *protocol.Submit:
		if err := h.admit(m.Jobs, from == protocol.Users); err != nil {
			return err
		}
	case *protocol.Cancel:
		h.cancel(ctx, m)
	case *alarm.Ring:
		h.due = append(h.due, h.timed[ctx.Now()]...)
		delete(h.timed, ctx.Now())
	case *protocol.Ended:
		for i := range m.Outcomes {
			h.noteEnd(m.Outcomes[i].Job, end{m.Outcomes[i].State, m.Outcomes[i].Finish})
		}
		// More ends may follow, and all that they release goes on in order of arrival.
		if len(h.due)+len(h.moved) > 0 {
			ctx.Settle(level)
		}
		return nil
	case *protocol.Concluded:
		for i, id := range m.Jobs {
			h.applyEnd(id, end{m.States[i], ctx.Now()})
		}
	case *protocol.Began:
		for _, id := range m.Jobs {
			h.applyToConditions(id, end{at: ctx.Now()})
		}
	case *protocol.Amend:
		h.amend(ctx, m.Jobs)
	case *protocol.Settled:
	default:
		return actors.Unexpected(msg)
	}
	h.review(ctx)
	h.send(ctx)
	return nil
}

func (h *holder) admit(specs []protocol.Job, submitted bool) error {
	var conditions []*condition
	for _, spec := range specs {
		if h.held[spec.ID] != nil {
			return fmt.Errorf("job %s was submitted twice", spec.ID)
		}
		if throttled(&spec) {
			spec.Owner = cmp.Or(spec.Owner, protocol.Holder)
			if spec.Owner != protocol.Holder {
				return fmt.Errorf("job %s cannot be throttled, since only %s hears of its end", spec.ID, spec.Owner)
			}
		}
		h.arrivals++
		j := &job{spec: spec, arrival: h.arrivals, submitted: submitted && spec.Owner != protocol.Holder}
		if passed, ok := h.passed[spec.ID]; ok { // its scheduler gives it back
			j.arrival = passed.arrival
			h.forgetPassed(spec.ID)
		}
		delete(h.ends, spec.ID) // a user may bring back a job that has ended
		conditions = h.watch(spec.Hold, conditions)
		j.conditions = conditions
		h.hold(j)
	}
	return nil
}

func (h *holder) hold(j *job) {
	h.held[j.spec.ID], h.due = j, append(h.due, j)
	if j.spec.Hold != nil {
		j.spec.Hold = new(*j.spec.Hold) // ours to change
		j.spec.Hold.Conditions = nil
		h.await(j)
	}
	for _, c := range j.conditions {
		c.jobs = append(c.jobs, j)
	}
}

func throttled(spec *protocol.Job) bool { return spec.Hold != nil && spec.Hold.Throttle > 0 }

// cancel ends a job that is held, and passes the cancellation of another on.
func (h *holder) cancel(ctx actors.Context, m *protocol.Cancel) {
	if j := h.held[m.Job]; j != nil {
		h.kill(ctx, j, "it was cancelled")
	} else if passed, ok := h.passed[m.Job]; ok {
		ctx.Send(passed.to, m)
	}
}

// kill ends a job that never left. Its owner may be the holder itself, which needs
// no message to know.
func (h *holder) kill(ctx actors.Context, j *job, why string) {
	delete(h.held, j.spec.ID)
	owner := j.spec.Owner
	if owner == "" || owner == protocol.Holder {
		owner = protocol.Record
	}
	outcome := protocol.Outcome{Job: j.spec.ID, State: protocol.Killed, Reason: why, Finish: ctx.Now()}
	ctx.Send(owner, &protocol.Ended{Outcomes: []protocol.Outcome{outcome}})
	if !j.submitted {
		h.noteEnd(j.spec.ID, end{protocol.Killed, ctx.Now()})
	}
}

// noteEnd applies an end, and remembers it for the jobs still to come.
func (h *holder) noteEnd(id protocol.JobID, e end) {
	h.ends[id] = e
	h.applyEnd(id, e)
}

// applyEnd makes the jobs due that an end may release.
func (h *holder) applyEnd(id protocol.JobID, e end) {
	for _, w := range h.waiters[id] {
		w.apply(id, e)
		if w.job.unmet == 0 || w.job.doom != "" {
			h.due = append(h.due, w.job)
		}
	}
	delete(h.waiters, id)
	h.applyToConditions(id, e)
	h.forgetPassed(id)
}

// forgetPassed frees a job's place in its array.
func (h *holder) forgetPassed(id protocol.JobID) {
	if a := h.passed[id].array; a != nil {
		a.active--
		h.moved = append(h.moved, a)
	}
	delete(h.passed, id)
}

func (h *holder) send(ctx actors.Context) {
	slices.SortFunc(h.released, byArrival)
	for rest := h.released; len(rest) > 0; {
		to, submit := rest[0].spec.To, new(protocol.Submit)
		for ; len(rest) > 0 && rest[0].spec.To == to; rest = rest[1:] {
			submit.Jobs = append(submit.Jobs, rest[0].spec)
		}
		ctx.Send(to, submit)
	}
	waits := slices.DeleteFunc(h.waits, func(w protocol.Wait) bool { return h.held[w.Job] == nil })
	if len(waits) > 0 {
		ctx.Send(protocol.Record, &protocol.Waiting{Jobs: waits})
	}
	h.released, h.waits = nil, nil
}

func byArrival(a, b *job) int { return cmp.Compare(a.arrival, b.arrival) }

// Inspect implements actors.Inspector.
func (h *holder) Inspect() any {
	lines := []string{}
	for _, j := range slices.SortedFunc(maps.Values(h.held), byArrival) {
		lines = append(lines, fmt.Sprintf("%s is held: %s", j.spec.ID, j.waitsFor))
	}
	return lines
}
