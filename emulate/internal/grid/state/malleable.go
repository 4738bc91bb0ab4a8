package state

import (
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// A malleable command is resized between two attempts. The state that one saves
// is in the ledger before the next begins, and until then the job is simply queued.
// So a resize adds nothing from which a restart would have to recover.

// suspend asks the processes of a malleable command, if it has any, to save their state.
func (s *State) suspend(j *job) {
	if !j.Resumable() || j.State != api.Running || j.Pending != nil || j.Suspending {
		return
	}
	s.edit(j)
	j.Suspending = true
	s.alert(j)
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
	s.edit(j)
	j.Saved = saved
	s.reportExit(j, api.Verdict{State: protocol.Suspended, Reason: why})
	s.requeue(j, why)
}
