package results

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// Recorded sets the waits that a log recorded beside the emulated ones. It is over
// the jobs that started in both, after any warm-up. Times are in seconds.
type Recorded struct {
	Waits
	// WaitError is the emulated mean wait over the recorded one, less 1. It is nil if
	// no job waited in the log.
	WaitError *float64 `json:"wait_error"`
	// Correlation is Pearson's, of the jobs' two waits. It is nil if either is constant.
	Correlation *float64 `json:"correlation"`
	// NotStarted counts the jobs that started in the log and not in the run.
	NotStarted int `json:"not_started"`
	// LikelyCauses is set if the means are far apart. The likeliest is first.
	LikelyCauses []string `json:"likely_causes,omitempty"`

	// ByTime has periods of submission, in order. The others have the groups whose
	// waits differ most in sum, that first.
	ByTime      []WaitGroup `json:"by_time,omitempty"`
	ByPartition []WaitGroup `json:"by_partition,omitempty"`
	ByUser      []WaitGroup `json:"by_user,omitempty"`
	BySize      []WaitGroup `json:"by_size,omitempty"`
}

// Waits are the two mean waits of some jobs.
type Waits struct {
	Jobs int `json:"jobs"`
	// MeanWait is the log's.
	MeanWait         float64 `json:"mean_wait"`
	EmulatedMeanWait float64 `json:"emulated_mean_wait"`
}

// Gap is how much longer the jobs waited in the run than in the log, in sum.
func (w Waits) Gap() float64 { return float64(w.Jobs) * (w.EmulatedMeanWait - w.MeanWait) }

// A WaitGroup is the Waits of the jobs that have something in common.
type WaitGroup struct {
	Name string `json:"name"`
	Waits
}

// RecordedWait returns the wait that a job's log gives, if the run can be held to
// it. A job that was running when a window of the log began has none.
func RecordedWait(job *protocol.Job) (wait protocol.Duration, known bool) {
	r := job.Recorded
	if r == nil || r.Wait < 0 || r.Running {
		return 0, false
	}
	return r.Wait, true
}

// A SizeClass holds the sizes from just over a power of two up to the next.
type SizeClass struct {
	// Cores says that the size counts cores, and not nodes.
	Cores bool
	// Power is the logarithm of the largest size.
	Power int
}

// ClassOfSize returns the class of a job that asks for cores, or else for nodes.
func ClassOfSize(nodes, cores int) SizeClass {
	return SizeClass{Cores: cores > 0, Power: bits.Len(uint(max(cmp.Or(cores, nodes), 1) - 1))}
}

// String returns a name such as "1 node" or "5-8 cores".
func (c SizeClass) String() string {
	noun, largest := "node", 1<<c.Power
	if c.Cores {
		noun = "core"
	}
	if largest <= 2 {
		return units.Count(largest, noun)
	}
	return units.Thousands(fmt.Sprint(largest/2+1)) + "-" + units.Count(largest, noun)
}

// waitSums adds up both waits of some jobs, in seconds.
type waitSums struct {
	jobs               int
	recorded, emulated float64
}

func (s *waitSums) add(more waitSums) {
	s.jobs += more.jobs
	s.recorded += more.recorded
	s.emulated += more.emulated
}

func (s *waitSums) means() Waits {
	n := float64(max(s.jobs, 1))
	return Waits{Jobs: s.jobs, MeanWait: s.recorded / n, EmulatedMeanWait: s.emulated / n}
}

// waitsBy holds sums by what their jobs have in common.
type waitsBy[K comparable] map[K]*waitSums

func (w waitsBy[K]) add(key K, more waitSums) {
	sums := w[key]
	if sums == nil {
		sums = new(waitSums)
		w[key] = sums
	}
	sums.add(more)
}

// listedGroups bounds each list of a Recorded.
const listedGroups = 20

// widestGaps returns the groups whose waits differ most, if there are several.
func (w waitsBy[K]) widestGaps() []WaitGroup {
	if len(w) < 2 {
		return nil
	}
	var groups []WaitGroup
	for key, sums := range w {
		groups = append(groups, WaitGroup{Name: fmt.Sprint(key), Waits: sums.means()})
	}
	slices.SortFunc(groups, func(a, b WaitGroup) int {
		return cmp.Or(cmp.Compare(math.Abs(b.Gap()), math.Abs(a.Gap())), cmp.Compare(a.Name, b.Name))
	})
	return groups[:min(len(groups), listedGroups)]
}

// A timeline holds sums by period of submission. The periods get longer as time
// goes on, so that there are never more than listedGroups of them.
type timeline struct {
	period protocol.Duration
	sums   waitsBy[protocol.Time] // by the start of the period
}

// longer returns a round multiple of a period.
func longer(period protocol.Duration) protocol.Duration {
	const minute, hour, day = protocol.Minute, protocol.Hour, protocol.Day
	for _, round := range []protocol.Duration{5 * minute, 15 * minute, hour, 3 * hour, 6 * hour, day, 7 * day} {
		if round > period {
			return round
		}
	}
	return 2 * period
}

func (t *timeline) add(at protocol.Time, more waitSums) {
	t.sums.add(at-at%protocol.Time(t.period), more)
	for len(t.sums) > listedGroups {
		shorter := t.sums
		t.period, t.sums = longer(t.period), waitsBy[protocol.Time]{}
		// In order, since a sum of floats depends on it.
		for _, start := range slices.Sorted(maps.Keys(shorter)) {
			t.sums.add(start-start%protocol.Time(t.period), *shorter[start])
		}
	}
}

func (t *timeline) groups() []WaitGroup {
	if len(t.sums) < 2 {
		return nil
	}
	var groups []WaitGroup
	for _, start := range slices.Sorted(maps.Keys(t.sums)) {
		name := units.Human(start.Sub(0)) + " to " + units.Human(start.Add(t.period).Sub(0))
		groups = append(groups, WaitGroup{Name: name, Waits: t.sums[start].means()})
	}
	return groups
}

// A correlation is computed in one pass, by Welford's method.
type correlation struct {
	n, meanX, meanY float64
	// These sum the products of deviations from the means.
	xx, yy, xy float64
}

func (c *correlation) add(x, y float64) {
	c.n++
	dx, dy := x-c.meanX, y-c.meanY
	c.meanX += dx / c.n
	c.meanY += dy / c.n
	c.xx += float64(dx * (x - c.meanX))
	c.yy += float64(dy * (y - c.meanY))
	c.xy += float64(dx * (y - c.meanY))
}

func (c *correlation) value() *float64 {
	if c.xx == 0 || c.yy == 0 {
		return nil
	}
	return new(max(-1, min(1, c.xy/math.Sqrt(c.xx*c.yy))))
}

// A logComparison adds up the jobs whose log has their wait.
type logComparison struct {
	all         waitSums
	notStarted  int
	correlation correlation

	times             timeline
	partitions, users waitsBy[string]
	sizes             waitsBy[SizeClass]
	evidence          evidence
}

func newLogComparison() *logComparison {
	return &logComparison{
		times:      timeline{period: protocol.Minute, sums: waitsBy[protocol.Time]{}},
		partitions: waitsBy[string]{}, users: waitsBy[string]{}, sizes: waitsBy[SizeClass]{},
		evidence: evidence{coresPerNode: map[int]int{}},
	}
}

func (c *logComparison) add(job *endedJob) {
	recorded, known := RecordedWait(job.Job)
	if !known || job.WarmUp {
		return
	}
	if !job.measured() {
		c.notStarted++
		return
	}
	one := waitSums{jobs: 1, recorded: recorded.Seconds(), emulated: job.wait().Seconds()}
	c.all.add(one)
	c.correlation.add(one.recorded, one.emulated)
	c.times.add(job.Submit, one)
	c.sizes.add(ClassOfSize(job.Nodes, requested(job.Job, 0).Cores), one)
	terms := termsOf(job.Job, job.outcome)
	if terms.Partition != "" {
		c.partitions.add(terms.Partition, one)
	}
	if terms.User != "" {
		c.users.add(terms.User, one)
	}
	c.evidence.add(job)
}

// result returns nil if no log gave a wait. The summary is that of the same run.
func (c *logComparison) result(s *Summary, p *platform) *Recorded {
	if c.all.jobs+c.notStarted == 0 {
		return nil
	}
	r := &Recorded{
		Waits: c.all.means(), Correlation: c.correlation.value(), NotStarted: c.notStarted,
		ByTime: c.times.groups(), ByPartition: c.partitions.widestGaps(), ByUser: c.users.widestGaps(), BySize: c.sizes.widestGaps(),
	}
	if r.MeanWait > 0 {
		r.WaitError = new(r.EmulatedMeanWait/r.MeanWait - 1)
	}
	r.LikelyCauses = diagnosis{c, r, s, p}.likelyCauses()
	return r
}
