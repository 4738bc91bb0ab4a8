package compile_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

func check(t *testing.T, text string) *scenario.Scenario {
	t.Helper()
	root, err := yamldoc.Parse("s.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	s, err := scenario.Check(scenario.Document{Name: "s", Root: root}, builtin.Registry())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func addresses(cast []compile.Member) (all []protocol.Address) {
	for _, m := range cast {
		all = append(all, m.Address)
	}
	return all
}

// ownJobs returns the jobs that a plan's scenario lists.
func ownJobs(t *testing.T, plan *compile.Plan) (jobs []protocol.Job) {
	t.Helper()
	for job, err := range plan.Feeds[0].Jobs {
		if err != nil {
			t.Fatal(err)
		}
		jobs = append(jobs, job)
	}
	return jobs
}

// configs returns the configurations of one type in a cast.
func configs[M protocol.Message](cast []compile.Member) (all []M) {
	for _, m := range cast {
		if config, ok := m.Config.(M); ok {
			all = append(all, config)
		}
	}
	return all
}

func TestAStandingGridLeavesItsScenarioAsItWas(t *testing.T) {
	const text = "platform: {sites: [{name: a, nodes: 4}]}\njobs: [{id: A, runtime: 1}]"
	s := check(t, text)
	before := compile.Scenario(s, compile.Options{}).Cast()

	plan := compile.Scenario(s, compile.Options{Standing: true})
	got := addresses(append(plan.Cast(), plan.RealCast("lab")...))
	want := []protocol.Address{"site/a", "batch/a", "meta", "koala", "source/jobs", "site/lab", "batch/lab"}
	if !slices.Equal(got, want) {
		t.Errorf("the standing cast is %v, want %v", got, want)
	}
	for _, to := range []string{"lab", "meta", "koala"} {
		command := scenario.Job{To: to, RealJob: scenario.RealJob{Command: []string{"true"}}}
		if _, err := scenario.NewResolver(s, []string{"lab"}).Resolve(&command); err != nil {
			t.Error(err)
		}
	}

	if after := compile.Scenario(s, compile.Options{}).Cast(); !reflect.DeepEqual(after, before) {
		t.Errorf("the cast of a run became %v, and was %v", addresses(after), addresses(before))
	}
}

func TestDepthIsBoundedByDefaultOnlyOnAStandingGrid(t *testing.T) {
	const sites = "platform: {sites: [{name: a, nodes: 1, batch: {depth: 0}}, {name: b, nodes: 1}]}\n"
	for _, c := range []struct {
		text     string
		standing bool
		want     []int
	}{
		{sites, false, []int{0, 0, 0}},
		{sites, true, []int{0, 500, 500}},
		{sites + "batch: {depth: 7}", true, []int{0, 7, 7}},
	} {
		plan := compile.Scenario(check(t, c.text), compile.Options{Standing: c.standing})
		var got []int
		for _, config := range configs[*protocol.BatchConfig](append(plan.Cast(), plan.RealCast("lab")...)) {
			got = append(got, config.Depth)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s\nstanding %v: the depths are %v, want %v", c.text, c.standing, got, c.want)
		}
	}
}

func TestPriorityReachesEveryScheduler(t *testing.T) {
	plan := compile.Scenario(check(t, `
platform: {sites: [{name: a, nodes: 1}]}
meta: {resubmit: true}
jobs:
  - {id: A, runtime: 1, priority: 1, to: a}
  - {id: B, runtime: 1, priority: 2, to: meta}
  - {id: C, runtime: 1, priority: 3}
`), compile.Options{})
	jobs := ownJobs(t, plan)
	if jobs[0].Priority != 1 || jobs[1].Priority != 2 || jobs[2].To != protocol.Koala || jobs[2].Request.Priority != 3 {
		t.Errorf("got %+v", jobs)
	}
	if !configs[*protocol.MetaConfig](plan.Cast())[0].Resubmit {
		t.Error("the metascheduler does not resubmit")
	}
}

func TestGroupsAndPartitionsAreNumberedAcrossTheGrid(t *testing.T) {
	s := check(t, `
platform:
  sites:
    - {name: plain, nodes: 2}
    - name: mixed
      cores: 8
      batch: {frontend_nodes: 1}
      groups:
        - {name: cpu, nodes: 3, memory: 1GiB}
        - {name: spare, nodes: 0}
        - {name: gpu, nodes: 2, cores: 4, gpus: 2}
      partitions: [{name: all, default_memory: 1MiB}, {name: fast, groups: [gpu, spare], max_time: 1h}]
jobs: [{id: A, to: mixed, gpus: 3, runtime: 1}]
`)
	want := &protocol.Cluster{
		Groups: []protocol.NodeGroup{
			{Name: "cpu", Nodes: protocol.NodeRange(3, 2), Resources: protocol.Resources{Cores: 8, Memory: 1 << 30}},
			{Name: "gpu", Nodes: protocol.NodeRange(5, 2), Resources: protocol.Resources{Cores: 4, GPUs: 2}},
		},
		Partitions: []protocol.Partition{
			{Name: "all", Nodes: protocol.NodeRange(3, 4), DefaultMemory: 1 << 20},
			{Name: "fast", Nodes: protocol.NodeRange(5, 2), MaxTime: protocol.Hour},
		},
	}
	batches := configs[*protocol.BatchConfig](compile.Scenario(s, compile.Options{}).Cast())
	if batches[0].Cluster != nil || !reflect.DeepEqual(batches[1].Cluster, want) {
		t.Errorf("the clusters are %+v and %+v", batches[0].Cluster, batches[1].Cluster)
	}
	if len(s.Notes) != 1 || !strings.HasPrefix(s.Notes[0], "s.yaml:13: no site can hold job A") || !strings.Contains(s.Notes[0], "GPUs") {
		t.Errorf("the notes are %q", s.Notes)
	}
}

func TestADependencyOnAnArrayIsOneOnEachOfItsJobs(t *testing.T) {
	plan := compile.Scenario(check(t, `
platform: {sites: [{name: a, nodes: 1}]}
jobs:
  - {id: A, array: 2, throttle: 1, runtime: 1}
  - {id: B, after: [A], runtime: 1}
events: [{at: 1, cancel: A}]
`), compile.Options{})
	jobs := ownJobs(t, plan)
	array := []protocol.JobID{"jobs!A_0", "jobs!A_1"}
	for i, id := range array {
		if j := jobs[i]; j.ID != id || j.Owner != protocol.Holder || j.Hold.Array != "jobs!A" || j.Hold.Throttle != 1 || plan.Cancels(id) == nil {
			t.Errorf("job %s is %+v", id, j)
		}
	}
	if last := jobs[2]; last.Owner != "" || !slices.Equal(last.Hold.After, array) {
		t.Errorf("job B is %+v", last)
	}
	if !slices.Contains(addresses(plan.Cast()), protocol.Holder) {
		t.Error("the cast has no holder")
	}
}

func TestAccountsReachTheBatchSystem(t *testing.T) {
	plan := compile.Scenario(check(t, `
platform: {sites: [{name: a, nodes: 1}]}
batch:
  preempt: none
  accounts: [{name: physics, users: [{name: ann, shares: 0}, {name: bob}]}]
  limits: [{per: user, qos: low, cores: 8, memory: 2GiB}, {user: bob, memory: -1}]
`), compile.Options{})
	want := &protocol.Accounting{
		Accounts: []protocol.Account{{Name: "physics", Shares: 1}},
		Members:  []protocol.Member{{User: "ann", Account: "physics"}, {User: "bob", Account: "physics", Shares: 1}},
		Limits: []protocol.Limit{
			{Per: protocol.PerUser, Terms: protocol.Terms{QOS: "low"}, Resources: protocol.Resources{Cores: 8, Memory: 2 << 30}},
			{Terms: protocol.Terms{User: "bob"}, Resources: protocol.Resources{Memory: -1}},
		},
	}
	if got := configs[*protocol.BatchConfig](plan.Cast())[0]; !reflect.DeepEqual(got.Accounting, want) || got.Preempt != "" {
		t.Errorf("got %+v, and the part %q", got.Accounting, got.Preempt)
	}
}

func TestLatencyLiesOnlyBetweenSitesAndGridSchedulers(t *testing.T) {
	plan := compile.Scenario(check(t, "platform: {sites: [{name: a, nodes: 1}]}\ncontrol: {latency: 1s}"), compile.Options{})
	for other, want := range map[protocol.Address]protocol.Duration{
		protocol.Meta: protocol.Second, protocol.Koala: protocol.Second, protocol.Holder: 0, "site/a": 0, protocol.Record: 0,
	} {
		if there, back := plan.Latency("batch/a", other), plan.Latency(other, "batch/a"); there != want || back != want {
			t.Errorf("to %s it is %v and back %v, want %v", other, there, back, want)
		}
	}
}
