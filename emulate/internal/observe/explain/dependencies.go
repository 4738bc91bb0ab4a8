package explain

import (
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// The holder names only the first job that another waits for. The last to end is the one that matters.

// dependencies are the jobs for whose end the holder keeps the story's job.
type dependencies struct {
	awaited map[protocol.JobID]bool
	// lastEnded is empty until one of them ends, at lastEndedAt.
	lastEnded   protocol.JobID
	lastEndedAt protocol.Time
}

func dependenciesOf(hold *protocol.Hold) dependencies {
	d := dependencies{awaited: map[protocol.JobID]bool{}}
	if hold == nil {
		return d
	}
	ids := slices.Concat(hold.After, hold.AfterAny)
	for _, condition := range hold.Conditions {
		if condition.On != protocol.OnStart && !hold.AnyOf {
			ids = append(ids, condition.Jobs...)
		}
	}
	for _, id := range ids {
		d.awaited[id] = true
	}
	return d
}

func (x *explainer) otherEnded(id protocol.JobID) {
	if x.awaited[id] {
		x.lastEnded, x.lastEndedAt = id, x.now
	}
}

// sayLastDependency is called when the holder lets the job go.
func (x *explainer) sayLastDependency() {
	if len(x.awaited) > 1 && x.lastEnded != "" {
		x.say("Of the %s that it depended on, %s ended last, at %s.", units.Count(len(x.awaited), "job"), x.name(x.lastEnded), x.at(x.lastEndedAt))
	}
	x.dependencies = dependencies{}
}
