package slurmtest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

func TestCommandLine(t *testing.T) { gridtest.Scripts(t, "testdata/scripts") }

func TestEveryImportedValueCanBeSet(t *testing.T) {
	r := recordingsIn(t, "testdata/runs")[0]
	s := r.load(t, "batch: {multifactor: {max_age: 1h}, accounts: [{name: physics, shares: 9}]}\njobs: [{id: j, runtime: 1}]")
	values := load.Values(s)
	for _, want := range []string{
		"batch.multifactor.max_age=1h", "batch.multifactor.weights.age=3000", "batch.accounts.physics.shares=9",
		"batch.accounts.physics.users.user2.shares=4", "batch.limits.qos-rush-per-user.cores=16",
		"platform.sites.lab.partitions.main.groups=[c, d]",
	} {
		if !slices.Contains(values, want) {
			t.Errorf("the values lack %s", want)
		}
	}
	again := load.Values(r.load(t, "jobs: [{id: j, runtime: 1}]", values...))
	slices.Sort(values)
	if !slices.Equal(values, slices.Sorted(slices.Values(again))) {
		t.Errorf("setting all values gives\n%s", strings.Join(again, "\n"))
	}
}

func TestAProductionClusterLoads(t *testing.T) {
	conf := gridtest.Shared(t, "data/slurm/ub-hpc/slurm-production.conf")
	s := gridtest.Parse(t, fmt.Sprintf("platform: %q\njobs: [{id: j, nodes: 2, cores: 40, gpus: 2, features: [V100], runtime: 1h}]", conf))
	gridtest.Run(t, s, engine.Options{Processes: 1}).Expect(t, "# expect j start=0.5 partition=general-compute")
	for _, setting := range []string{"Licenses", "TopologyPlugin", "Prolog"} {
		if n := strings.Count(strings.Join(s.Notes, "\n"), setting+" (line"); n != 1 {
			t.Errorf("%s is named %d times in %q", setting, n, s.Notes)
		}
	}
}
