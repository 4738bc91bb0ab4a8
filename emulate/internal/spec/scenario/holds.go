package scenario

import (
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

// Hold holds the keys that keep a job out of the queue for a while. See protocol.Hold.
type Hold struct {
	// After and AfterAny name jobs or arrays among the scenario's own.
	After     []string          `yaml:"after" hint:"afterok depends depends_on dependency dependencies"`
	AfterAny  []string          `yaml:"after_any"`
	Delay     protocol.Duration `yaml:"delay"`
	NotBefore protocol.Time     `yaml:"not_before"`
	// Array stands for that many jobs, whose ids end in _0, _1 and so on.
	Array    int `yaml:"array"`
	Throttle int `yaml:"throttle"`
}

var holdKeys = sync.OnceValue(yamldoc.Keys[Hold])

// A few lines can stand for any number of jobs and dependencies, and all are in
// memory from the start.
const (
	maxArrayJobs    = 1_000_000
	maxDependencies = 10_000_000
)

func (j *Job) checkHold() error {
	switch {
	case j.Has("array") && (j.Array < 1 || j.Array > maxArrayJobs):
		return j.At("array").Errorf("array is the number of jobs, from 1 to %d", maxArrayJobs)
	case j.Has("throttle") && (j.Array == 0 || j.Throttle < 1):
		return j.At("throttle").Errorf("throttle is how many jobs of an array are queued or running at a time; give 1 or more, and array")
	case j.Has("delay") && len(j.After)+len(j.AfterAny) == 0:
		return j.At("delay").Errorf("delay counts from the end of the jobs in after or after_any; without those, give not_before")
	}
	return nil
}

// refuseHold is for a job that is not one of a scenario's own. What says what it is.
func (j *Job) refuseHold(what string) error {
	if key := j.firstOf(holdKeys()); key != "" {
		return j.At(key).Errorf("%s cannot have %s, which is for the jobs that a scenario lists", what, key)
	}
	return nil
}

// members returns the ids of the jobs that j stands for.
func (j *Job) members() []string {
	if j.Array == 0 {
		return []string{j.ID}
	}
	ids := make([]string, j.Array)
	for i := range ids {
		ids[i] = j.ID + "_" + strconv.Itoa(i)
	}
	return ids
}

// A jobIndex finds the scenario's own jobs by the id of a job, of an array, or of one
// job in an array.
type jobIndex map[string]indexed

type indexed struct {
	// written is the entry in the scenario's list, and ids are the jobs that the name stands for.
	written *Job
	ids     []protocol.JobID
}

func indexJobs(jobs []Job) (jobIndex, error) {
	index, inArrays := jobIndex{}, 0
	for i := range jobs {
		j := &jobs[i]
		inArrays += j.Array
		if inArrays > maxArrayJobs {
			return nil, j.At("array").Errorf("the arrays have more than %d jobs in all; use a workload with generate", maxArrayJobs)
		}
		var ids []protocol.JobID
		for _, member := range j.members() {
			id := protocol.NewJobID(inlineWorkload, member)
			if err := index.add(member, indexed{j, []protocol.JobID{id}}); err != nil {
				return nil, err
			}
			ids = append(ids, id)
		}
		if j.Array == 0 {
			continue
		}
		if err := index.add(j.ID, indexed{j, ids}); err != nil {
			return nil, err
		}
	}
	return index, nil
}

func (index jobIndex) add(name string, entry indexed) error {
	if other, taken := index[name]; taken {
		return entry.written.At("id").Errorf("job id %q is already used on line %d; give each job its own id", name, other.written.At("id").Line)
	}
	index[name] = entry
	return nil
}

// A linker turns the names in after and after_any into the ids of jobs.
type linker struct {
	index jobIndex
	// awaited holds the jobs that others wait for, and count the dependencies.
	awaited  map[protocol.JobID]bool
	count    int
	waitsFor graph
}

// holdOf returns nil for a job that may be queued at once.
func (l *linker) holdOf(j *Job) (hold *protocol.Hold, err error) {
	if len(j.After)+len(j.AfterAny)+j.Throttle == 0 && j.NotBefore <= j.Submit {
		return nil, nil
	}
	hold = &protocol.Hold{Delay: j.Delay, Until: j.NotBefore, Throttle: j.Throttle}
	if j.Array > 0 {
		hold.Array = protocol.NewJobID(inlineWorkload, j.ID)
	}
	hold.After, err = l.link(j, "after", j.After)
	if err != nil {
		return nil, err
	}
	hold.AfterAny, err = l.link(j, "after_any", j.AfterAny)
	return hold, err
}

func (l *linker) link(j *Job, key string, names []string) (ids []protocol.JobID, err error) {
	for i, name := range names {
		at := j.At(key).Items[i]
		other, found := l.index[name]
		if !found {
			others := slices.DeleteFunc(slices.Sorted(maps.Keys(l.index)), func(id string) bool { return id == j.ID })
			return nil, at.Errorf("job %s waits for an %s", j.ID, badinput.Unknown("job", name, others))
		}
		l.count += len(other.ids) * max(j.Array, 1)
		if l.count > maxDependencies {
			return nil, at.Errorf("the jobs have more than %d dependencies in all; put one job between two arrays", maxDependencies)
		}
		l.waitsFor.add(j.ID, other.written.ID, at)
		ids = append(ids, other.ids...)
	}
	for _, id := range ids {
		l.awaited[id] = true
	}
	return ids, nil
}

// linkJobs gives the scenario's own jobs their ids and their holds, and puts the jobs
// of each array in its place.
func (s *Scenario) linkJobs() (err error) {
	s.jobs, err = indexJobs(s.Jobs)
	if err != nil {
		return err
	}
	l := &linker{index: s.jobs, awaited: map[protocol.JobID]bool{}}
	for i := range s.Jobs {
		j := &s.Jobs[i]
		j.resolved.Hold, err = l.holdOf(j)
		if err != nil {
			return err
		}
		if j.resolved.Hold != nil {
			s.holds = true
		}
	}
	var all []Job
	for _, j := range s.Jobs {
		for _, id := range s.jobs[j.ID].ids {
			_, j.ID = id.Split()
			j.resolved.ID, j.resolved.Owner = id, ""
			if l.awaited[id] {
				j.resolved.Owner = protocol.Holder
			}
			all = append(all, j)
		}
	}
	s.Jobs = all
	return l.waitsFor.checkAcyclic("jobs", "waits for")
}
