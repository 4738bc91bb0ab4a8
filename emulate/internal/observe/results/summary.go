package results

import (
	"github.com/gridstage/gridstage/protocol"
)

// SummaryVersion is the version of summary.json that is written, and the newest
// that is read. It also stands for the CSV files beside it. Adding a field or a
// column does not raise it.
const SummaryVersion = 1

// Summary is summary.json. The same scenario gives the same bytes, so nothing
// of the wall clock or the machine belongs here. Times are in seconds.
type Summary struct {
	// Version is SummaryVersion, or 0 in a file of the first release.
	Version int `json:"version"`

	Scenario string `json:"scenario"`
	Seed     uint64 `json:"seed"`
	// Partial marks a run that was interrupted or failed. Unfinished counts the
	// jobs that it left in the grid, which have no row in jobs.csv.
	Partial    bool `json:"partial"`
	Unfinished int  `json:"unfinished"`

	Sites int `json:"sites"`
	// Nodes counts those that compute.
	Nodes int `json:"nodes"`

	Jobs            int `json:"jobs"`
	Skipped         int `json:"skipped"`
	Succeeded       int `json:"succeeded"`
	Failed          int `json:"failed"`
	WalltimeReached int `json:"walltime_reached"`
	Killed          int `json:"killed"`
	Rejected        int `json:"rejected"`

	// Makespan runs from the first submission to the last end.
	Makespan    float64 `json:"makespan"`
	NodeHours   float64 `json:"node_hours"`
	Utilization float64 `json:"utilization"`

	Means
	// WarmUpJobs counts those that the means leave out for being in a warm-up.
	WarmUpJobs int `json:"warm_up_jobs"`

	// These sum up the protocol.Tally of KOALA's jobs.
	Grows         int     `json:"grows"`
	Shrinks       int     `json:"shrinks"`
	Requeues      int     `json:"requeues"`
	Submissions   int     `json:"submissions"`
	PausedSeconds float64 `json:"paused_seconds"`
	RedoneSeconds float64 `json:"redone_seconds"`

	// Workloads is set if there are several.
	Workloads map[string]WorkloadSummary `json:"workloads,omitempty"`

	Classification *Classification `json:"classification,omitempty"`

	Digest string `json:"digest,omitempty"`
}

// Means are over the jobs that started, after the warm-up of their workload.
type Means struct {
	MeanWait            float64 `json:"mean_wait"`
	MaxWait             float64 `json:"max_wait"`
	MeanResponse        float64 `json:"mean_response"`
	MeanBoundedSlowdown float64 `json:"mean_bounded_slowdown"`
}

// WorkloadSummary is the part of a Summary that one workload has by itself.
type WorkloadSummary struct {
	Jobs      int     `json:"jobs"`
	NodeHours float64 `json:"node_hours"`
	Means
}

// slowdownBound keeps very short jobs from dominating the mean slowdown.
const slowdownBound = 10 * protocol.Second

// sums adds up some jobs that have ended. Its times are in microseconds, as floats
// since they can pass the range of an int64.
type sums struct {
	jobs, measured int
	maxWait        protocol.Duration

	wait, response, slowdown, nodeTime float64
}

func (s *sums) add(job *protocol.Job, o *protocol.Outcome) {
	s.jobs++
	for _, span := range o.Spans {
		s.nodeTime += float64(float64(span.Nodes.Len()) * float64(span.End.Sub(span.Start)))
	}
	if o.Attempts == 0 || job.WarmUp {
		return
	}
	wait, response := o.Start.Sub(job.Submit), o.Finish.Sub(job.Submit)
	s.measured++
	s.wait += float64(wait)
	s.maxWait = max(s.maxWait, wait)
	s.response += float64(response)
	s.slowdown += max(1, float64(response)/float64(max(o.Finish.Sub(o.Start), slowdownBound)))
}

func (s *sums) summary() WorkloadSummary {
	n := float64(max(s.measured, 1))
	return WorkloadSummary{Jobs: s.jobs, NodeHours: s.nodeTime / float64(protocol.Hour), Means: Means{
		MeanWait:            s.wait / n / float64(protocol.Second),
		MaxWait:             s.maxWait.Seconds(),
		MeanResponse:        s.response / n / float64(protocol.Second),
		MeanBoundedSlowdown: s.slowdown / n,
	}}
}

// totals adds up all the jobs that have ended.
type totals struct {
	sums
	run         Run
	workloads   map[string]*sums
	states      map[protocol.State]int
	first, last protocol.Time
	warmUp      int
	tally       protocol.Tally
}

func newTotals(run Run) totals {
	return totals{run: run, workloads: map[string]*sums{}, states: map[protocol.State]int{}, first: protocol.Never}
}

func (t *totals) add(job *protocol.Job, o *protocol.Outcome) {
	t.sums.add(job, o)
	workload, _ := job.ID.Split()
	if t.workloads[workload] == nil {
		t.workloads[workload] = new(sums)
	}
	t.workloads[workload].add(job, o)
	t.states[o.State]++
	t.first, t.last = min(t.first, job.Submit), max(t.last, o.Finish)
	if job.WarmUp {
		t.warmUp++
	}
	if o.Tally != nil {
		t.tally.Grows += o.Tally.Grows
		t.tally.Shrinks += o.Tally.Shrinks
		t.tally.Requeues += o.Tally.Requeues
		t.tally.Submissions += o.Tally.Submissions
		t.tally.Paused += o.Tally.Paused
		t.tally.Redone += o.Tally.Redone
	}
}

func (t *totals) summary() *Summary {
	makespan, all := max(0, t.last.Sub(t.first)), t.sums.summary()
	s := &Summary{
		Version:         SummaryVersion,
		Scenario:        t.run.Name,
		Seed:            t.run.Seed,
		Sites:           len(t.run.Sites),
		Jobs:            t.jobs,
		Succeeded:       t.states[protocol.Succeeded],
		Failed:          t.states[protocol.Failed],
		WalltimeReached: t.states[protocol.WalltimeReached],
		Killed:          t.states[protocol.Killed],
		Rejected:        t.states[protocol.Rejected],
		Makespan:        makespan.Seconds(),
		NodeHours:       all.NodeHours,
		Means:           all.Means,
		WarmUpJobs:      t.warmUp,
		Grows:           t.tally.Grows,
		Shrinks:         t.tally.Shrinks,
		Requeues:        t.tally.Requeues,
		Submissions:     t.tally.Submissions,
		PausedSeconds:   t.tally.Paused.Seconds(),
		RedoneSeconds:   t.tally.Redone.Seconds(),
	}
	if len(t.workloads) > 1 {
		s.Workloads = map[string]WorkloadSummary{}
		for name, w := range t.workloads {
			s.Workloads[name] = w.summary()
		}
	}
	for _, site := range t.run.Sites {
		s.Nodes += site.Nodes.Len()
	}
	if makespan > 0 && s.Nodes > 0 {
		s.Utilization = t.nodeTime / float64(makespan) / float64(s.Nodes)
	}
	return s
}
