package state

import (
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// What users ask of jobs that are under way.

// cancelFor names who has asked, also in the reason of a job that is a named user's.
func (s *State) cancelFor(e Cancelled) {
	s.recordRequest(e.By, "cancel", e.Jobs)
	for _, id := range e.Jobs {
		j, v := s.jobs.open(id), cancelled
		if j == nil {
			continue
		}
		if j.User() != "" && e.By != "" {
			v.Reason += " by " + e.By
		}
		s.cancel(j, v)
	}
}

func (s *State) cancelOpen(ids []api.ID) { s.cancelFor(Cancelled{Jobs: ids}) }

func (s *State) cancel(j *job, v api.Verdict) {
	switch {
	case j.Slurm != nil:
		s.cancelSlurm(j)
	case len(j.Parts) == 0 || j.Pending != nil:
		s.end(j, v)
		s.withdraw(j.name())
	default:
		s.stop(j, v)
	}
}

// stop ends an attempt. It waits for the last output of its processes only if their
// workers can be reached.
func (s *State) stop(j *job, v api.Verdict) {
	silent := func(p api.Part) bool { return p.Result == nil && s.workers.byID[p.Worker].silent(s.now) }
	if slices.ContainsFunc(j.Parts, silent) {
		s.conclude(j, v)
	} else {
		s.halt(j, v)
	}
}

// restart uses up none of a job's retries. An attempt that is ending anyway is left to do so.
func (s *State) restart(e Restarted) {
	s.recordRequest(e.By, "requeue", e.Jobs)
	for _, id := range e.Jobs {
		j := s.jobs.open(id)
		if j != nil && len(j.Parts) > 0 && j.Pending == nil && j.Verdict == nil {
			s.stop(j, api.Verdict{State: protocol.Declined, Reason: e.By + " asked for that", ExitCode: api.ExitOther})
		}
	}
}

// recordRequest puts in the trace who has asked for something, of the jobs that are open.
func (s *State) recordRequest(by, action string, ids []api.ID) {
	m := &protocol.Requested{By: by, Action: action}
	for _, id := range ids {
		if j := s.jobs.open(id); j != nil {
			m.Jobs = append(m.Jobs, j.name())
		}
	}
	if by != "" && m.Jobs != nil {
		s.tell(protocol.Users, protocol.Record, m)
	}
}
