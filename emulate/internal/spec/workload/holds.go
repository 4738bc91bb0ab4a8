package workload

import (
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// A hold is what kept a job out of the queue, as its user asked for it.
type hold struct {
	// after and afterAny are the ids of the jobs that must succeed, or just end, first.
	after, afterAny []string
	// think is the time that must then pass.
	think protocol.Duration
	// begin is the least time from submission to start.
	begin protocol.Duration
	// unmodelled is set if there was a further condition, which we cannot follow.
	unmodelled bool

	array    string
	throttle int
}

// awaits returns the ids that a hold, which may be nil, names.
func (h *hold) awaits() []string {
	if h == nil {
		return nil
	}
	return slices.Concat(h.after, h.afterAny)
}

// A linker turns the holds of a stream of jobs into those of messages. A dependency
// counts only if it names an earlier job of the stream, so there can be no cycle.
type linker struct {
	*dependencies
	// earlier holds the jobs so far that others wait for. An array's id has many.
	earlier map[copiedID][]awaitedJob
}

type copiedID struct{ id, copy string }

type awaitedJob struct {
	name     protocol.JobID
	succeeds bool
}

func newLinker(d *dependencies) *linker {
	return &linker{dependencies: d, earlier: map[copiedID][]awaitedJob{}}
}

// link completes the next job of the stream.
func (k *linker) link(e *Entry) {
	e.Job.Hold, e.Job.Recorded = k.holdOf(e), e.recorded()
	id := e.Name
	e.Name += e.copy
	if len(k.waiting) == 0 {
		return
	}
	outlives := e.Job.Walltime > 0 && e.Job.Runtime > e.Job.Walltime
	job := awaitedJob{protocol.JobID(e.Name), !e.Job.Fails && !outlives && e.withdrawn == 0}
	for _, id := range []string{id, e.group, e.rawID} {
		if k.followed(id) {
			key := copiedID{id, e.copy}
			k.earlier[key] = append(k.earlier[key], job)
			e.Job.Owner = protocol.Holder
		}
	}
}

// holdOf returns nil for a job that may be queued at once. The time at which a job
// became eligible counts only where its conditions are not all known: otherwise it
// is the scheduler's doing, and for us to predict.
func (k *linker) holdOf(e *Entry) *protocol.Hold {
	if e.hold == nil {
		if e.held == 0 {
			return nil
		}
		return &protocol.Hold{Until: e.Job.Submit.Add(e.held)}
	}
	h := &protocol.Hold{Throttle: e.hold.throttle}
	complete := k.addDependencies(h, e)
	dependent := h.After != nil || h.AfterAny != nil
	if dependent {
		h.Delay = e.hold.think
	}
	if h.Throttle > 0 {
		h.Array = protocol.JobID(e.hold.array + e.copy)
	}
	delay := e.hold.begin
	unexplained := h.Throttle == 0 && (!dependent || !complete || e.hold.unmodelled)
	if unexplained || slices.ContainsFunc(e.hold.awaits(), k.tooMany) {
		delay = max(delay, e.held)
	}
	if delay > 0 {
		h.Until = e.Job.Submit.Add(delay)
	} else if !dependent && h.Throttle == 0 {
		return nil
	}
	return h
}

// addDependencies reports whether it has found every job that the entry waits for.
func (k *linker) addDependencies(h *protocol.Hold, e *Entry) (complete bool) {
	complete = true
	add := func(ids []string, needsSuccess bool) {
		for _, id := range ids {
			jobs := k.earlier[copiedID{id, e.copy}]
			complete = complete && jobs != nil
			for _, job := range jobs {
				// If the job ran though the other had failed, someone lifted the condition.
				if needsSuccess && (job.succeeds || e.withdrawn > 0) {
					h.After = append(h.After, job.name)
				} else {
					h.AfterAny = append(h.AfterAny, job.name)
				}
			}
		}
	}
	add(e.hold.after, true)
	add(e.hold.afterAny, false)
	return complete
}
