package results

import (
	"fmt"
	"math"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// evidence counts what may set a run apart from its log.
type evidence struct {
	// recordedHold and emulatedHold sum the seconds before jobs were eligible.
	recordedHold, emulatedHold float64
	// coresPerNode counts the jobs by the cores that they asked for on each node.
	coresPerNode map[int]int
	// These count the jobs that asked for memory and for GPUs.
	wantMemory, wantGPUs int
	// onlyQueues counts those whose partition is their queue, as in a log without partitions.
	onlyQueues int
	// withoutWalltime counts those that gave no estimate.
	withoutWalltime int
}

func (e *evidence) add(job *endedJob) {
	e.recordedHold += job.Recorded.Held.Seconds()
	if job.eligible != protocol.Never {
		e.emulatedHold += job.eligible.Sub(job.Submit).Seconds()
	}
	e.withoutWalltime += bit(job.Walltime == 0)
	if terms := job.Terms; terms != nil {
		e.onlyQueues += bit(terms.Partition != "" && terms.Partition == terms.QOS)
	}
	if needs := job.Needs; needs != nil {
		if cores := requested(job.Job, 0).Cores; cores > 0 {
			e.coresPerNode[(cores+job.Nodes-1)/max(job.Nodes, 1)]++
		}
		e.wantMemory += bit(needs.Memory > 0 || needs.CoreMemory > 0)
		e.wantGPUs += bit(needs.GPUs > 0)
	}
}

// Two mean waits are far apart if they differ by this share of the recorded one,
// and by this many seconds.
const (
	largeError = 0.25
	largeGap   = 10
)

// A diagnosis guesses why a run's waits differ from its log's. Each guess states
// the fact that it rests on, so that the reader can judge it.
type diagnosis struct {
	log      *logComparison
	recorded *Recorded
	summary  *Summary
	platform *platform
}

func (d diagnosis) likelyCauses() []string {
	const most = 3
	r := d.recorded
	gap := r.EmulatedMeanWait - r.MeanWait
	if math.Abs(gap) < max(largeGap, largeError*r.MeanWait) {
		return nil
	}
	if r.MeanWait == 0 {
		return []string{"no job waited in the log, so it may give submit times in place of start times"}
	}
	guesses := []func() string{d.unsharedNodes, d.noBackfilling, d.fullPlatform, d.noWalltimes, d.oneUser}
	fallback := "the real scheduler may have ordered or packed jobs better, or the platform lacks some of its nodes"
	if gap < 0 {
		guesses = []func() string{d.missingJobs, d.holds, d.pooledPartitions, d.ignoredResources, d.oneUser, d.idlePlatform}
		fallback = "the real cluster may have had limits, priorities, reservations or downtime, which a log does not record"
	}
	var causes []string
	for _, guess := range guesses {
		if cause := guess(); cause != "" && len(causes) < most {
			causes = append(causes, cause)
		}
	}
	if causes == nil {
		return []string{fallback}
	}
	return causes
}

// many reports whether a count is a twentieth of the compared jobs or more.
func (d diagnosis) many(jobs int) bool { return jobs > 0 && 20*jobs >= d.recorded.Jobs }

// busiest returns the utilization of the resource that is used most.
func (d diagnosis) busiest() float64 {
	busiest := d.summary.Utilization
	for _, use := range d.summary.Resources.All() {
		busiest = max(busiest, use.Utilization)
	}
	return busiest
}

// The guesses follow. Each returns nothing if the run gives no ground for it.

func (d diagnosis) missingJobs() string {
	if !d.many(d.recorded.NotStarted) {
		return ""
	}
	return fmt.Sprintf("%s that ran in the log never started here, which left room for the others; jobs.csv has the reasons",
		units.Count(d.recorded.NotStarted, "job"))
}

func (d diagnosis) holds() string {
	e := &d.log.evidence
	share := (e.recordedHold - e.emulatedHold) / -d.recorded.Gap()
	if share < 0.25 {
		return ""
	}
	return fmt.Sprintf("%.0f%% of the gap is time before jobs could queue: the log's were held for longer than this run's",
		100*min(share, 1))
}

func (d diagnosis) pooledPartitions() string {
	partitions := len(d.log.partitions)
	if partitions < 2 || d.platform.hasPartitions() || len(d.platform.sites) > 1 {
		return ""
	}
	if d.log.evidence.onlyQueues == d.recorded.Jobs {
		return fmt.Sprintf("the log's jobs were in %d queues, whose priorities and limits this run lacks", partitions)
	}
	return fmt.Sprintf("the log's jobs queued for %d partitions, and here they share all nodes; give either --partitions or, as --platform, the cluster's slurm.conf", partitions)
}

func (d diagnosis) ignoredResources() string {
	const cause = "%s asked for %s, and the platform states none, so none waited for that"
	switch e, has := &d.log.evidence, d.summary.Resources; {
	case has.GPUs == nil && d.many(e.wantGPUs):
		return fmt.Sprintf(cause, units.Count(e.wantGPUs, "job"), "GPUs")
	case has.Memory == nil && has.Cores != nil && d.many(e.wantMemory):
		return fmt.Sprintf(cause, units.Count(e.wantMemory, "job"), "memory")
	}
	return ""
}

func (d diagnosis) oneUser() string {
	users := d.recorded.ByUser
	if len(users) == 0 {
		return ""
	}
	// A user who has most of the jobs has most of any gap.
	ofGap, ofJobs := users[0].Gap()/d.recorded.Gap(), float64(users[0].Jobs)/float64(d.recorded.Jobs)
	if ofGap < max(0.5, 2*ofJobs) {
		return ""
	}
	return fmt.Sprintf("user %s has %.0f%% of the jobs and %.0f%% of the gap, which points to a limit or a priority that differs",
		users[0].Name, 100*ofJobs, 100*min(ofGap, 1))
}

func (d diagnosis) idlePlatform() string {
	if d.busiest() >= 0.5 {
		return ""
	}
	return fmt.Sprintf("the platform is only %.0f%% used, so the real one was smaller, ran jobs that the log lacks, or held jobs by limits", 100*d.busiest())
}

func (d diagnosis) unsharedNodes() string {
	// The jobs that ask for most show how many cores a node has at least.
	counts := d.log.evidence.coresPerNode
	largest, jobs := 0, 0
	for cores := range counts {
		largest = max(largest, cores)
	}
	for cores, n := range counts {
		jobs += n * bit(2*cores <= largest)
	}
	if !d.many(jobs) || d.summary.Resources.Cores != nil {
		return ""
	}
	return fmt.Sprintf("%s asked for at most half a node's cores and got whole nodes; state the cores of the platform's nodes, or give --unit cpu", units.Count(jobs, "job"))
}

func (d diagnosis) noBackfilling() string {
	if d.summary.Policies["batch"] != "fcfs" {
		return ""
	}
	return "the policy fcfs does not backfill, and most real schedulers do; try --policy easy"
}

func (d diagnosis) fullPlatform() string {
	if d.busiest() < 0.85 {
		return ""
	}
	return fmt.Sprintf("the platform is %.0f%% used, and at that load a few nodes less than the real one had make waits much longer", 100*d.busiest())
}

func (d diagnosis) noWalltimes() string {
	jobs := d.log.evidence.withoutWalltime
	if 2*jobs < d.recorded.Jobs {
		return ""
	}
	return fmt.Sprintf("%s had no walltime, by which the real scheduler may have backfilled", units.Count(jobs, "job"))
}
