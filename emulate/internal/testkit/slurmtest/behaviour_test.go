package slurmtest_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

func TestCases(t *testing.T) {
	paths, _ := filepath.Glob("testdata/cases/*.yaml")
	if len(paths) == 0 {
		t.Fatal("there is no case")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			gridtest.Run(t, gridtest.Load(t, path), engine.Options{Processes: 1}).Expect(t, string(text))
		})
	}
}

// randomScenario has shared nodes, overlapping partitions that preempt, a limit and failures.
func randomScenario(r *rand.Rand) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	var text strings.Builder
	fmt.Fprintf(&text, `
platform:
  sites:
    - name: a
      groups:
        - {name: cpu, nodes: 5, cores: 8, memory: 16GiB, weight: 2}
        - {name: gpu, nodes: 3, cores: 16, memory: 64GiB, gpus: 2, features: [big], weight: %s}
      partitions:
        - {name: all, groups: [cpu, gpu], default: true, least_loaded: %s}
        - {name: owner, groups: [gpu], tier: 2}
batch:
  policy: slurm
  order: %s
  preempt: %s
  multifactor: {period: 1m, half_life: 10m, max_age: 20m, weights: {age: 100, fair_share: 200, size: 50}}
  slurm: {depth: %s, backfill: {interval: %s, resolution: %s, window: %s}}
  limits: [{per: user, jobs: 5}]
events:
  - {at: %d, fail: {site: a, nodes: %d}, for: 5m}
jobs:
`, pick("1", "2", "3"), pick("true", "false"), pick("multifactor", "multifactor", "shortest-first"), pick("none", "partition"),
		pick("2", "100"), pick("0", "5s", "30s"), pick("1s", "1m"), pick("2m", "1d"), r.IntN(600), r.IntN(8))
	for i := range 60 {
		runtime := r.IntN(300)
		fmt.Fprintf(&text, "  - {id: j%d, submit: %d, runtime: %d, walltime: %d, retries: 1, user: u%d, partition: %s, %s}\n",
			i, r.IntN(900), runtime, 1+runtime*(8+r.IntN(30))/10, r.IntN(4), pick("all", "all", "all", "owner"),
			pick("nodes: 1", "nodes: 3", "cores: 2", "nodes: 2, cores: 4, memory: 10GiB", "tasks: 20", "tasks: 5", "cores: 1, gpus: 1", "cores: 8, features: [big]"))
	}
	return text.String()
}

// The batch system refuses a plan that overbooks a node, the audit checks the schedule, and
// a run fails if the timers rest while a job could start.
func TestRandomSchedulesAreSound(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := gridtest.Parse(t, randomScenario(rand.New(rand.NewPCG(seed, 0))))
			if seed == 0 {
				gridtest.Same(t, s, 2)
			}
			for _, job := range gridtest.Run(t, s, engine.Options{Processes: 1}).Jobs {
				if job.Time("starting_time") < 0 {
					t.Errorf("job %s never started", job.ID())
				}
			}
		})
	}
}
