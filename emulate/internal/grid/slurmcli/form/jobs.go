package form

import (
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/protocol"
)

// highestIndex is the most that any MaxArraySize allows.
const highestIndex = 4_000_000

// mostIndexes keeps a list of them within a message to the grid.
const mostIndexes = 1 << 20

// indexList reads a list such as 1,4-6,10-20:5, which may be in brackets. It returns them
// ascending, each once.
func indexList(text string) (indexes []int, ok bool) {
	text = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	for item := range strings.SplitSeq(text, ",") {
		first, last, stride, ok := indexRange(item)
		if !ok || len(indexes)+(last-first)/stride >= mostIndexes {
			return nil, false
		}
		for i := first; i <= last; i += stride {
			indexes = append(indexes, i)
		}
	}
	slices.Sort(indexes)
	return slices.Compact(indexes), true
}

func indexRange(text string) (first, last, stride int, ok bool) {
	from, rest, isRange := strings.Cut(text, "-")
	to, by, hasStride := strings.Cut(rest, ":")
	if !isRange {
		to = from
	}
	if !hasStride {
		by = "1"
	}
	first, firstOK := Number(from)
	last, lastOK := Number(to)
	stride, strideOK := Number(by)
	return first, last, stride, firstOK && lastOK && strideOK && first <= last && last <= highestIndex && stride > 0
}

// Array reads an indexList that may be followed by %N, the most that may run at once. As in
// Slurm, anything else after % is no limit.
func Array(text string) (indexes []int, throttle int, ok bool) {
	list, limit, _ := strings.Cut(strings.TrimSuffix(text, "]"), "%")
	if n, ok := Number(limit); ok {
		throttle = n
	}
	indexes, ok = indexList(list)
	return indexes, throttle, ok
}

// Job reads 7, or for tasks of an array 7_2, 7_[2-4] or 7_*. It also takes 7_[2-4%2], as
// squeue prints it.
func Job(text string) (job standin.Ref, ok bool) {
	number, tasks, _ := strings.Cut(text, "_")
	id, ok := Number(number)
	job.ID = standin.ID(id)
	switch {
	case !ok || id == 0:
		return job, false
	case tasks == "" || tasks == "*":
		return job, true
	case strings.HasPrefix(tasks, "[") && strings.HasSuffix(tasks, "]"):
		job.Tasks, _, ok = Array(tasks)
		return job, ok
	}
	task, ok := Number(tasks)
	job.Tasks = []int{task}
	return job, ok
}

// SplitJobs splits a list of jobs at the commas and blanks that are not in brackets.
func SplitJobs(text string) []string {
	depth := 0
	return strings.FieldsFunc(text, func(r rune) bool {
		switch r {
		case '[':
			depth++
		case ']':
			depth--
		}
		return (r == ',' || r == ' ') && depth <= 0
	})
}

var dependencyKinds = []standin.DependencyKind{standin.After, standin.AfterAny, standin.AfterOK, standin.AfterNotOK, standin.AfterCorr}

// Dependencies reads a list such as afterok:7:8,after:9+5,singleton. One question mark in
// place of a comma makes any of them enough.
func Dependencies(text string) (all standin.Dependencies, ok bool) {
	if text == "" || text == "0" {
		return all, true
	}
	all.Any = strings.Contains(text, "?")
	for item := range strings.SplitSeq(strings.ReplaceAll(strings.ToLower(text), "?", ","), ",") {
		list, ok := dependenciesOfOneKind(item)
		if !ok {
			return standin.Dependencies{}, false
		}
		for _, d := range list {
			same := func(e standin.Dependency) bool {
				return e.Kind == d.Kind && e.Job.ID == d.Job.ID && slices.Equal(e.Job.Tasks, d.Job.Tasks)
			}
			if !slices.ContainsFunc(all.List, same) {
				all.List = append(all.List, d)
			}
		}
	}
	return all, true
}

func dependenciesOfOneKind(text string) (list []standin.Dependency, ok bool) {
	if text == string(standin.Singleton) {
		return []standin.Dependency{{Kind: standin.Singleton}}, true
	}
	word, jobs, hasKind := strings.Cut(text, ":")
	kind := standin.DependencyKind(word)
	if !hasKind {
		kind, jobs = standin.AfterAny, text
	}
	if !slices.Contains(dependencyKinds, kind) {
		return nil, false
	}
	for item := range strings.SplitSeq(jobs, ":") {
		name, delay, hasDelay := strings.Cut(item, "+")
		job, ok := Job(name)
		minutes, delayOK := Number(delay)
		if !ok || hasDelay && !delayOK {
			return nil, false
		}
		list = append(list, standin.Dependency{Kind: kind, Job: job, Delay: protocol.Duration(minutes) * protocol.Minute})
	}
	return list, true
}
