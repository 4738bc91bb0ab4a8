package replay_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/emulate/internal/testkit/release"
	"github.com/gridstage/gridstage/protocol"
)

func TestAnEpochIsEmulatedWithTheTimesOfItsCommands(t *testing.T) {
	t.Parallel()
	const today, epoch = release.Today, "grid/traces/epoch-000001.gst"
	sh := release.NewShell(t)
	sh.Write("s.yaml", "platform: {sites: [{name: emulated, nodes: 100}]}\nbatch: {policy: easy}")
	up := sh.Up(today, "s.yaml")
	token := sh.Run(today, "token", "--site", "lab")
	for range 3 {
		sh.Worker(today, token)
	}

	// Under EASY the narrow job passes the wide one, which waits for the held one.
	held := sh.Run(today, "submit", "--to", "lab", "--", "sh", "-c", "touch $T/began; while [ -d $T ]; do sleep 0.05; done")
	gridtest.Eventually(t, "the held job has begun", func() bool { _, err := os.Stat(sh.Path("began")); return err == nil })
	wide := sh.Run(today, "submit", "--to", "lab", "--nodes", "3", "--", "true")
	narrow := sh.Run(today, "submit", "--to", "lab", "--walltime", "10m", "--wait", "--", "true")
	sh.Run(today, "cancel", held)
	sh.Run(today, "jobs", "--wait", wide)

	var jobs strings.Builder
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 12 {
		fmt.Fprintf(&jobs, "- {id: j%d, nodes: %d, command: [sleep, '0.0%d']}\n", i, 1+random.IntN(3), random.IntN(10))
	}
	jobs.WriteString("- {id: retried, retries: 1, command: [sh, -c, 'test $GRIDSTAGE_ATTEMPT = 2']}\n")
	jobs.WriteString("- {id: model, to: emulated, runtime: 10ms}\n")
	sh.Write("jobs.yaml", jobs.String())
	sh.Run(today, "submit", "--wait", "jobs.yaml")
	sh.Run(today, "submit", "--to", "lab", "--nodes", "4", "--", "true")
	sh.Run(today, "down")
	gridtest.Eventually(t, "the grid is down", up.Exited)

	replay := func(out string, args ...string) *gridtest.Output {
		sh.Run(today, append([]string{"replay", epoch, "--no-report", "--out", out}, args...)...)
		return gridtest.Read(t, sh.Path(out))
	}
	recorded, same := replay("recorded"), replay("same", "--set", "batch.policy=easy")
	if s := recorded.Summary; s.Sites != 2 || s.Nodes != 103 {
		t.Errorf("the epoch has %d sites and %d nodes", s.Sites, s.Nodes)
	}
	if len(same.Jobs) != len(recorded.Jobs) || same.Summary.Partial {
		t.Fatalf("%d of %d jobs are emulated: %+v", len(same.Jobs), len(recorded.Jobs), same.Summary)
	}
	for _, was := range recorded.Jobs {
		is := same.Job(t, was["job_id"])
		for _, column := range []string{"starting_time", "finish_time", "final_state", "attempts", "allocated_resources"} {
			if is[column] != was[column] {
				t.Errorf("job %s has the %s %s, and had %s", was["job_id"], column, is[column], was[column])
			}
		}
	}

	fcfs := replay("fcfs", "--set", "batch.policy=fcfs")
	took := func(o *gridtest.Output) protocol.Time { return o.Job(t, narrow).Time("execution_time") }
	if fcfs.Job(t, narrow).Time("starting_time") < fcfs.Job(t, wide).Time("finish_time") || took(fcfs) != took(recorded) {
		t.Errorf("under FCFS the narrow job is %v, and the wide one %v", fcfs.Job(t, narrow), fcfs.Job(t, wide))
	}
	sh.Run(today, "replay", "fcfs", "--no-report", "--out", "again")
}

func TestAnEmulatedPipelineWaitsForTheEmulatedEnds(t *testing.T) {
	t.Parallel()
	const today = release.Today
	sh := release.NewShell(t)
	sh.Write("s.yaml", "platform: {sites: [{name: emulated, nodes: 100}]}\nbatch: {policy: easy}")
	up := sh.Up(today, "s.yaml")
	token := sh.Run(today, "token", "--site", "lab")
	sh.Worker(today, token)
	sh.Worker(today, token)
	sh.Run(today, "submit", "--to", "lab", "--nodes", "2", "--wait", "--", "true")
	submit := func(args ...string) string {
		return sh.Run(today, append([]string{"submit", "--to", "lab"}, args...)...)
	}
	until := func(file string) string { return "until [ -e $T/" + file + " ] || [ ! -d $T ]; do sleep 0.05; done" }

	// Under FCFS the first of the pipeline cannot pass the wide job, and so ends later.
	submit("--", "sh", "-c", "touch $T/began; "+until("free"))
	gridtest.Eventually(t, "the held job has begun", func() bool { _, err := os.Stat(sh.Path("began")); return err == nil })
	wide := submit("--nodes", "2", "--", "true")
	first := submit("--walltime", "10m", "--", "sh", "-c", until("go"))
	second := sh.Run(today, "submit", "--to", "lab", "--walltime", "10m", "--after", first, "--", "false")
	third := submit("--after", second, "--", "true")
	fourth := submit("--walltime", "10m", "--after-any", third, "--", "true")
	sh.Write("go", "")
	sh.Run(today, "jobs", "--wait", fourth)
	sh.Write("free", "")
	sh.Run(today, "jobs", "--wait", wide)
	sh.Run(today, "down")
	gridtest.Eventually(t, "the grid is down", up.Exited)

	sh.Run(today, "replay", "grid/traces/epoch-000001.gst", "--no-report", "--out", "fcfs", "--set", "batch.policy=fcfs")
	out := gridtest.Read(t, sh.Path("fcfs"))
	for _, pair := range [][2]string{{wide, first}, {first, second}, {second, fourth}} {
		before, after := out.Job(t, pair[0]), out.Job(t, pair[1])
		if after.Time("starting_time") < before.Time("finish_time") {
			t.Errorf("%v started before the end of %v", after, before)
		}
	}
}
