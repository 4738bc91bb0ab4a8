// Package retry decides whether a job runs again after an attempt has ended. Batch
// systems, runners and real sites all ask it, so a job fares alike under each.
package retry

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// maxLosses is how many workers a job may lose before we conclude that it is what
// kills them.
const maxLosses = 10

// maxStarts is on how many workers a command may be misplaced before we conclude that
// the fault is its own.
const maxStarts = 4

// Again reports whether a job is to run again after an exit. If so, it counts the
// setback and records the decision. If not, it leaves in exit how the job has ended.
func Again(ctx actors.Context, job *protocol.Job, setbacks *protocol.Setbacks, exit *protocol.Exit) bool {
	switch exit.State {
	case protocol.Failed:
		if setbacks.Failures >= job.Retries {
			return false
		}
		setbacks.Failures++
	case protocol.Misplaced:
		if len(setbacks.FailedOn)+1 >= maxStarts+setbacks.Failures {
			exit.State = protocol.Failed
			return false
		}
	case protocol.Interrupted:
		if setbacks.Losses+1 >= maxLosses {
			exit.State, exit.Reason = protocol.Killed, fmt.Sprintf("it lost %d workers, the last because %s", maxLosses, exit.Reason)
			return false
		}
		setbacks.Losses++
	case protocol.Declined, protocol.Suspended:
	default:
		return false
	}
	if exit.Worker != "" {
		setbacks.FailedOn = append(slices.Clip(setbacks.FailedOn), exit.Worker)
	}
	ctx.Send(protocol.Record, &protocol.Requeued{Job: job.ID, Why: exit.Reason})
	return true
}
