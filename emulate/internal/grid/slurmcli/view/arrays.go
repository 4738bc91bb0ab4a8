package view

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/protocol"
)

// A record is a job as Slurm keeps it. The tasks of an array share one until they start,
// while to the grid each is a job from the first.
type record struct {
	*standin.Job
	// tasks has the indexes of the tasks that share the record. Job is then the first of them.
	tasks []int
	// some says that they were picked from those that share it.
	some bool
}

// fold returns the records of jobs, which keep their order. Tasks that have never started
// share a record if they are in one partition and one state, and ended together if at all.
// A hold, or another name or limit, sets a pending task apart from the rest.
func fold(jobs []*standin.Job, selected selectors) []record {
	type key struct {
		array     standin.ID
		partition string
		state     standin.State
		end       standin.Date
		held      bool
		name      string
		limit     protocol.Duration
	}
	places := map[key]int{}
	records := make([]record, 0, len(jobs))
	for _, j := range jobs {
		if j.Array == 0 || j.NodeList != "" || j.Restarts > 0 {
			records = append(records, record{Job: j})
			continue
		}
		k := key{array: j.Array, partition: j.Partition, state: j.State, end: j.End}
		if j.State == standin.Pending {
			k.held, k.name, k.limit = j.Reason == "JobHeldUser", j.Name, j.Limit
		}
		i, found := places[k]
		if !found {
			i = len(records)
			places[k] = i
			records = append(records, record{Job: j, some: !selected.selectsArray(j)})
		}
		records[i].tasks = append(records[i].tasks, j.Task)
	}
	return records
}

// joinPending does as squeue does, which gives one line to an array's pending records of
// one partition and name. That line has the fields of the largest, and the reasons of all.
func joinPending(records []record) []record {
	type key struct {
		array           standin.ID
		partition, name string
	}
	places := map[key]int{}
	joined := make([]record, 0, len(records))
	for _, r := range records {
		if r.tasks == nil || r.State != standin.Pending {
			joined = append(joined, r)
			continue
		}
		k := key{r.Array, r.Partition, r.Name}
		i, found := places[k]
		if found {
			joined[i] = join(joined[i], r)
		} else {
			places[k] = len(joined)
			joined = append(joined, r)
		}
	}
	return joined
}

func join(a, b record) record {
	if len(b.tasks) > len(a.tasks) {
		a, b = b, a
	}
	job := *a.Job
	for reason := range strings.SplitSeq(b.Reason, ",") {
		if !slices.Contains(strings.Split(job.Reason, ","), reason) {
			job.Reason += "," + reason
		}
	}
	return record{Job: &job, tasks: slices.Concat(a.tasks, b.tasks), some: a.some}
}

// absorbCancelled does as accounting does, which never hears of pending tasks that are
// cancelled before the rest of their array. They stay in the list of those that outlast them,
// until the next start leaves them out.
func absorbCancelled(records []record) []record {
	lastStart, last := map[standin.ID]standin.Date{}, map[standin.ID]*record{}
	for i := range records {
		r := &records[i]
		switch other := last[r.Array]; {
		case r.tasks == nil && r.NodeList != "":
			lastStart[r.Array] = max(lastStart[r.Array], r.Start)
		case r.tasks != nil && (other == nil || other.End != 0 && (r.End == 0 || r.End > other.End)):
			last[r.Array] = r
		}
	}
	absorbed := map[*standin.Job]bool{}
	for _, r := range records {
		switch survivor := last[r.Array]; {
		case r.tasks == nil || r.State != standin.Cancelled:
		case lastStart[r.Array] > r.End:
			absorbed[r.Job] = true
		case survivor.Job != r.Job:
			absorbed[r.Job], survivor.tasks = true, append(survivor.tasks, r.tasks...)
		}
	}
	return slices.DeleteFunc(records, func(r record) bool { return absorbed[r.Job] })
}

// unfolded returns a record for each job.
func unfolded(jobs []*standin.Job) []record {
	records := make([]record, len(jobs))
	for i, j := range jobs {
		records[i].Job = j
	}
	return records
}

// rawID returns the record's plain number. That of a shared record is its array's.
func (r record) rawID() standin.ID {
	if r.tasks != nil {
		return r.Array
	}
	return r.ID
}

// displayID returns 12, 12_3 or 12_[4-9%2]. The list of tasks has at most that many bytes.
func (r record) displayID(longest int) string {
	switch {
	case r.tasks != nil:
		return number(r.Array) + "_[" + r.taskList(longest) + "]"
	case r.Array != 0:
		return number(r.Array) + "_" + number(r.Task)
	}
	return number(r.ID)
}

// rank orders records by their ids as users see them, with a shared one last in its array.
func (r record) rank() int64 {
	const perArray = 1 << 24 // more than the highest index that Slurm allows
	switch {
	case r.tasks != nil:
		return int64(r.Array)*perArray + perArray - 1
	case r.Array != 0:
		return int64(r.Array)*perArray + int64(r.Task)
	}
	return int64(r.ID) * perArray
}

// taskList returns the record's indexes, such as 3, 1,4-6 or 1-41:2%3.
func (r record) taskList(longest int) string {
	if r.tasks == nil {
		return number(r.Task)
	}
	list := indexRanges(slices.Sorted(slices.Values(r.tasks)))
	if len(list) >= longest {
		list = list[:max(longest-4, 0)] + "..."
	}
	if r.Throttle > 0 && !r.some {
		list += "%" + number(r.Throttle)
	}
	return list
}

// indexRanges prints ascending numbers. More than five at even steps, which span more than
// ten, are given by their step.
func indexRanges(indexes []int) string {
	last := len(indexes) - 1
	if last >= 5 && indexes[last]-indexes[0] > 10 && indexes[1]-indexes[0] > 1 && runLength(indexes, indexes[1]-indexes[0]) == len(indexes) {
		return number(indexes[0]) + "-" + number(indexes[last]) + ":" + number(indexes[1]-indexes[0])
	}
	var ranges []string
	for len(indexes) > 0 {
		n := runLength(indexes, 1)
		ranges = append(ranges, number(indexes[0])+pick(n > 1, "-"+number(indexes[n-1]), ""))
		indexes = indexes[n:]
	}
	return strings.Join(ranges, ",")
}

// runLength counts the numbers at the beginning that go up by a step.
func runLength(numbers []int, step int) int {
	n := 1
	for n < len(numbers) && numbers[n] == numbers[n-1]+step {
		n++
	}
	return n
}

// longestTaskList returns the length at which a list of tasks is cut, and whether the user has set it.
func longestTaskList(c *command.Call) (length int, set bool) {
	length, err := strconv.Atoi(c.Getenv("SLURM_BITSTR_LEN"))
	switch {
	case err != nil || length < 0:
		return 64, false
	case length == 0:
		return 1 << 30, true
	}
	return length, true
}
