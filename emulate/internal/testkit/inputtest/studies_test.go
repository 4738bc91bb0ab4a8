package inputtest_test

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

func withLog(t *testing.T, log, keys, rest string) *scenario.Scenario {
	return gridtest.Parse(t, fmt.Sprintf("workloads: [{file: %q, %s}]\n%s", gridtest.Write(t, "log", log), keys, rest))
}

func expect(t *testing.T, got map[string]string, want string) {
	t.Helper()
	if fmt.Sprint(got) != "map["+want+"]" {
		t.Errorf("got %v\nwant    %s", got, want)
	}
}

const sharedLog = `JobID|User|Account|Partition|Submit|Start|Elapsed|Timelimit|NNodes|ReqTRES
1|ann|physics|batch|2024-03-01T00:00:00|2024-03-01T00:00:00|02:00:00|03:00:00|1|cpu=4,mem=6G,node=1
2|bob|biology|batch|2024-03-01T00:10:00|2024-03-01T00:10:00|00:10:00|01:00:00|1|cpu=2,mem=1G,node=1
3|bob|biology|batch|2024-03-01T00:30:00|2024-03-01T02:00:00|00:10:00|01:00:00|1|cpu=2,mem=4G,node=1
4|ann|physics|batch|2024-03-01T01:30:00|2024-03-01T02:00:00|00:10:00|01:00:00|1|cpu=1,mem=1G,node=1
`

const sharedNode = "platform: {sites: [{name: a, nodes: 1, cores: 8, memory: 8GiB}]}\nbatch: {policy: fcfs}"

func TestALogSharesNodesOnlyWhereTheyHaveCores(t *testing.T) {
	got := columns(t, withLog(t, sharedLog, "limit: 0", sharedNode), "user", "starting_time", "recorded_wait")
	expect(t, got, "1:ann 0 0 2:bob 600 0 3:bob 7200 5400 4:ann 7200 1800")

	whole := withLog(t, sharedLog, "limit: 0", "platform: {sites: [{name: a, nodes: 1}]}\nbatch: {policy: fcfs}")
	expect(t, columns(t, whole, "starting_time"), "1:0 2:7200 3:7800 4:8400")
	if !strings.Contains(fmt.Sprint(whole.Notes), "ignored: memory (4 jobs)") {
		t.Errorf("the notes are %q", whole.Notes)
	}
}

func TestAWindowBeginsWithWhatWasThere(t *testing.T) {
	s := withLog(t, sharedLog, "from: 2024-03-01T01:00", sharedNode)
	expect(t, columns(t, s, "starting_time", "finish_time", "warm_up"), "1:0 3600 1 3:3600 4200 1 4:3600 4200 0")

	// A trace has no logs, so its scenario must carry what they said.
	text, err := s.Text()
	if err != nil {
		t.Fatal(err)
	}
	restored, err := load.Restore("trace", text, nil, builtin.Registry())
	if err != nil {
		t.Fatal(err)
	}
	want := []protocol.PastUsage{
		{User: "ann", Account: "physics", CoreSeconds: 4 * 3600, Age: 30 * protocol.Minute},
		{User: "bob", Account: "biology", CoreSeconds: 2 * 600, Age: 30 * protocol.Minute},
	}
	for _, s := range []*scenario.Scenario{s, restored} {
		if got := s.PastUsage(s.Sites[0]); !reflect.DeepEqual(got, want) || s.Origin() != 1709254800 {
			t.Errorf("the past usage is %+v, and the origin %d", got, s.Origin())
		}
	}
}

func TestRecordedSpeedAndRetries(t *testing.T) {
	const log = "id,nodes,runtime,walltime\na,2,100,100\n"
	for speed, want := range map[string]string{"1Gf": "a:200 200 1", "2Gf": "a:100 100 1", "4Gf": "a:50 50 1"} {
		s := withLog(t, log, "speed: 2Gf", "platform: {sites: [{name: a, nodes: 2, speed: "+speed+"}]}")
		expect(t, columns(t, s, "execution_time", "requested_time", "success"), want)
	}
	const failing = "platform: {sites: [{name: a, nodes: 2, speed: 4Gf}]}\nevents: [{at: 10s, fail: {site: a}, for: 5s}]"
	s := withLog(t, log, "retries: 1", failing)
	expect(t, columns(t, s, "attempts", "finish_time"), "a:2 115")
	if !strings.Contains(fmt.Sprint(s.Notes), "the same on a site of any speed") {
		t.Errorf("the notes are %q", s.Notes)
	}
}

func TestTheSeedDrawsTheWeeks(t *testing.T) {
	text := fmt.Sprintf("workloads: [{file: %q, from: 70d, until: 98d, resample: weeks}]\nbatch: {policy: easy}", gridtest.Shared(t, "data/swf/KTH-SP2.swf.gz"))
	starts := func(seed string) map[string]string {
		return columns(t, gridtest.Parse(t, text, "seed="+seed), "starting_time")
	}
	first := starts("1")
	if !maps.Equal(first, starts("1")) || maps.Equal(first, starts("2")) {
		t.Error("one seed must give one schedule, and another seed another")
	}
}

func TestAWorkflowTakesItsCriticalPath(t *testing.T) {
	for name, want := range map[string]float64{
		"montage-chameleon-2mass-005d-001": 21, "epigenomics-chameleon-hep-1seq-100k-001": 105, "bacass-dirt02-001": 2150,
	} {
		makespan := func(keys, platform string) (last float64) {
			s := gridtest.Parse(t, fmt.Sprintf("workloads: [{file: %q, %s}]\n%s", gridtest.Shared(t, "data/workflows/"+name+".json"), keys, platform))
			for _, row := range gridtest.Run(t, s, engine.Options{}).Jobs {
				finish, _ := strconv.ParseFloat(row["finish_time"], 64)
				last = max(last, finish)
			}
			return last
		}
		for _, platform := range []string{"", "platform: {sites: [{name: a, nodes: 2, cores: 48}]}", "platform: das3"} {
			if got := makespan("transfers: false", platform); math.Round(got) != want {
				t.Errorf("%s takes %g s on %q; want %g", name, got, platform, want)
			}
		}
		if got := makespan("transfers: true", ""); got <= want+0.5 {
			t.Errorf("%s takes only %g s with its files", name, got)
		}
	}
}

func TestSacctsJSONSaysWhatItsTextDoes(t *testing.T) {
	jobs := func(name string) map[protocol.JobID]protocol.Job {
		s := gridtest.Parse(t, fmt.Sprintf("workloads: [{name: w, file: %q}]\nplatform: {sites: [{name: a, nodes: 20, cores: 8}]}", gridtest.Shared(t, "data/slurm/runs/shared-1a/"+name)))
		all := map[protocol.JobID]protocol.Job{}
		for job, err := range s.Feeds()[0].Jobs {
			if err != nil {
				t.Fatal(err)
			}
			all[job.ID] = job
		}
		return all
	}
	text, json := jobs("sacct.txt.gz"), jobs("sacct.json.gz")
	if len(text) != 110 || len(json) != 110 {
		t.Fatalf("%d and %d jobs; want 110", len(text), len(json))
	}
	for id, job := range text {
		if other := json[id]; !reflect.DeepEqual(job, other) {
			t.Fatalf("as text %+v %+v\nas JSON %+v %+v", job, job.Needs, other, other.Needs)
		}
	}
}

func TestAnSWFQueueCountsOnlyWhereThePlatformHasIt(t *testing.T) {
	const log = "; Queue: 1 short\n1 0 0 100 4 -1 -1 4 100 -1 1 1 1 1 1 -1 -1 -1\n2 0 0 100 4 -1 -1 4 100 -1 1 1 1 1 2 -1 -1 -1\n"
	s := withLog(t, log, "limit: 0", `platform: {sites: [{name: a, groups: [{name: big, nodes: 1, cores: 8}, {name: small, nodes: 2, cores: 2}],
  partitions: [{name: short, groups: [small]}]}]}`)
	expect(t, columns(t, s, "partition", "allocated_resources"), "1:short 1-2 2: 0")
}

// Site a has the files, but only b has the two nodes that a job needs.
const storeAndCompute = "platform: {sites: [{name: a, nodes: 1}, {name: b, nodes: 2}]}\n"

func TestALogsJobsFetchTheirInputs(t *testing.T) {
	const log, grid = "id,nodes,runtime\na,2,10\n", storeAndCompute + "files: [{name: atlas, size: 10GB, replicas: [a]}]\n"
	for _, keys := range []string{"inputs: [atlas]", "inputs: [atlas], to: koala"} {
		expect(t, columns(t, withLog(t, log, keys, grid), "site", "starting_time"), "a:b 8")
	}
	bypassed := withLog(t, log, "inputs: [atlas], to: koala", grid+"koala: {bypass: true}")
	expect(t, columns(t, bypassed, "site", "starting_time"), "a:b 0")
}

func TestAWorkflowFetchesFromItsStorage(t *testing.T) {
	const chain = `{"schemaVersion": "1.5", "workflow": {
		"specification": {"files": [{"id": "in", "sizeInBytes": 10e9}, {"id": "mid", "sizeInBytes": 5e9}],
			"tasks": [{"id": "x", "inputFiles": ["in"], "outputFiles": ["mid"]}, {"id": "y", "parents": ["x"], "inputFiles": ["mid"]}]},
		"execution": {"tasks": [{"id": "x", "runtimeInSeconds": 10}, {"id": "y", "runtimeInSeconds": 1}]}}}`
	s := withLog(t, chain, "storage: a, to: koala", storeAndCompute+"koala: {placement: worst-fit}")
	expect(t, columns(t, s, "site", "starting_time"), "x:b 8 y:b 22")
	s = withLog(t, chain, "storage: a", storeAndCompute+"meta: {policy: round-robin}")
	expect(t, columns(t, s, "site", "starting_time"), "x:a 0 y:b 14")
}

func TestTheRandomMetaschedulerDrawsByTheSeed(t *testing.T) {
	const text = storeAndCompute + "meta: {policy: random}\nworkloads: [{generate: {jobs: 400, mix: [{runtime: 1}]}}]"
	sites := func(seed string) map[string]string { return columns(t, gridtest.Parse(t, text, "seed="+seed), "site") }
	first := sites("1")
	if !maps.Equal(first, sites("1")) || maps.Equal(first, sites("2")) {
		t.Error("one seed must give one choice of sites, and another seed another")
	}
	onA := strings.Count(fmt.Sprint(first), ":a")
	if onA < 160 || onA > 240 { // four standard deviations
		t.Errorf("%d of 400 jobs went to the first of two sites", onA)
	}
}
