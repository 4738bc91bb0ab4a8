package emulate_test

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/emulate"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

// shortestFirst is a batch policy that starts what fits, the shortest job first.
type shortestFirst struct{}

func (shortestFirst) Decide(v *policy.BatchView) (plan policy.BatchPlan) {
	free := v.Free.Len()
	byEstimate := func(a, b *policy.BatchJob) int { return cmp.Compare(a.Estimate, b.Estimate) }
	for _, job := range slices.SortedStableFunc(slices.Values(v.Queue), byEstimate) {
		if job.Nodes <= free {
			free -= job.Nodes
			plan.Start = append(plan.Start, policy.Start{Job: job, Why: "it was the shortest job that fitted"})
		}
	}
	return plan
}

func Example_policy() {
	registry := builtin.Registry()
	actors.Provide[policy.NewBatch](registry, "shortest-first", func(policy.BatchOptions) policy.Batch { return shortestFirst{} })

	for _, name := range []string{"fcfs", "shortest-first"} {
		fmt.Println(name, runOneNode(registry, "batch.policy="+name, "jobs=[{id: long, runtime: 100}, {id: short, runtime: 10}]").MeanWait)
	}
	// Output:
	// fcfs 50s
	// shortest-first 5s
}

// gateConfig spawns a gate. Its tags are the keys of config in the scenario.
type gateConfig struct {
	Site  string        `msgpack:"site"`
	Opens protocol.Time `msgpack:"opens"`
}

func (*gateConfig) Kind() string { return "gate" }

// A gate is an actor that holds jobs back until it opens.
type gate struct{ *gateConfig }

func (g gate) Receive(ctx actors.Context, _ protocol.Address, msg protocol.Message) error {
	switch msg.(type) {
	case *protocol.Submit, *protocol.Cancel:
		ctx.SendAt(g.Opens, protocol.BatchAddress(g.Site), msg)
		return nil
	}
	return actors.Unexpected(msg)
}

func Example_actor() {
	registry := builtin.Registry()
	actors.Register(registry, func(_ actors.Context, config *gateConfig) (actors.Actor, error) { return gate{config}, nil })

	result := runOneNode(registry, "actors=[{name: night, kind: gate, config: {site: a, opens: 20h}}]", "jobs=[{id: A, to: night, runtime: 10}]")
	fmt.Println(result.MeanWait)
	// Output: 72000s
}

func runOneNode(registry *actors.Registry, settings ...string) *emulate.Result {
	scenario, err := emulate.Load(registry, "testdata/one-node.yaml", settings...)
	if err != nil {
		log.Fatal(err)
	}
	result, err := emulate.Run(context.Background(), scenario, "")
	if err != nil {
		log.Fatal(err)
	}
	return result
}

// The example is a module of its own, so this also shows that what we export is enough.
func TestResizeExampleIsSweptWithTheBuiltInPolicies(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a program")
	}
	t.Parallel()
	dir := t.TempDir()
	program := filepath.Join(dir, "resize")
	run := func(name string, args ...string) {
		cmd := exec.CommandContext(t.Context(), name, args...)
		cmd.Dir = "../examples/resize"
		if said, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", cmd, err, said)
		}
	}
	run("go", "build", "-buildvcs=false", "-o", program)
	run(program, "run", "scenario.yaml", "--out", filepath.Join(dir, "run"))
	text, err := os.ReadFile("../examples/resize/scenario.yaml")
	if err != nil {
		t.Fatal(err)
	}
	gridtest.Read(t, filepath.Join(dir, "run")).Expect(t, string(text))

	policies := []string{"proportional", "equipartition", "equal-shares", "fill"}
	run(program, "sweep", "scenario.yaml", "--vary", "koala.resize="+strings.Join(policies, ","), "--out", filepath.Join(dir, "sweep"))
	var swept []string
	for _, row := range gridtest.ReadTable(t, filepath.Join(dir, "sweep", "sweep.csv")) {
		if row["succeeded"] == "2" {
			swept = append(swept, row["koala.resize"])
		}
	}
	if !slices.Equal(swept, policies) {
		t.Errorf("the sweep ran both jobs under %q, want %q", swept, policies)
	}
}
