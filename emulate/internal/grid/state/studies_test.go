package state

import (
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

func TestAnApplicationKeepsOnlyItsLatestTasks(t *testing.T) {
	const size = rememberedTasks / 2
	s := &State{studies: newStudyTable()}
	a := &application{name: "app", tasks: map[api.ID]*api.Job{}}
	s.studies.applications[a.name] = a
	for i, batch := range []string{"first", "second", "third"} {
		study := &api.Study{ID: api.ID(1 + i*size), Batch: batch, Tasks: size, Delivered: true, Plan: api.Plan{Application: a.name}}
		s.studies.put(study)
		s.forgetOldTasks(a, study)
		for id := study.ID; id < study.ID+size; id++ {
			a.tasks[id] = &api.Job{ID: id, Study: study.ID}
		}
	}
	if len(a.tasks) != 2*size || a.tasks[1] != nil {
		t.Errorf("%d tasks are left, want those of the last two studies", len(a.tasks))
	}
	s.forgetStudies("second")
	if len(a.tasks) != size {
		t.Errorf("a prune has left %d tasks, want those of the last study", len(a.tasks))
	}
}
