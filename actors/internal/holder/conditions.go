package holder

import (
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// The Conditions of a Hold, and the changes that users make to jobs.

// A condition follows one that some jobs have.
type condition struct {
	protocol.Condition
	jobs []*job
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

// watch follows the conditions of a Hold, which may be nil, and applies the ends that are
// known. Before are those of the job before in its message.
func (h *holder) watch(hold *protocol.Hold, before []*condition) (conditions []*condition) {
	if hold == nil {
		return nil
	}
	for i, spec := range hold.Conditions {
		if spec.Ditto && i < len(before) {
			conditions = append(conditions, before[i])
			continue
		}
		c := &condition{Condition: spec, left: len(spec.Jobs)}
		conditions = append(conditions, c)
		for _, id := range spec.Jobs {
			if e, ok := h.ends[id]; ok {
				c.note(e)
			} else {
				h.watchers[id] = append(h.watchers[id], c)
			}
		}
	}
	return conditions
}

// applyToConditions tells of a job's end, or with an empty state of its start.
func (h *holder) applyToConditions(id protocol.JobID, e end) {
	left := slices.DeleteFunc(h.watchers[id], func(c *condition) bool {
		if e.state == "" && c.On != protocol.OnStart {
			return false
		}
		wasImpossible := c.impossible()
		c.note(e)
		if c.met() || c.impossible() && !wasImpossible {
			h.due = append(h.due, c.jobs...)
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
	var conditions []*condition
	for _, spec := range specs {
		conditions = h.watch(spec.Hold, conditions)
		if old := h.held[spec.ID]; old != nil {
			spec.Submit, spec.Past = old.spec.Submit, old.spec.Past
			h.hold(&job{spec: spec, arrival: old.arrival, submitted: old.submitted, conditions: conditions})
		} else if _, ok := h.passed[spec.ID]; ok {
			onward = append(onward, unabridged(spec, conditions))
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

// unabridged returns a job that can do without the one before it.
func unabridged(spec protocol.Job, conditions []*condition) protocol.Job {
	if conditions != nil {
		spec.Hold = new(*spec.Hold)
		spec.Hold.Conditions = nil
		for _, c := range conditions {
			spec.Hold.Conditions = append(spec.Hold.Conditions, c.Condition)
		}
	}
	return spec
}
