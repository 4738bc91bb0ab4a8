package state

import (
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// tasksSize keeps an answer within a message. The worker comes back at once.
const tasksSize = 4 << 20

// Orders returns what a worker should have, and whether it should be told at once:
// because that is news to it, or because it has sent a later report than this one.
func (s *State) Orders(worker string, r *api.Report) (_ *api.Orders, urgent bool) {
	w := s.workers.byID[worker]
	urgent = w.seq != r.Seq
	held := make(map[api.PartID]api.Held, len(r.Parts))
	for _, part := range r.Parts {
		held[part.ID] = part
		urgent = urgent || part.Result == nil && w.parts[part.ID] == nil
	}
	orders, room := new(api.Orders), tasksSize
	for _, id := range w.assigned() {
		j := w.parts[id]
		order := api.Order{ID: id, Stop: j.Verdict != nil, Suspend: j.Suspending}
		part, has := held[id]
		if !has {
			if room < 0 {
				continue
			}
			order.Task = taskOf(j.Job, id.Rank)
			encoded, _ := protocol.Encode(order.Task) // it came in a message
			room -= len(encoded)
		}
		urgent = urgent || !has || order.Stop && !part.Stopping || order.Suspend && !part.Suspending
		orders.Parts = append(orders.Parts, order)
	}
	return orders, urgent
}

func taskOf(j *api.Job, rank int) *api.Task {
	task := &api.Task{
		Command: *j.Spec.Command, Inputs: j.AllInputs(), Walltime: j.Spec.Walltime,
		Malleable: j.Resumable(), Saved: j.Saved, Digest: j.Task != 0,
		Cores: namedCores(j), Memory: j.Each().Memory, GPUs: j.Parts[rank].GPUs,
	}
	if j.Nested {
		task.Folders = slices.Repeat([]string{"."}, len(j.Inputs))
		for _, r := range j.Received {
			task.Folders = append(task.Folders, r.Folder)
		}
	}
	if j.Rules != nil {
		task.Rules = *j.Rules
	}
	for _, part := range j.Parts {
		task.Peers = append(task.Peers, part.Host)
	}
	return task
}

// namedCores returns the cores that a job asked for, or 0 if it did not say.
func namedCores(j *api.Job) int {
	if j.Spec.Needs == nil {
		return 0
	}
	return j.Spec.Needs.Cores
}
