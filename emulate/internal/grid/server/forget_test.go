package server

import (
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

func TestAnApplicationKeepsOnlyItsLatestStudies(t *testing.T) {
	const size = rememberedTasks / 2
	g := &grid{studies: studies{applications: map[string]*application{}}}
	g.book.studies = map[api.ID]*api.Study{}
	a := g.application("app")
	a.tasks, a.runs = map[protocol.JobID]*api.Job{}, map[protocol.JobID]*run{}
	var all []*api.Study
	for i, batch := range []string{"first", "second", "third"} {
		s := &api.Study{ID: api.ID(1 + i*size), Batch: batch, Tasks: size, Delivered: true}
		s.Plan.Application, s.Plan.Method.Parts = a.name, protocol.DefaultParts()
		all, g.book.studies[s.ID] = append(all, s), s
		g.forgetOldStudies(a, s)
		for id := s.ID; id < s.ID+size; id++ {
			a.tasks[id.InTrace()] = &api.Job{ID: id}
			a.runs[id.InTrace()] = &run{name: id.InTrace(), task: id}
		}
		if i == 0 {
			a.open = append(a.open, a.runs[s.ID.InTrace()]) // a copy that takes long
		}
	}
	if len(a.tasks) != 2*size || len(a.runs) != 2*size+1 || a.reviews(all[0]) || !a.reviews(all[1]) {
		t.Errorf("%d tasks and %d runs are left, want those of two studies and the open run", len(a.tasks), len(a.runs))
	}
	// The classifier may still speak of what is forgotten here.
	g.doubt(a, &protocol.Doubted{Batch: all[0].ID.String(), Results: []protocol.TaskResult{{Job: api.ID(2).InTrace()}}})

	g.forgetStudies("second")
	if len(a.tasks) != size || len(a.runs) != size+1 {
		t.Errorf("a prune has left %d tasks and %d runs", len(a.tasks), len(a.runs))
	}
}
