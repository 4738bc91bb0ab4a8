// Package health sets aside the workers on which jobs fail that succeed elsewhere, and
// tries them again later. A failure alone proves nothing, since the job may be at
// fault. It counts once the job, or the rest of its batch, has succeeded on another
// worker. The package does not know where jobs go: schedulers only see slots close.
package health

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/alarm"
	"github.com/gridstage/gridstage/protocol"
)

const (
	// A worker is set aside when, with no success of its own between, it has failed
	// provenLimit jobs that then succeeded elsewhere, or siblingLimit jobs of a batch
	// whose only successes were elsewhere.
	provenLimit  = 3
	siblingLimit = 5

	// The pause, in minutes, doubles each time from the first to the longest.
	firstPause   = 1
	longestPause = 64

	// keptFailures bounds those of a worker, and keptBatches the batches that we know.
	keptFailures = 1024
	keptBatches  = 256
)

// Register adds the actor to r.
func Register(r *actors.Registry) {
	r.Messages(&protocol.Tried{}, &protocol.SetAside{}, &protocol.Pardon{}, &alarm.Ring{})
	actors.Register(r, func(actors.Context, *protocol.HealthConfig) (actors.Actor, error) { return new(health), nil })
}

type health struct {
	// suspects are the workers whose latest job has failed.
	suspects []*suspect
	batches  []*batch
	minute   protocol.Duration
	alarm    alarm.Alarm
}

type suspect struct {
	id protocol.WorkerID
	// failures are those since its last success or pause, of jobs that have not
	// succeeded anywhere. Proven counts the others.
	failures []protocol.Trial
	proven   int
	reason   string
	// pause is the length of its last, in minutes, and until the end of a present one.
	pause int
	until protocol.Time
}

// A batch has the workers on which one of its jobs has succeeded.
type batch struct {
	name    string
	workers []protocol.WorkerID
}

func (h *health) Receive(ctx actors.Context, _ protocol.Address, msg protocol.Message) error {
	switch m := msg.(type) {
	case *protocol.Tried:
		h.minute = m.Minute
		for _, trial := range m.Trials {
			if trial.Failed {
				h.noteFailure(trial)
			} else {
				h.noteSuccess(ctx, trial)
			}
		}
		h.forget(m.Gone)
	case *protocol.Pardon:
		for _, id := range m.Workers {
			h.acquit(ctx, id)
		}
	case *alarm.Ring:
	default:
		return actors.Unexpected(msg)
	}
	h.review(ctx)
	return nil
}

func (h *health) noteFailure(trial protocol.Trial) {
	if h.hasSucceeded(trial.Batch, trial.Worker) { // the fault is the job's, wherever else it failed
		h.dropFailures(trial.Job)
	}
	i := slices.IndexFunc(h.suspects, func(s *suspect) bool { return s.id == trial.Worker })
	if i < 0 {
		i, h.suspects = len(h.suspects), append(h.suspects, &suspect{id: trial.Worker})
	}
	s := h.suspects[i]
	repeated := slices.ContainsFunc(s.failures, func(t protocol.Trial) bool { return t.Job == trial.Job })
	if !repeated && s.until == 0 {
		s.failures, s.reason = append(s.failures, trial), trial.Reason
	}
	if len(s.failures) > keptFailures { // the oldest are the first to run elsewhere
		s.failures = slices.Delete(s.failures, keptFailures/2, keptFailures/2+1)
	}
}

func (h *health) noteSuccess(ctx actors.Context, trial protocol.Trial) {
	h.acquit(ctx, trial.Worker)
	for _, s := range h.dropFailures(trial.Job) {
		s.proven++
	}
	if trial.Batch == "" || h.hasSucceeded(trial.Batch, trial.Worker) {
		return
	}
	b := h.batch(trial.Batch)
	if b == nil {
		b = &batch{name: trial.Batch}
		h.batches = append(h.batches[max(0, len(h.batches)+1-keptBatches):], b)
	}
	b.workers = append(b.workers, trial.Worker)
}

// dropFailures forgets those of a job, and returns the workers that had one.
func (h *health) dropFailures(job protocol.JobID) (had []*suspect) {
	for _, s := range h.suspects {
		before := len(s.failures)
		s.failures = slices.DeleteFunc(s.failures, func(t protocol.Trial) bool { return t.Job == job })
		if len(s.failures) < before {
			had = append(had, s)
		}
	}
	return had
}

func (h *health) batch(name string) *batch {
	for _, b := range h.batches {
		if b.name == name {
			return b
		}
	}
	return nil
}

func (h *health) hasSucceeded(name string, worker protocol.WorkerID) bool {
	b := h.batch(name)
	return b != nil && slices.Contains(b.workers, worker)
}

// acquit forgets all that is held against a worker.
func (h *health) acquit(ctx actors.Context, id protocol.WorkerID) {
	i := slices.IndexFunc(h.suspects, func(s *suspect) bool { return s.id == id })
	if i < 0 {
		return
	}
	if h.suspects[i].until != 0 {
		ctx.Send(protocol.Workers, &protocol.SetAside{Worker: id})
	}
	h.suspects = slices.Delete(h.suspects, i, i+1)
}

func (h *health) forget(gone []protocol.WorkerID) {
	h.suspects = slices.DeleteFunc(h.suspects, func(s *suspect) bool { return slices.Contains(gone, s.id) })
}

// review begins and ends pauses.
func (h *health) review(ctx actors.Context) {
	next := protocol.Never
	for _, s := range h.suspects {
		switch {
		case s.until == 0 && h.isBroken(s):
			s.pause = min(max(2*s.pause, firstPause), longestPause)
			s.until, s.failures, s.proven = ctx.Now().Add(protocol.Duration(s.pause)*max(h.minute, 1)), nil, 0
			why := fmt.Sprintf("jobs fail on it that succeed elsewhere, the last because %s", s.reason)
			ctx.Send(protocol.Workers, &protocol.SetAside{Worker: s.id, Why: why, Minutes: s.pause})
		case s.until != 0 && s.until <= ctx.Now():
			s.until = 0
			ctx.Send(protocol.Workers, &protocol.SetAside{Worker: s.id})
		}
		if s.until != 0 {
			next = min(next, s.until)
		}
	}
	h.alarm.Set(ctx, next)
}

// isBroken weighs a worker's failures. After a pause, one is enough.
func (h *health) isBroken(s *suspect) bool {
	siblings, counts, last := 0, false, ""
	for _, trial := range s.failures {
		if trial.Batch != last {
			last, counts = trial.Batch, h.batch(trial.Batch) != nil && !h.hasSucceeded(trial.Batch, s.id)
		}
		if counts {
			siblings++
		}
	}
	if s.pause > 0 {
		return s.proven+siblings > 0
	}
	return s.proven >= provenLimit || s.proven+siblings >= siblingLimit
}
