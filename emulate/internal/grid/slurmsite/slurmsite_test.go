package slurmsite_test

import (
	"fmt"
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmsite"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

func TestMain(m *testing.M) { gridtest.Main(m, builtin.Registry()) }

const conf = `ClusterName=lab
MinJobAge=7
SelectType=select/cons_tres
NodeName=cpu[008-011] CPUs=8 RealMemory=8000
NodeName=gpu-a,gpu-b CPUs=8 RealMemory=8000 Gres=gpu:2
PartitionName=all Nodes=ALL Default=YES MaxTime=60 DefMemPerCPU=100
`

func gridOf(t *testing.T, conf string, settings ...string) *slurmsite.Grid {
	t.Helper()
	file := gridtest.Write(t, "s.yaml", "platform: "+gridtest.Write(t, "slurm.conf", conf))
	return slurmsite.New(gridtest.Load(t, file, settings...), standin.Owner{User: "ann"})
}

func TestNodesKeepTheNamesOfASlurmConf(t *testing.T) {
	for setting, want := range map[string]string{
		"seed=1":                                "cpu[008-011],gpu-a,gpu-b",
		"platform.sites.lab.groups.cpu.nodes=5": "cpu[01-05],gpu-a,gpu-b",
	} {
		g := gridOf(t, conf, setting)
		if got := g.Sites[0].Describe().Partitions[0].NodeList; got != want || g.MinJobAge != 7*protocol.Second {
			t.Errorf("with %s the nodes are %s and MinJobAge is %v, want %s", setting, got, g.MinJobAge, want)
		}
	}
}

// resolve sums up what a request comes to.
func resolve(site *slurmsite.Site, r standin.Request) string {
	site.Complete(&r)
	record := &standin.Record{Request: &r}
	record.Job.State = standin.Pending
	_, refusal := site.Resolve(record)
	switch row := record.Job; {
	case refusal != nil:
		return "refused: " + string(refusal.Code)
	case record.Barred != nil:
		return "pending: " + slurmsite.ReasonWord(&protocol.Wait{Reason: record.Barred})
	default:
		return fmt.Sprintf("nodes=%d tasks=%d cpus=%d gpus=%d mem=%d", row.Nodes, record.Tasks, row.CPUs, row.GPUs, row.Memory>>20)
	}
}

func TestWhatAShapeComesTo(t *testing.T) {
	site := gridOf(t, conf).Sites[0]
	for _, c := range []struct {
		shape standin.Shape
		want  string
	}{
		{standin.Shape{}, "nodes=1 tasks=1 cpus=1 gpus=0 mem=100"},
		{standin.Shape{Nodes: 2, CPUsPerTask: 3}, "nodes=2 tasks=2 cpus=6 gpus=0 mem=600"},
		{standin.Shape{Tasks: 10, Memory: 1 << 20}, "nodes=2 tasks=10 cpus=10 gpus=0 mem=2"},
		{standin.Shape{Tasks: 6, TasksPerNode: 2}, "nodes=3 tasks=6 cpus=6 gpus=0 mem=600"},
		{standin.Shape{Tasks: 4, GPUsPerTask: 1}, "nodes=2 tasks=4 cpus=4 gpus=4 mem=400"},
		{standin.Shape{NodeList: "cpu[009-010]"}, "nodes=2 tasks=2 cpus=2 gpus=0 mem=200"},
		{standin.Shape{GPUs: 1, Exclude: "gpu-a,gpu-b"}, "refused: gpus"},
		{standin.Shape{Tasks: -1}, "refused: cpus"},
		{standin.Shape{Tasks: 1 << 20, CPUsPerTask: 1 << 20, MemoryPerCPU: 1 << 40}, "refused: cpus"},
	} {
		if got := resolve(site, standin.Request{Shape: c.shape}); got != c.want {
			t.Errorf("%+v gives %s, want %s", c.shape, got, c.want)
		}
	}
}

func TestNodesOfNoStatedSizeTakeATaskEach(t *testing.T) {
	g := slurmsite.New(gridtest.Parse(t, "platform: {sites: [{name: a, nodes: 8}]}"), standin.Owner{User: "ann"})
	if got := resolve(g.Sites[0], standin.Request{Shape: standin.Shape{Tasks: 5}}); got != "nodes=5 tasks=5 cpus=5 gpus=0 mem=0" {
		t.Errorf("five tasks come to %s", got)
	}
}

func TestAPartitionsLimitsRefuseOnlyIfTheyAreEnforced(t *testing.T) {
	for more, want := range map[string]string{"": "pending: PartitionTimeLimit", "EnforcePartLimits=ALL": "refused: partition-time"} {
		if got := resolve(gridOf(t, conf+more).Sites[0], standin.Request{Limit: 2 * protocol.Hour}); got != want {
			t.Errorf("with %q a long job is %s, want %s", more, got, want)
		}
	}
}

func TestPatternsOfFiles(t *testing.T) {
	record := &standin.Record{Job: standin.Job{ID: 12, Array: 10, Task: 2, Name: "x", User: "ann"}}
	record.Job.NodeList = "n[03-04]"
	for pattern, want := range map[string]string{
		"": "/d/slurm-10_2.out", "/%u/%x.%N": "/ann/x.n03", "%4j-%2a-100%%": "/d/0012-02-100%", `a\%j`: "/d/a%j", "%q%": "/d/%q%",
	} {
		record.Request = &standin.Request{Launch: standin.Launch{Dir: "/d", Output: pattern}}
		if _, stdout, stderr := slurmsite.Files(record); stdout != want || stderr != want {
			t.Errorf("%q gives %s and %s, want %s", pattern, stdout, stderr, want)
		}
	}
}
