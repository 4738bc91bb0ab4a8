package compile_test

import (
	"reflect"
	"slices"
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
	var jobs []protocol.Job
	for job := range plan.Feeds[0].Jobs {
		jobs = append(jobs, job)
	}
	if jobs[0].Priority != 1 || jobs[1].Priority != 2 || jobs[2].To != protocol.Koala || jobs[2].Request.Priority != 3 {
		t.Errorf("got %+v", jobs)
	}
	if !configs[*protocol.MetaConfig](plan.Cast())[0].Resubmit {
		t.Error("the metascheduler does not resubmit")
	}
}
