package slurmconf

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
)

// inFolder makes a folder of files the current one. Names and texts take turns.
func inFolder(t *testing.T, files ...string) {
	t.Chdir(t.TempDir())
	for file := range slices.Chunk(files, 2) {
		if err := os.MkdirAll(filepath.Dir(file[0]), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file[0], []byte(file[1]), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func mustRead(t *testing.T, conf string, otherFiles ...string) *Cluster {
	t.Helper()
	inFolder(t, append(otherFiles, "slurm.conf", conf)...)
	if !Recognizes([]byte(conf)) {
		t.Error("the file is not recognized")
	}
	cluster, err := Read("slurm.conf")
	if err != nil {
		t.Fatal(err)
	}
	return cluster
}

// mustEqual compares a document with one in YAML.
func mustEqual(t *testing.T, got *yamldoc.Node, want string) {
	t.Helper()
	wanted, err := yamldoc.Parse("want", []byte(want))
	if err != nil {
		t.Fatal(err)
	}
	gotText, _ := got.MarshalJSON()
	wantText, _ := wanted.MarshalJSON()
	if string(gotText) != string(wantText) {
		t.Errorf("got\n%s\nwant\n%s", gotText, wantText)
	}
}

func site(c *Cluster) *yamldoc.Node { return c.Platform.Get("sites").Items[0] }

func TestHosts(t *testing.T) {
	for list, want := range map[string]string{
		"a":                    "a",
		"n[08-11]":             "n08 n09 n10 n11",
		"n[9-10,3],m,":         "n9 n10 n3 m",
		"r[1-2]-n[01,03]-ib x": "r1-n01-ib r1-n03-ib r2-n01-ib r2-n03-ib x",
	} {
		if got, err := Hosts(list); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s gives %v, %v; want %s", list, got, err, want)
		}
	}
	names := []string{"n10", "n9", "gpu2", "n9a", "n", "gpu10"}
	slices.SortFunc(names, CompareHosts)
	if got := strings.Join(names, " "); got != "gpu2 gpu10 n n9 n9a n10" {
		t.Errorf("the order is %s", got)
	}
}

func TestNodesAndPartitions(t *testing.T) {
	c := mustRead(t, "# ours\r\nclustername = Tux\r\n"+`
DefMemPerCPU=1000
Include /etc/slurm/%c/nodes.conf
NodeSet=fast Feature=ib
PartitionName=DEFAULT MaxTime=1-12 State=UP
partitionname=all nodes=ALL default=yes DefaultTime=30:30 \
    Priority=5 PriorityJobFactor=2   # a comment
PartitionName=wide Nodes=fast,n1 MaxTime=INFINITE OverSubscribe=exclusive MinNodes=2 DefMemPerNode=2G AllowQos=A,b LLN=YES
PartitionName=gone Nodes=""
`, "tux/nodes.conf", `
NodeName=DEFAULT Sockets=2 CoresPerSocket=4 RealMemory=16000
NodeName=n[1-11] Reason="two words"
NodeName=n12 State=DRAIN
NodeName=DEFAULT Weight=7 MemSpecLimit=1000
NodeName=gpu[1-2] Features=ib,amd Gres=gpu:2080ti:2,gpu:2080ti CoreSpecCount=1
NodeName=viz CPUs=4
`, "gres.conf", "AutoDetect=nvml\nNodeName=viz,elsewhere Name=gpu File=/dev/nvidia[0-1]\nNodeName=gpu[1-2] Name=gpu Count=8\n")
	mustEqual(t, site(c), `
name: tux
groups:
  - {name: gpu, nodes: 2, cores: 7, memory: 15000MiB, gpus: 3, features: [amd, ib], weight: 7}
  - {name: n1, nodes: 1, cores: 8, memory: 16000MiB, weight: 1}
  - {name: n2, nodes: 10, cores: 8, memory: 16000MiB, weight: 1}
  - {name: viz, nodes: 1, cores: 4, memory: 15000MiB, gpus: 2, weight: 7}
partitions:
  - {name: all, groups: [gpu, n1, n2, viz], default: true, max_time: 129600s, default_time: 1830s,
     default_core_memory: 1000MiB, tier: 5, priority: 2}
  - {name: wide, groups: [gpu, n1], min_nodes: 2, allow_qos: [a, b], exclusive: true, least_loaded: true,
     default_memory: 2048MiB, tier: 1, priority: 1}
`)
	mustEqual(t, c.Batch, "policy: slurm")
	if at := site(c).Get("groups").Items[0].Get("gpus"); at.File != "tux/nodes.conf" || at.Line != 6 {
		t.Errorf("the GPUs come from %s:%d", at.File, at.Line)
	}
	want := []string{
		"slurm.conf: nodes that are down, drained or yet to come are left out: n12",
		"slurm.conf:11: partition gone has no node that takes jobs, and is left out",
	}
	if !slices.Equal(c.Notes, want) {
		t.Errorf("the notes are %q", c.Notes)
	}
}

func TestPolicy(t *testing.T) {
	c := mustRead(t, `SelectTypeParameters=CR_Core
SchedulerParameters=bf_interval=120,bf_window=4320,bf_max_job_user=5,default_queue_depth=50,bf_continue
OverTimeLimit=5
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
JobRequeue=0
PriorityType=priority/multifactor
PriorityDecayHalfLife=0
PriorityMaxAge=1:00:00
PriorityWeightFairShare=100
PriorityWeightTRES=Mem=.03,GRES/gpu=-2
PriorityFlags=MAX_TRES,NO_NORMAL_PART
NodeName=n RealMemory=100
PartitionName=low Nodes=n TRESBillingWeights="CPU=1.0,Mem=0.25G"
PartitionName=high Nodes=n PriorityTier=2 PreemptMode=off TRESBillingWeights=Mem=0.5
`)
	mustEqual(t, c.Batch, `
policy: slurm
order: multifactor
preempt: partition
slurm: {depth: 50, over_time: 300s, backfill: {interval: 120s, window: 259200s, depth_per_user: 5}}
multifactor:
  weights: {fair_share: 100, memory: 0.03, gpus: -2}
  half_life: 0s
  max_age: 3600s
  raw: [partition]
  bill_largest: true
  billing: [{name: low, cores: 1, memory: 0.25}, {name: high, memory: 512}]
`)
	mustEqual(t, site(c), `
name: cluster
groups: [{name: n, nodes: 1, cores: 1, weight: 1}]
partitions:
  - {name: low, groups: [n], tier: 1, priority: 1, preempted: cancel}
  - {name: high, groups: [n], tier: 2, priority: 1, preempted: "off"}
`)
	if c.Notes != nil {
		t.Errorf("all is modelled, but the notes are %q", c.Notes)
	}
}

func TestWhatIsNotModelledIsNamedOnce(t *testing.T) {
	c := mustRead(t, `TopologyPlugin=topology/tree
MCSPlugin=mcs/none
SlurmctldPort=6817
SchedulerParameters=defer,max_script_size=9
FromANewerSlurm=1
NodeName=a Gres=gpu:a100:1,nic:2
NodeName=b Gres=gpu:v100:1,nic:2
PartitionName=p Nodes=a OverSubscribe=FORCE:4 AllowGroups=ALL MaxMemPerCPU=10
PartitionName=q Nodes=b OverSubscribe=FORCE:2 MaxMemPerCPU=20
`)
	want := "slurm.conf: not modelled: TopologyPlugin (line 1), defer (line 4), the unknown key FromANewerSlurm (line 5), " +
		"Gres=nic (line 6), the types of GPUs (line 7), MaxMemPerCPU (line 8), OverSubscribe=FORCE (line 8)"
	if !slices.Equal(c.Notes, []string{want}) {
		t.Errorf("the notes are %q", c.Notes)
	}
}

func TestAWrongLineGetsItsPlaceAndCause(t *testing.T) {
	for line, cause := range map[string]string{
		"just some words":                      "not of the form Key=Value",
		`NodeName=m Reason="open`:              "not of the form Key=Value",
		"NodeName=m[1-":                        "brackets do not match",
		"NodeName=m[4-1]":                      "runs backwards",
		"NodeName=m[a-c]":                      "neither a number nor a range",
		"NodeName=m[1-9999][1-9999]":           "more than 1048576 hosts",
		"NodeName=n2":                          "already defined at slurm.conf:1",
		"NodeName=":                            "names no node",
		"NodeName=m CPUs=many":                 "CPUs must be a whole number",
		"NodeName=m CPUs=-4":                   "CPUs must be a whole number",
		"NodeName=m RealMemory=12XB":           "RealMemory must be a size",
		"NodeName=m RealMemroy=12":             `did you mean "RealMemory"`,
		"NodeName=m Gres=gpu:a100:x":           "Gres must be a whole number",
		"NodeName=m CPUs=2 CoreSpecCount=2":    "leave none",
		"CPUs=4 RealMemory=1":                  "does not belong on this line",
		"PartitionName=p Nodes=n[1-5]":         `names "n5", which no NodeName line defines`,
		"PartitionName=p Nodes=n1 MaxTime=2h":  "MaxTime must be minutes",
		"PartitionName=p Nodes=n1 Default=may": "must be YES or NO",
		"PartitionName=p Nodes=n1 Shared=some": "must be NO, EXCLUSIVE",
		"NodeSet=s Featur=ib":                  `did you mean "Feature"`,
		`NodeName="m CPUs=4"`:                  "has a setting among the names",
		"NodeName=m\u00a0CPUs=few":             "CPUs must be a whole number",
		"DownNodes=x":                          "no NodeName line defines",
		"SchedulerType=sched/magic":            "must be one of sched/backfill",
		"SchedulerParameters=bf_interval=soon": "bf_interval must be a whole number",
		"SchedulerParameters=bf_window":        "bf_window needs a value",
		"PriorityWeightAg=5":                   `did you mean "PriorityWeightAge"`,
		"PriorityWeightTRES=cpu=x":             "must be a number",
		"Include missing.conf":                 "there is no file",
		"Include slurm.conf":                   "includes itself",
	} {
		inFolder(t, "slurm.conf", "NodeName=n[1-4]\n\n"+line+"\n")
		_, err := Read("slurm.conf")
		if !badinput.Is(err) || !strings.HasPrefix(err.Error(), "slurm.conf:3: ") || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want line 3 and %q", line, err, cause)
		}
	}
}

func TestASetOfNodesIsDefinedOnce(t *testing.T) {
	inFolder(t, "slurm.conf", "NodeName=n[1-2]\nNodeSet=s Nodes=n1\nNodeSet=s Nodes=n2\n")
	_, err := Read("slurm.conf")
	if want := "slurm.conf:3: the set s is already defined at slurm.conf:2"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestAnInfiniteWeightIsTheHeaviestAndOnlyGPUsAreCounted(t *testing.T) {
	c := mustRead(t, "NodeName=n Weight=INFINITE\n", "gres.conf", "NodeName=n Name=bandwidth Count=10000000000\n")
	mustEqual(t, site(c).Get("groups"), "[{name: n, nodes: 1, cores: 1, weight: 4294967295}]")
}

func TestRecognizes(t *testing.T) {
	for _, text := range []string{"\n # a\n\n#b\ninclude nodes.conf", "a wrong first line\nNodeName=n", "ClustreName=a\n SlurmUser = b"} {
		if !Recognizes([]byte(text)) {
			t.Errorf("%q is not taken for a slurm.conf", text)
		}
	}
	for _, text := range []string{"", "sites: [{name: a=b}]", "<?xml version='1.0'?>", "; Version=2", "&(count=4)", "include: x", "# a=b\nseed: 1", "JobID|User", "sep=;\nid;runtime", "N=2 jobs\nid,runtime", "Include all jobs\nid,runtime"} {
		if Recognizes([]byte(text)) {
			t.Errorf("%q is taken for a slurm.conf", text)
		}
	}
}
