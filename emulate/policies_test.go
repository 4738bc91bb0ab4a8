package emulate_test

import (
	"cmp"
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

var batchPolicies = []string{"fcfs", "easy", "conservative"}

// A naiveJob has its times in whole seconds. Those that it has not are -1.
type naiveJob struct {
	submit, nodes, runtime, walltime, cancel int
	reserved, start, end                     int
}

// A naiveSite plays the batch policies second by second, straight from their
// definitions, and shares no code with them.
type naiveSite struct {
	nodes, now     int
	queue, running []*naiveJob
}

// used counts the nodes that jobs other than one hold or reserve at a time.
func (s *naiveSite) used(at int, except *naiveJob) (n int) {
	for _, j := range slices.Concat(s.running, s.queue) {
		if j != except && j.reserved >= 0 && j.reserved <= at && at < j.reserved+j.walltime {
			n += j.nodes
		}
	}
	return n
}

func (s *naiveSite) earliest(j *naiveJob) int {
	start := s.now
	for at := start; at < start+j.walltime; at++ {
		if s.used(at, j)+j.nodes > s.nodes {
			start = at + 1
		}
	}
	return start
}

func (s *naiveSite) begin(j *naiveJob) {
	j.reserved, j.start, j.end = s.now, s.now, s.now+min(j.runtime, j.walltime)
	s.queue, s.running = slices.DeleteFunc(s.queue, func(q *naiveJob) bool { return q == j }), append(s.running, j)
}

func (s *naiveSite) play(policy string, jobs []*naiveJob) {
	for s.now = 0; slices.ContainsFunc(jobs, func(j *naiveJob) bool { return j.end < 0 || j.end >= s.now }); s.now++ {
		freed := false
		for _, j := range jobs {
			if j.submit == s.now {
				s.queue = append(s.queue, j)
			}
			if j.cancel == s.now && (j.end < 0 || j.end > s.now) {
				j.end = s.now
			}
			freed = freed || j.end == s.now && j.reserved >= 0 && s.now < j.reserved+j.walltime
		}
		ended := func(j *naiveJob) bool { return j.end == s.now }
		s.queue, s.running = slices.DeleteFunc(s.queue, ended), slices.DeleteFunc(s.running, ended)
		if policy == "conservative" {
			s.conservative(freed)
			continue
		}
		for len(s.queue) > 0 && s.used(s.now, nil)+s.queue[0].nodes <= s.nodes {
			s.begin(s.queue[0])
		}
		if policy == "easy" && len(s.queue) > 0 {
			s.backfill()
		}
	}
}

func (s *naiveSite) backfill() {
	shadow := s.earliest(s.queue[0])
	spare := s.nodes - s.used(shadow, nil) - s.queue[0].nodes
	for _, j := range slices.Clone(s.queue[1:]) {
		switch {
		case s.used(s.now, nil)+j.nodes > s.nodes:
		case s.now+j.walltime <= shadow:
			s.begin(j)
		case j.nodes <= spare:
			spare -= j.nodes
			s.begin(j)
		}
	}
}

func (s *naiveSite) conservative(freed bool) {
	for _, j := range s.queue {
		if freed || j.reserved < 0 {
			j.reserved = s.earliest(j)
		}
	}
	for _, j := range slices.Clone(s.queue) {
		if j.reserved == s.now {
			s.begin(j)
		}
	}
}

// drawJobs returns jobs in order of submission, and the scenario that has them.
func drawJobs(t *rapid.T, nodes int) (jobs []*naiveJob, scenario string) {
	var text, events strings.Builder
	submit := 0
	for i := range rapid.IntRange(1, 25).Draw(t, "jobs") {
		submit += rapid.IntRange(0, 3).Draw(t, "gap")
		j := &naiveJob{
			submit: submit, nodes: rapid.IntRange(1, nodes).Draw(t, "nodes"),
			runtime: rapid.IntRange(1, 10).Draw(t, "runtime"), walltime: rapid.IntRange(1, 15).Draw(t, "walltime"),
			cancel: -1, reserved: -1, start: -1, end: -1,
		}
		fmt.Fprintf(&text, "{id: %d, submit: %d, nodes: %d, runtime: %d, walltime: %d},", i, j.submit, j.nodes, j.runtime, j.walltime)
		if rapid.IntRange(0, 5).Draw(t, "cancelled") == 5 {
			j.cancel = submit + rapid.IntRange(0, 15).Draw(t, "cancel")
			fmt.Fprintf(&events, "{at: %d, cancel: %d},", j.cancel, i)
		}
		jobs = append(jobs, j)
	}
	return jobs, fmt.Sprintf("platform: {sites: [{name: a, nodes: %d}]}\njobs: [%s]\nevents: [%s]", nodes, &text, &events)
}

func cell(seconds int) string { return strings.Replace(fmt.Sprint(seconds), "-1", "", 1) }

func TestBatchPoliciesAgainstANaiveModel(t *testing.T) {
	for _, policy := range batchPolicies {
		t.Run(policy, rapid.MakeCheck(func(t *rapid.T) {
			site := naiveSite{nodes: rapid.IntRange(1, 8).Draw(t, "size")}
			jobs, text := drawJobs(t, site.nodes)
			site.play(policy, jobs)
			out := gridtest.Run(t, gridtest.Parse(t, text, "batch.policy="+policy), engine.Options{Trace: true})
			for i, j := range jobs {
				if row := out.Job(t, fmt.Sprint(i)); row["starting_time"] != cell(j.start) || row["finish_time"] != cell(j.end) {
					t.Fatalf("job %d should run from %d to %d, and is %v\n%s", i, j.start, j.end, row, text)
				}
			}
			if policy == "conservative" {
				mustKeepPromises(t, out)
			}
		}))
	}
}

// mustKeepPromises checks that no job started after its first reservation.
func mustKeepPromises(t gridtest.TB, out *gridtest.Output) {
	r, err := trace.Open(out.Trace())
	if err != nil {
		t.Fatalf("%v", err)
	}
	defer r.Close()
	promised := map[protocol.JobID]protocol.Time{}
	for e, err := range r.Messages(0) {
		if err != nil {
			t.Fatalf("%v", err)
		}
		if m, err := protocol.Open[protocol.Waiting](e); err == nil {
			for _, w := range m.Jobs {
				promised[w.Job] = w.Until
			}
		}
	}
	for _, row := range out.Jobs {
		if start := row.Time("starting_time"); start > max(row.Time("submission_time"), promised[row.ID()]) {
			t.Fatalf("job %s was promised %v, and started at %v", row.ID(), promised[row.ID()], start)
		}
	}
}

// A naive metascheduler has sites of one node, so a site is free when its last task ends.
func TestMetaschedulersAgainstANaiveModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		policy := rapid.SampledFrom([]string{"mct", "round-robin"}).Draw(t, "policy")
		speeds := rapid.SliceOfN(rapid.SampledFrom([]int{1, 2, 3, 6}), 1, 4).Draw(t, "speeds")
		var sites, jobs, expect strings.Builder
		for i, speed := range speeds {
			fmt.Fprintf(&sites, "{name: s%d, nodes: 1, speed: %df},", i, speed)
		}
		free, now := make([]int, len(speeds)), 0
		for i := range rapid.IntRange(1, 20).Draw(t, "tasks") {
			now += rapid.IntRange(0, 6).Draw(t, "gap")
			flop := 6 * rapid.IntRange(1, 4).Draw(t, "work")
			completion := func(site int) int { return max(now, free[site]) + flop/speeds[site] }
			site := i % len(speeds)
			if policy == "mct" {
				site = 0
				for other := range speeds {
					if completion(other) < completion(site) {
						site = other
					}
				}
			}
			free[site] = completion(site)
			fmt.Fprintf(&jobs, "{id: %d, to: meta, submit: %d, flop: %d, walltime: 1h},", i, now, flop)
			fmt.Fprintf(&expect, "# expect %d site=s%d finish=%d\n", i, site, free[site])
		}
		text := fmt.Sprintf("platform: {sites: [%s]}\nmeta: {policy: %s}\njobs: [%s]", &sites, policy, &jobs)
		gridtest.Run(t, gridtest.Parse(t, text), engine.Options{}).Expect(t, expect.String())
	})
}

// No model says what exactly comes of all this at once. But every job must end,
// and nothing may run on a node that is down.
func TestSchedulesSurviveFailuresStagingAndLatency(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := func(low, high int) int { return rapid.IntRange(low, high).Draw(t, "n") }
		pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "choice") }
		type failure struct{ node, at, until int }
		var (
			jobs, events strings.Builder
			failures     []failure
		)
		for i := range number(1, 20) {
			submit := number(0, 30)
			fmt.Fprintf(&jobs, "{id: %d, submit: %d, to: %s, nodes: %d, runtime: %d, retries: %d, stage_in: %d, stage_out: %d%s},",
				i, submit, pick("a", "b", "meta"), number(1, 5), number(0, 9), number(0, 2), number(0, 3), number(0, 3),
				pick("", ", walltime: 5"))
			if number(0, 5) == 5 {
				fmt.Fprintf(&events, "{at: %d, cancel: %d},", submit+number(0, 9), i)
			}
		}
		for range number(0, 5) {
			f := failure{node: number(0, 3), at: number(0, 40)}
			f.until = f.at + number(1, 15)
			fmt.Fprintf(&events, "{at: %d, fail: {site: a, nodes: %d}, for: %d},", f.at, f.node, f.until-f.at)
			failures = append(failures, f)
		}
		out := gridtest.Same(t, gridtest.Parse(t, fmt.Sprintf(`
platform: {sites: [{name: a, nodes: 4, bandwidth: 1Bps}, {name: b, nodes: 2, bandwidth: 2Bps}]}
batch: {policy: %s, reserve: %s}
meta: {policy: %s}
control: {latency: %s}
jobs: [%s]
events: [%s]`, pick(batchPolicies...), pick("count", "nodes"), pick("mct", "round-robin", "least-loaded", "random"), pick("0s", "1s"), &jobs, &events)))
		for _, span := range out.Allocations {
			for _, f := range failures {
				overlaps := span.Time("start").Seconds() < float64(f.until) && float64(f.at) < span.Time("end").Seconds()
				if nodes, _ := units.ParseNodes(span["node_ids"]); overlaps && nodes.Intersect(protocol.NodeRange(f.node, 1)) != nil {
					t.Fatalf("%v runs through %+v", span, f)
				}
			}
		}
	})
}

func TestKTHGivesTheReferenceStartTimes(t *testing.T) {
	file, err := os.Open(gridtest.Shared(t, "data/schedules/KTH-SP2-starts.csv.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	text, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	reference, err := csv.NewReader(text).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	log := fmt.Sprintf("workloads: [{file: %q}]", gridtest.Shared(t, "data/swf/KTH-SP2.swf.gz"))
	for _, policy := range append([]string{"easy_nodes", "conservative_nodes"}, batchPolicies...) {
		name, reserve, _ := strings.Cut(policy, "_")
		s := gridtest.Parse(t, log, "batch.policy="+name, "batch.reserve="+cmp.Or(reserve, "count"))
		starts := map[string]string{}
		for _, row := range gridtest.Run(t, s, engine.Options{}).Jobs {
			starts[row["job_id"]] = row["starting_time"]
		}
		column := slices.Index(reference[0], policy)
		for _, row := range reference[1:] {
			if starts[row[0]] != row[column] {
				t.Fatalf("%s starts job %s at %s, want %s", policy, row[0], starts[row[0]], row[column])
			}
		}
		if len(starts) != 28481 {
			t.Errorf("%s ran %d jobs", policy, len(starts))
		}
	}
}
