package server

import (
	"errors"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/protocol"
)

// An actor that crashes ends its epoch, and the next would meet the same jobs.
// So each job that may be the cause gets a strike. With one it enters in an
// instant of its own, and with isolation it shares the actors with no other such
// job. The only suspect of a crash is failed, if it was a suspect before.
const isolation = 3

// blame finds the suspects of a failed epoch, and reports whether there are any.
// Background says that the scenario's own workloads ran too.
func (g *grid) blame(cause error, background bool) bool {
	failure, ok := errors.AsType[*clock.Failure](cause)
	if !ok {
		return false
	}
	var handled, present []*api.Job
	for _, p := range g.door.inside {
		// A command that has started is out of the next epoch's reach.
		if j := p.job; !j.Ended() && len(j.Parts) == 0 && p.arrival <= failure.Time {
			if present = append(present, j); p.handled == failure.Time {
				handled = append(handled, j)
			}
		}
	}
	suspects := handled
	if len(suspects) == 0 && (!background || len(g.Scenario.Feeds()) == 0) {
		suspects = present
	}
	for _, j := range suspects {
		if g.strikes[j.ID]++; len(suspects) == 1 && g.strikes[j.ID] > 1 {
			reason := "it keeps crashing " + string(failure.Actor) + ": " + firstLine(failure.Cause)
			g.end(j, api.Verdict{State: protocol.Failed, Reason: reason, ExitCode: api.ExitOther})
		}
	}
	return len(suspects) > 0
}

// quarantined reports whether a suspect has to wait for another to leave.
func (g *grid) quarantined(j *api.Job) bool {
	if g.strikes[j.ID] < isolation {
		return false
	}
	for id, strikes := range g.strikes {
		if p := g.door.inside[id]; strikes >= isolation && p != nil && len(p.job.Parts) == 0 {
			return true
		}
	}
	return false
}

func firstLine(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	return first
}
