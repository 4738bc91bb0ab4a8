package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
	"github.com/gridstage/gridstage/protocol"
)

// The tasks of a study are jobs that no scheduler gets. They go to the classifier of
// their application, which orders runs of them. Each run becomes a job of its own,
// and the classifier's delivery ends the tasks.
//
// An application runs one study at a time, and its observations are stored only
// between two. In a new epoch the study begins again from those, and is handed the
// runs that it has had. So no run is counted twice.

// A studyTable holds the records of studies, and what is known beside them.
type studyTable struct {
	records map[api.ID]*api.Study
	// observations are those of each application that are stored.
	observations map[string]*protocol.Observations
	applications map[string]*application
	// underWay has the studies that are not delivered.
	underWay map[api.ID]*progress
	// expected has the sites that studies had before a restart, until their workers
	// are back or the grace is over. Else the first to return would be the only class.
	expected map[string]protocol.SiteInfo
}

// An application is a program, as this epoch's classifier for it knows it.
type application struct {
	name       string
	classifier protocol.Address
	// told has the sites as the classifier knows them, and seen is its last word.
	told []protocol.SiteInfo
	seen *protocol.Observations
	// queue has the studies that are not delivered, the one under way first.
	queue []api.ID
	// tasks are those that the classifier may order runs of, also after their delivery.
	tasks map[api.ID]*api.Job
}

// progress is how far a study has come.
type progress struct {
	openTasks int
	// ended has the runs that are over, since they may go to the archive.
	ended map[api.ID]*api.Job
	// met has every site that had workers while it was under way.
	met map[string]bool

	// The rest is of this epoch. Numbers has the runs by their names among the actors.
	numbers map[protocol.JobID]api.ID
	// unordered has, by task, the queued runs that the classifier has not ordered again.
	unordered map[api.ID][]*job
}

func newStudyTable() studyTable {
	return studyTable{
		records: map[api.ID]*api.Study{}, observations: map[string]*protocol.Observations{},
		applications: map[string]*application{}, underWay: map[api.ID]*progress{}, expected: map[string]protocol.SiteInfo{},
	}
}

// put adds, replaces or removes a record.
func (t *studyTable) put(study *api.Study) {
	if study.Pruned {
		delete(t.records, study.ID)
	} else {
		t.records[study.ID] = study
	}
}

func (t *studyTable) restore(c *ledger.Change) {
	for _, study := range c.Studies {
		t.put(&study)
	}
	for _, o := range c.Observations {
		t.observations[o.Application] = &o
	}
}

func (t *studyTable) checkpoint(whole *ledger.Change) {
	for _, study := range t.sorted() {
		whole.Studies = append(whole.Studies, *study)
	}
	for _, name := range slices.Sorted(maps.Keys(t.observations)) {
		whole.Observations = append(whole.Observations, *t.observations[name])
	}
}

func (t *studyTable) sorted() []*api.Study {
	return slices.SortedFunc(maps.Values(t.records), func(a, b *api.Study) int { return cmp.Compare(a.ID, b.ID) })
}

// last returns the newest study that matches, or nil.
func (t *studyTable) last(matches func(*api.Study) bool) (last *api.Study) {
	for _, study := range t.records {
		if matches(study) && (last == nil || study.ID > last.ID) {
			last = study
		}
	}
	return last
}

// progressOf returns that of a study which is not delivered.
func (t *studyTable) progressOf(id api.ID) *progress {
	if t.underWay[id] == nil {
		t.underWay[id] = &progress{ended: map[api.ID]*api.Job{}, met: map[string]bool{}}
	}
	return t.underWay[id]
}

// observed returns the latest observations of an application.
func (t *studyTable) observed(name string) *protocol.Observations {
	if a := t.applications[name]; a != nil {
		return a.seen
	}
	return t.stored(name)
}

func (t *studyTable) stored(name string) *protocol.Observations {
	return cmp.Or(t.observations[name], &protocol.Observations{Application: name})
}

// saveStudy stores a record, which must not be changed afterwards.
func (s *State) saveStudy(study *api.Study) {
	s.studies.put(study)
	change := s.change()
	change.Studies = append(change.Studies, *study)
}

func (s *State) saveObservations(o *protocol.Observations) {
	s.studies.observations[o.Application] = o
	change := s.change()
	change.Observations = append(change.Observations, *o)
}

func (s *State) openTasks(study *api.Study) (tasks []*job) {
	for i := range api.ID(study.Tasks) {
		if j := s.jobs.open(study.ID + i); j != nil {
			tasks = append(tasks, j)
		}
	}
	return tasks
}

// firstOpenTask returns that of a study, or nil.
func (s *State) firstOpenTask(id api.ID) *job {
	study := s.studies.records[id]
	for i := 0; study != nil && i < study.Tasks; i++ {
		if j := s.jobs.open(id + api.ID(i)); j != nil {
			return j
		}
	}
	return nil
}

// forgetStudies removes those of a batch that is pruned. What they observed stays.
func (s *State) forgetStudies(batch string) {
	for _, study := range s.studies.sorted() {
		if study.Batch != batch || !study.Delivered {
			continue
		}
		s.saveStudy(&api.Study{ID: study.ID, Pruned: true})
		if a := s.studies.applications[study.Plan.Application]; a != nil {
			a.forgetTasks(study.ID, study.ID+api.ID(study.Tasks))
		}
	}
}

// rememberedTasks is no more than a classifier keeps of an application's studies.
const rememberedTasks = 50_000

// forgetOldTasks makes room for a study that begins.
func (s *State) forgetOldTasks(a *application, next *api.Study) {
	tasks := next.Tasks
	for _, study := range slices.Backward(s.studies.sorted()) {
		if study.Plan.Application != a.name || study.ID >= next.ID {
			continue
		}
		tasks += study.Tasks
		if tasks > rememberedTasks && study.Delivered {
			a.forgetTasks(0, study.ID+api.ID(study.Tasks))
			return
		}
	}
}

// forgetTasks lets go of the delivered tasks from first to before end.
func (a *application) forgetTasks(first, end api.ID) {
	maps.DeleteFunc(a.tasks, func(id api.ID, task *api.Job) bool {
		return first <= id && id < end && !slices.Contains(a.queue, task.Study)
	})
}
