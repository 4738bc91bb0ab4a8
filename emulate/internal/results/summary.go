package results

import (
	"github.com/gridstage/gridstage/emulate/internal/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// Summary is summary.json. The same scenario gives the same bytes, so nothing
// of the wall clock or the machine belongs here. Times are in seconds.
type Summary struct {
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

	// These are over the jobs that started.
	MeanWait            float64 `json:"mean_wait"`
	MaxWait             float64 `json:"max_wait"`
	MeanResponse        float64 `json:"mean_response"`
	MeanBoundedSlowdown float64 `json:"mean_bounded_slowdown"`

	Classification *Classification `json:"classification,omitempty"`

	Digest string `json:"digest,omitempty"`
}

// slowdownBound keeps very short jobs from dominating the mean slowdown.
const slowdownBound = 10 * protocol.Second

// totals sums up the jobs that have ended. The sums of times are in
// microseconds, as floats since they can pass the range of an int64.
type totals struct {
	scenario      *scenario.Scenario
	jobs, started int
	states        map[protocol.State]int
	first, last   protocol.Time
	maxWait       protocol.Duration

	wait, response, slowdown, nodeTime float64
}

func newTotals(s *scenario.Scenario) totals {
	return totals{scenario: s, states: map[protocol.State]int{}, first: protocol.Never}
}

func (t *totals) add(job *protocol.Job, o *protocol.Outcome) {
	t.jobs++
	t.states[o.State]++
	t.first, t.last = min(t.first, job.Submit), max(t.last, o.Finish)
	for _, span := range o.Spans {
		t.nodeTime += float64(float64(span.Nodes.Len()) * float64(span.End.Sub(span.Start)))
	}
	if o.Attempts == 0 {
		return
	}
	wait, response := o.Start.Sub(job.Submit), o.Finish.Sub(job.Submit)
	t.started++
	t.wait += float64(wait)
	t.maxWait = max(t.maxWait, wait)
	t.response += float64(response)
	t.slowdown += max(1, float64(response)/float64(max(o.Finish.Sub(o.Start), slowdownBound)))
}

func (t *totals) summary() *Summary {
	makespan := max(0, t.last.Sub(t.first))
	started := float64(max(t.started, 1))
	s := &Summary{
		Scenario:            t.scenario.Name,
		Seed:                t.scenario.Seed,
		Sites:               len(t.scenario.Sites),
		Jobs:                t.jobs,
		Succeeded:           t.states[protocol.Succeeded],
		Failed:              t.states[protocol.Failed],
		WalltimeReached:     t.states[protocol.WalltimeReached],
		Killed:              t.states[protocol.Killed],
		Rejected:            t.states[protocol.Rejected],
		Makespan:            makespan.Seconds(),
		NodeHours:           t.nodeTime / float64(protocol.Hour),
		MeanWait:            t.wait / started / float64(protocol.Second),
		MaxWait:             t.maxWait.Seconds(),
		MeanResponse:        t.response / started / float64(protocol.Second),
		MeanBoundedSlowdown: t.slowdown / started,
	}
	for _, site := range t.scenario.Sites {
		s.Nodes += site.Computing().Len()
	}
	if makespan > 0 && s.Nodes > 0 {
		s.Utilization = t.nodeTime / float64(makespan) / float64(s.Nodes)
	}
	return s
}
