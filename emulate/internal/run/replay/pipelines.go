package replay

import (
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/run/session"
	"github.com/gridstage/gridstage/protocol"
)

// followPipelines lets a held job wait for the emulated ends of others. A standing grid
// tells its holder of ends, at times that other settings make wrong. So the holder
// becomes the owner of the jobs that are waited for, as it is in a scenario.
func (m *Emulation) followPipelines() {
	awaited := map[protocol.JobID]bool{}
	for job := range m.submitted {
		if job.Hold != nil {
			for _, id := range slices.Concat(job.Hold.After, job.Hold.AfterAny) {
				awaited[id] = true
			}
		}
	}
	owned := map[protocol.JobID]bool{}
	for job := range m.submitted {
		if awaited[job.ID] {
			job.Owner, owned[job.ID] = protocol.Holder, true
		}
	}
	for i := range m.inputs {
		in := &m.inputs[i]
		switch msg := in.Message.(type) {
		case *protocol.Concluded: // only those of earlier epochs are left to tell of
			earlier := new(protocol.Concluded)
			for j, id := range msg.Jobs {
				if !owned[id] {
					earlier.Jobs, earlier.States = append(earlier.Jobs, id), append(earlier.States, msg.States[j])
				}
			}
			in.Message = earlier
		case *protocol.Submit:
			if in.To == protocol.Holder {
				in.From = protocol.Operator // the holder would forget the end of a user's job that it kills
			}
		}
	}
	// The holder must be there before the first of its jobs ends.
	i := slices.IndexFunc(m.inputs, func(in session.Input) bool { return in.Spawn && in.To == protocol.Holder })
	if i > 0 {
		spawn := m.inputs[i]
		spawn.At = m.inputs[0].At
		m.inputs = slices.Insert(slices.Delete(m.inputs, i, i+1), 0, spawn)
	}
}

// submitted yields the jobs among the inputs.
func (m *Emulation) submitted(yield func(*protocol.Job) bool) {
	for _, in := range m.inputs {
		submit, ok := in.Message.(*protocol.Submit)
		if !ok {
			continue
		}
		for i := range submit.Jobs {
			if !yield(&submit.Jobs[i]) {
				return
			}
		}
	}
}
