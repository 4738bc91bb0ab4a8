package state

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// A malleable command is resized between two attempts. The state that one saves
// is in the ledger before the next begins, and until then the job is simply queued.
// So a resize adds nothing from which a restart would have to recover.

const (
	// An attempt that lasts less than briefAttempt, and unasked saves the very state that
	// it began with, has got nowhere. maxIdleSaves of them in a row fail the job. The
	// bounds leave alone a program that keeps its progress somewhere else.
	briefAttempt = 100 * protocol.Millisecond
	maxIdleSaves = 1000
)

// suspend asks the processes of a malleable command, if it has any, to save their state.
func (s *State) suspend(j *job) {
	if !j.Resumable() || j.State != api.Running || j.Pending != nil || j.Suspending {
		return
	}
	s.edit(j)
	j.Suspending = true
	s.alert(j)
}

// suspendOnDrained is for the malleable commands that have a process on a drained worker.
func (s *State) suspendOnDrained() {
	for _, w := range s.workers.list {
		if s.whyDrained(w) == "" {
			continue
		}
		for _, id := range w.assigned() {
			s.suspend(w.parts[id])
		}
	}
}

func hasSaved(p api.Part) bool { return p.Result.Saved != nil }

// keepSaved ends an attempt whose processes have all reported, and some with their
// state. The job's runner then starts the next.
func (s *State) keepSaved(j *job) {
	const why = "it saved its state at an adaptation point"
	var saved []api.Result
	for _, part := range j.Parts {
		if !hasSaved(part) {
			s.conclude(j, failure("some of its processes saved their state, and others ended for good"))
			return
		}
		saved = append(saved, *part.Result)
	}
	if !j.Suspending && slices.EqualFunc(j.Saved, saved, gotNowhere) {
		j.idleSaves++
	} else {
		j.idleSaves = 0
	}
	if j.idleSaves >= maxIdleSaves {
		s.conclude(j, failure(fmt.Sprintf("it exited with status 75 at once and unasked %d times in a row, with no change to its saved state", j.idleSaves)))
		return
	}
	s.edit(j)
	j.Saved = saved
	s.reportExit(j, api.Verdict{State: protocol.Suspended, Reason: why})
	s.requeue(j, why)
}

// gotNowhere compares what one rank has saved in two attempts.
func gotNowhere(before, after api.Result) bool {
	return after.Spent-before.Spent < briefAttempt &&
		bytes.Equal(before.Saved.Inline, after.Saved.Inline) && slices.Equal(before.Saved.Chunks, after.Saved.Chunks)
}
