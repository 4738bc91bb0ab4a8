package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/protocol"
)

// A job is a row of jobs.csv, with its rows of allocations.csv.
type job struct {
	name                        string
	workload, user, partition   int
	ending                      int // its final state and the reason, in words
	succeeded, killed, rejected bool
	malleable                   bool
	warmUp                      bool // so that no mean counts it
	nodes, cores                int  // that it asked for; cores is 0 if it did not say
	attempts                    int
	// start is NaN for a job that never started, and walltime negative for none.
	submit, start, finish, walltime float64
	// recordedWait is NaN unless a log gave one.
	recordedWait float64
	// nodeTime counts a shared node by the part that the job held.
	nodeTime float64
	spans    []span
}

type span struct {
	site       int
	nodes      protocol.NodeSet
	start, end float64
	share      *protocol.Resources // nil for whole nodes
}

// usage returns what a span holds.
func (r *run) usage(s *span) results.Usage {
	return results.UsageOf(s.nodes, s.share, r.sites[s.site].groups)
}

func (j *job) started() bool { return !math.IsNaN(j.start) }
func (j *job) wait() float64 { return j.start - j.submit }

// measured reports whether summary.json counts the job's wait.
func (j *job) measured() bool { return j.started() && !j.warmUp }

// slowdown is bounded as in summary.json: no job counts as shorter than 10 s.
func (j *job) slowdown() float64 { return max(1, (j.finish-j.submit)/max(j.finish-j.start, 10)) }

// A jobList holds copies of jobs, in few allocations.
type jobList struct {
	jobs   []job
	spans  arena[span]
	ranges arena[[2]int]
}

func (l *jobList) add(j *job) {
	spans := append(l.spans.take(len(j.spans)), j.spans...)
	for i := range spans {
		spans[i].nodes = append(l.ranges.take(len(spans[i].nodes)), spans[i].nodes...)
	}
	l.jobs = append(l.jobs, *j)
	l.jobs[len(l.jobs)-1].spans = spans
}

// sortJobs is a stable sort by submit time that moves each job, which is large, only once.
func sortJobs(jobs []job) {
	type place struct {
		submit float64
		from   int
	}
	order := make([]place, len(jobs))
	for i := range order {
		order[i] = place{jobs[i].submit, i}
	}
	slices.SortFunc(order, func(a, b place) int { return cmp.Or(cmp.Compare(a.submit, b.submit), a.from-b.from) })
	for first := range order {
		for i := first; order[i].from != i; {
			from := order[i].from
			order[i].from = i
			if from != first {
				jobs[i], jobs[from], i = jobs[from], jobs[i], from
			}
		}
	}
}

// An arena cuts many short slices from few allocations.
type arena[T any] []T

// take returns an empty slice with room for n.
func (a *arena[T]) take(n int) []T {
	if len(*a) < n {
		*a = make([]T, max(n, 1024))
	}
	taken := (*a)[:0:n]
	*a = (*a)[n:]
	return taken
}
