package koala

import (
	"cmp"
	"slices"
)

// A line is a set of jobs that is kept in some order. Jobs mostly join at its end and
// leave near its front, and both are quick.
type line[O order] []*job

type order interface{ compare(a, b *job) int }

// byAge puts the oldest job first.
type byAge struct{}

func (byAge) compare(a, b *job) int { return cmp.Compare(a.arrival, b.arrival) }

// byPriority puts the highest priority first, and within it the oldest job.
type byPriority struct{}

func (byPriority) compare(a, b *job) int {
	return cmp.Or(cmp.Compare(b.request.Priority, a.request.Priority), byAge{}.compare(a, b))
}

// search returns how many jobs come before j, and whether j is in the line.
func (l line[O]) search(j *job) (ahead int, found bool) {
	var o O
	return slices.BinarySearchFunc(l, j, o.compare)
}

func (l *line[O]) add(j *job) {
	if i, found := l.search(j); !found {
		*l = slices.Insert(*l, i, j)
	}
}

func (l *line[O]) remove(j *job) {
	jobs := *l
	i, found := jobs.search(j)
	switch {
	case !found:
	case i < len(jobs)/2:
		copy(jobs[1:], jobs[:i])
		jobs[0], *l = nil, jobs[1:]
	default:
		*l = slices.Delete(jobs, i, i+1)
	}
}

// after returns the first job that comes after j, or nil. After nil comes the first of all.
func (l line[O]) after(j *job) *job {
	next := 0
	if j != nil {
		ahead, found := l.search(j)
		next = ahead
		if found {
			next++
		}
	}
	if next == len(l) {
		return nil
	}
	return l[next]
}
