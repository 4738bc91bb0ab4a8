package holder

import (
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// The Conditions of a Hold, and the changes that users make to jobs.

// A condition follows one of a job's.
type condition struct {
	protocol.Condition
	job *job
	// left counts the jobs that have yet to begin or end. Failed says that one did not succeed.
	left   int
	failed bool
}

func (c *condition) met() bool { return c.left == 0 && !c.impossible() }

func (c *condition) impossible() bool {
	return c.On == protocol.OnSuccess && c.failed || c.On == protocol.OnFailure && c.left == 0 && !c.failed
}

// note counts one of the condition's jobs. Its state is empty if it has only begun.
func (c *condition) note(e end) {
	c.left--
	c.failed = c.failed || e.state != protocol.Succeeded
	c.From = max(c.From, e.at.Add(c.Delay))
}

// watch follows the conditions of a new job, and applies the ends that are known.
func (h *holder) watch(j *job) {
	for _, spec := range j.spec.Hold.Conditions {
		c := &condition{Condition: spec, job: j, left: len(spec.Jobs)}
		j.conditions = append(j.conditions, c)
		for _, id := range spec.Jobs {
			if e, ok := h.ends[id]; ok {
				c.note(e)
			} else {
				h.watchers[id] = append(h.watchers[id], c)
			}
		}
	}
}

// applyToConditions tells of a job's end, or with an empty state of its start.
func (h *holder) applyToConditions(id protocol.JobID, e end) {
	left := slices.DeleteFunc(h.watchers[id], func(c *condition) bool {
		if e.state == "" && c.On != protocol.OnStart {
			return false
		}
		c.note(e)
		if c.met() || c.impossible() {
			h.due = append(h.due, c.job)
		}
		return true
	})
	if len(left) == 0 {
		delete(h.watchers, id)
	} else {
		h.watchers[id] = left
	}
}

// obstacle returns what holds a job beside its time and its throttle, or nil. It moves the
// job's time to when its conditions were met.
func (j *job) obstacle() *protocol.Reason {
	hold := j.spec.Hold
	if hold == nil {
		return nil
	}
	if hold.Indefinitely != nil {
		return hold.Indefinitely
	}
	var open *condition
	var met []protocol.Time
	impossible := 0
	for _, c := range j.conditions {
		switch {
		case c.met():
			met = append(met, c.From)
		case c.impossible():
			impossible++
		case open == nil:
			open = c
		}
	}
	switch {
	case hold.AnyOf && met != nil:
		hold.Until = max(hold.Until, slices.Min(met))
	case impossible > 0 && (!hold.AnyOf || open == nil):
		return &protocol.Reason{Cause: protocol.NeverMet}
	case open != nil && open.On == protocol.OnStart:
		return &protocol.Reason{Cause: protocol.AwaitsStart, Name: string(open.Jobs[0])}
	case open != nil:
		return &protocol.Reason{Cause: protocol.Dependency, Name: string(open.Jobs[0])}
	case met != nil:
		hold.Until = max(hold.Until, slices.Max(met))
	}
	return nil
}

// amend replaces the jobs that are held, and tells the schedulers of those that have passed.
func (h *holder) amend(ctx actors.Context, specs []protocol.Job) {
	var onward []protocol.Job
	for _, spec := range specs {
		if old := h.held[spec.ID]; old != nil {
			spec.Submit, spec.Past = old.spec.Submit, old.spec.Past
			h.hold(&job{spec: spec, arrival: old.arrival, submitted: old.submitted})
		} else if _, ok := h.passed[spec.ID]; ok {
			onward = append(onward, spec)
		}
	}
	for len(onward) > 0 {
		n := 1
		for n < len(onward) && onward[n].To == onward[0].To {
			n++
		}
		ctx.Send(onward[0].To, &protocol.Amend{Jobs: onward[:n]})
		onward = onward[n:]
	}
}
