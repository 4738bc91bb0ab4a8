package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// The Gantt chart of a large run has only its largest jobs. The first reading of the
// files finds how large those are, and the second picks them.

// A size is what some jobs take of the Gantt chart.
type size struct {
	jobs, boxes int
	nodeTime    float64
}

func (s *size) add(more size) {
	s.jobs += more.jobs
	s.boxes += more.boxes
	s.nodeTime += more.nodeTime
}

// sizeOf counts the part of a job that is within the run's window.
func (r *run) sizeOf(j *job) size {
	w := Window{r.window.From, cmp.Or(r.window.To, math.Inf(1))}
	var total size
	for i := range j.spans {
		if s := &j.spans[i]; w.shows(s) {
			total.jobs = 1
			total.boxes += len(s.nodes)
			total.nodeTime += r.usage(s).Nodes * w.timeOf(s)
		}
	}
	return total
}

// sizes sums up jobs by the bucket of their node time.
type sizes map[bucket]*size

func (s sizes) add(job size) {
	b := bucketOf(job.nodeTime)
	if s[b] == nil {
		s[b] = new(size)
	}
	s[b].add(job)
}

// largestJobs picks the jobs that the chart has room for.
type largestJobs struct {
	run    *run
	picked jobList
	// omitted sums up the others.
	omitted size

	// Of the jobs in the bucket least, only a share fits. They are picked at even
	// intervals, so that a run of equal jobs is not drawn as if it had stopped early.
	least         bucket
	share, credit float64
}

func (r *run) newLargestJobs(jobs, boxes int) *largestJobs {
	l := &largestJobs{run: r, share: 1}
	var larger size
	for _, b := range slices.Backward(slices.Sorted(maps.Keys(r.sizes))) {
		s := r.sizes[b]
		if larger.jobs+s.jobs > jobs || larger.boxes+s.boxes > boxes {
			l.least = b
			l.share = min(float64(jobs-larger.jobs)/float64(s.jobs), float64(boxes-larger.boxes)/float64(max(s.boxes, 1)))
			larger.jobs += int(math.Ceil(l.share * float64(s.jobs)))
			break
		}
		larger.add(*s)
	}
	l.picked.jobs = make([]job, 0, larger.jobs)
	return l
}

func (l *largestJobs) add(j *job) {
	s := l.run.sizeOf(j)
	switch b := bucketOf(s.nodeTime); {
	case s.jobs == 0:
	case b > l.least, b == l.least && l.takeTurn():
		l.picked.add(j)
	default:
		l.omitted.add(s)
	}
}

func (l *largestJobs) takeTurn() bool {
	l.credit += l.share
	if l.credit < 1 {
		return false
	}
	l.credit--
	return true
}
