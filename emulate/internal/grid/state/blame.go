package state

import (
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

// An actor that crashes ends its epoch, and the next would meet the same jobs.
// So each job that may be the cause gets a strike. With one it enters in an
// instant of its own, and with isolation it shares the actors with no other such
// job. The only suspect of a crash is failed, if it was a suspect before.
const isolation = 3

// Suspects counts the jobs that may have caused a crash.
func (s *State) Suspects(crash Crashed) int { return len(s.suspectsOf(crash)) }

// suspectsOf returns the jobs that an actor handled at the instant of a crash, or
// else all that the actors had. A classifier's crash is laid to its first task.
func (s *State) suspectsOf(crash Crashed) []*job {
	if task := s.firstTaskOf(crash.Actor); task != nil {
		return []*job{task}
	}
	var handled, present []*job
	for tracked := range s.epoch.tracker.Jobs() {
		j := s.activeJob(tracked.ID)
		// A command that has started is out of the next epoch's reach.
		if j == nil || len(j.Parts) > 0 {
			continue
		}
		wasHandled := j.handled == crash.Time
		if j.Task != 0 { // runs enter when their classifier says, so a study answers for them
			j = s.firstOpenTask(j.Study)
			if j == nil || slices.Contains(present, j) {
				continue
			}
		}
		present = append(present, j)
		if wasHandled {
			handled = append(handled, j)
		}
	}
	if len(handled) == 0 && !crash.Background {
		return present
	}
	return handled
}

func (s *State) blame(crash Crashed) {
	suspects := s.suspectsOf(crash)
	cause, _, _ := strings.Cut(crash.Cause, "\n")
	reason := "it keeps crashing " + string(crash.Actor) + ": " + cause
	for _, j := range suspects {
		s.strikes[j.ID]++
		switch strikes := s.strikes[j.ID]; {
		case j.IsTask() && (len(suspects) == 1 && strikes > 1 || strikes > isolation):
			s.failStudy(j.Study, reason)
		case len(suspects) == 1 && strikes > 1:
			s.end(j, failure(reason))
		}
	}
}

// quarantined reports whether a suspect has to wait for another to leave.
func (s *State) quarantined(id api.ID) bool {
	other := s.epoch.isolated
	return s.strikes[id] >= isolation && other != nil && other.ID != id && !other.Ended() && len(other.Parts) == 0
}

// nextSuspect returns the index of the first that may enter, or -1.
func (s *State) nextSuspect() int {
	return slices.IndexFunc(s.epoch.suspects, func(j *job) bool { return !s.quarantined(j.ID) })
}

// takeSuspect returns the next that may enter, if there is one.
func (s *State) takeSuspect() []*job {
	e, i := s.epoch, s.nextSuspect()
	if i < 0 {
		return nil
	}
	j := e.suspects[i]
	copy(e.suspects[1:], e.suspects[:i]) // it is mostly the first, so the gap closes from the front
	e.suspects = e.suspects[1:]
	if s.strikes[j.ID] >= isolation {
		e.isolated = j
	}
	return []*job{j}
}
