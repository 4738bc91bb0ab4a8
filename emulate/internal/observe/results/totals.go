package results

import (
	"maps"
	"slices"
	"time"

	"github.com/gridstage/gridstage/protocol"
)

// An endedJob is all that the results say of one job. Nobody changes what it points to.
type endedJob struct {
	*protocol.Job
	outcome *protocol.Outcome
	// eligible is when nothing held it from a queue any more, or protocol.Never.
	eligible protocol.Time
}

// measured reports whether the job counts in the means.
func (j *endedJob) measured() bool { return j.outcome.Attempts > 0 && !j.WarmUp }

func (j *endedJob) wait() protocol.Duration { return j.outcome.Start.Sub(j.Submit) }

// slowdownBound keeps very short jobs from dominating the mean slowdown.
const slowdownBound = 10 * protocol.Second

// sums adds up some jobs that have ended. Its times are in microseconds, as floats
// since they can pass the range of an int64.
type sums struct {
	jobs, measured                                       int
	succeeded, failed, walltimeReached, killed, rejected int
	maxWait                                              protocol.Duration

	wait, response, slowdown float64
	// used is what the jobs held, multiplied by the time for which they did.
	used Usage
}

func (s *sums) add(job *endedJob) {
	o := job.outcome
	s.jobs++
	switch o.State {
	case protocol.Succeeded:
		s.succeeded++
	case protocol.Failed:
		s.failed++
	case protocol.WalltimeReached:
		s.walltimeReached++
	case protocol.Killed:
		s.killed++
	case protocol.Rejected:
		s.rejected++
	}
	if !job.measured() {
		return
	}
	response := o.Finish.Sub(job.Submit)
	s.measured++
	s.wait += float64(job.wait())
	s.maxWait = max(s.maxWait, job.wait())
	s.response += float64(response)
	s.slowdown += max(1, float64(response)/float64(max(o.Finish.Sub(o.Start), slowdownBound)))
}

func (s *sums) summary(waits histogram) WorkloadSummary {
	n := float64(max(s.measured, 1))
	percentiles := waits.percentiles(50, 90, 99)
	return WorkloadSummary{
		Jobs: s.jobs, Killed: s.killed, Rejected: s.rejected, NodeHours: s.used.Nodes / float64(protocol.Hour),
		Means: Means{
			MeanWait:            s.wait / n / float64(protocol.Second),
			MaxWait:             s.maxWait.Seconds(),
			MeanResponse:        s.response / n / float64(protocol.Second),
			MeanBoundedSlowdown: s.slowdown / n,
			MedianWait:          percentiles[0].Seconds(),
			P90Wait:             percentiles[1].Seconds(),
			P99Wait:             percentiles[2].Seconds(),
		},
	}
}

type workloadSums struct {
	sums
	waits    histogram
	workflow *workflow // nil unless its jobs are tasks of one
}

// jobKinds says which grid schedulers have had jobs.
type jobKinds struct{ meta, koala, malleable bool }

// totals adds up all the jobs that have ended.
type totals struct {
	sums
	platform    *platform
	workloads   map[string]*workloadSums
	kinds       jobKinds
	first, last protocol.Time
	warmUp      int
	tally       protocol.Tally
	log         *logComparison
}

func newTotals(p *platform) totals {
	return totals{
		platform: p, workloads: map[string]*workloadSums{},
		first: protocol.Never, log: newLogComparison(),
	}
}

func (t *totals) add(job *endedJob) {
	o := job.outcome
	name, _ := job.ID.Split()
	workload := t.workloads[name]
	if workload == nil {
		workload = &workloadSums{waits: histogram{}}
		t.workloads[name] = workload
	}
	t.sums.add(job)
	workload.add(job)
	if job.measured() {
		workload.waits.add(job.wait())
	}
	for i := range o.Spans {
		span := &o.Spans[i]
		held, length := t.platform.holding(span), float64(span.End.Sub(span.Start))
		t.used.Add(held, length)
		workload.used.Add(held, length)
	}
	if job.Profile == workflowProfile {
		if workload.workflow == nil {
			workload.workflow = newWorkflow()
		}
		workload.workflow.add(job)
	}
	t.first, t.last = min(t.first, job.Submit), max(t.last, o.Finish)
	t.warmUp += bit(job.WarmUp)
	t.kinds.meta = t.kinds.meta || job.To == protocol.Meta || job.Owner == protocol.Classifier
	t.kinds.koala = t.kinds.koala || job.To == protocol.Koala
	t.kinds.malleable = t.kinds.malleable || isMalleable(job.Job)
	if o.Tally != nil {
		t.tally.Grows += o.Tally.Grows
		t.tally.Shrinks += o.Tally.Shrinks
		t.tally.Requeues += o.Tally.Requeues
		t.tally.Submissions += o.Tally.Submissions
		t.tally.Paused += o.Tally.Paused
		t.tally.Redone += o.Tally.Redone
	}
	t.log.add(job)
}

// summary returns the figures that the jobs and the platform give.
func (t *totals) summary() *Summary {
	waits := histogram{}
	for _, workload := range t.workloads {
		waits.merge(workload.waits)
	}
	makespan, all, capacity := max(0, t.last.Sub(t.first)), t.sums.summary(waits), t.platform.capacity()
	s := &Summary{
		Version:         SummaryVersion,
		Policies:        t.platform.policiesFor(t.kinds),
		Sites:           len(t.platform.sites),
		Nodes:           int(capacity.Nodes),
		Jobs:            t.jobs,
		Succeeded:       t.succeeded,
		Failed:          t.failed,
		WalltimeReached: t.walltimeReached,
		Killed:          t.killed,
		Rejected:        t.rejected,
		Makespan:        makespan.Seconds(),
		NodeHours:       all.NodeHours,
		Utilization:     utilization(t.used.Nodes, capacity.Nodes, makespan),
		Resources:       resourceUse(t.used, capacity, makespan),
		Means:           all.Means,
		WarmUpJobs:      t.warmUp,
		Grows:           t.tally.Grows,
		Shrinks:         t.tally.Shrinks,
		Requeues:        t.tally.Requeues,
		Submissions:     t.tally.Submissions,
		PausedSeconds:   t.tally.Paused.Seconds(),
		RedoneSeconds:   t.tally.Redone.Seconds(),
	}
	if t.platform.origin != 0 {
		s.Origin = time.Unix(t.platform.origin, 0).UTC()
	}
	for _, name := range slices.Sorted(maps.Keys(t.workloads)) {
		if w := t.workloads[name].workflow; w != nil {
			s.Workflows = append(s.Workflows, w.summary(name))
		}
	}
	if len(t.workloads) > 1 {
		s.Workloads = map[string]WorkloadSummary{}
		for name, workload := range t.workloads {
			s.Workloads[name] = workload.summary(workload.waits)
		}
	}
	return s
}

func utilization(used, capacity float64, makespan protocol.Duration) float64 {
	if makespan <= 0 || capacity <= 0 {
		return 0
	}
	return used / float64(makespan) / capacity
}

func resourceUse(used, capacity Usage, makespan protocol.Duration) Resources {
	use := func(used, capacity float64) *ResourceUse {
		if capacity == 0 {
			return nil
		}
		return &ResourceUse{Total: int64(capacity), Hours: used / float64(protocol.Hour), Utilization: utilization(used, capacity, makespan)}
	}
	return Resources{Cores: use(used.Cores, capacity.Cores), Memory: use(used.Memory, capacity.Memory), GPUs: use(used.GPUs, capacity.GPUs)}
}
