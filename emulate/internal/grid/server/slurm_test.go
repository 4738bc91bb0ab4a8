package server_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/client"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

const twoNodes = `speed: 100
platform: {sites: [{name: a, groups: [{name: n, nodes: 2, cores: 2, memory: 4GiB, gpus: 1}]}, {name: b, nodes: 1, cores: 1}]}
batch: {policy: slurm, slurm: {delay: 0s, requeue_delay: 2s}, limits: [{per: job, walltime: 1000d}]}
`

// waits is a script that notes its start, and ends when the file go is there or its folder is not.
const waits = `echo began ${SLURM_RESTART_COUNT:-0} >> $SLURM_JOB_ID.log; while [ -e s.yaml -a ! -e go ]; do sleep 0.02; done`

// A testSlurm is a testGrid that stands in for Slurm.
type testSlurm struct {
	*testGrid
	slurm client.Slurm
}

func newSlurm(t *testing.T, more string, flags ...string) *testSlurm {
	t.Helper()
	t.Parallel()
	g := &testSlurm{testGrid: &testGrid{T: t, dir: gridtest.TempDir(t), flags: flags}}
	g.write("s.yaml", twoNodes+more)
	g.restart()
	var err error
	g.Client, err = client.Dial(t.Context(), g.path("grid"))
	must(t, err)
	t.Cleanup(g.Close)
	g.slurm = g.Slurm()
	return g
}

func (g *testSlurm) restart() {
	g.Helper()
	if g.up != nil {
		g.up.kill()
	}
	g.up = g.start(append([]string{"slurm", "up", "s.yaml", "--dir", "grid", "--user", "ann", "--min-free", "0"}, g.flags...)...)
	g.until("the stand-in is up", func() bool { return strings.Contains(g.up.log(), "is up") })
}

func (g *testSlurm) submission(text string, r standin.Request) standin.Submission {
	r.Dir, r.Umask = g.dir, 0o022
	return standin.Submission{Request: r, Script: []byte("#!/bin/sh\n" + text), Env: []string{"PATH=" + os.Getenv("PATH")}}
}

func (g *testSlurm) sbatch(text string, r standin.Request, array ...int) standin.ID {
	g.Helper()
	s := g.submission(text, r)
	s.Array = array
	accepted, err := g.slurm.Submit(g.Context(), s)
	must(g.T, err)
	return accepted.ID
}

func (g *testSlurm) control(c standin.Control, id standin.ID) standin.Code {
	g.Helper()
	c.Jobs = []standin.Ref{{ID: id}}
	refused, err := g.slurm.Control(g.Context(), c)
	must(g.T, err)
	if refused != nil {
		return refused[0].Refusal.Code
	}
	return ""
}

func (g *testSlurm) do(action standin.Action, id standin.ID) {
	g.Helper()
	equal(g.T, g.control(standin.Control{Action: action}, id), "")
}

func (g *testSlurm) list(q standin.Query) []standin.Job {
	g.Helper()
	listing, err := g.slurm.Jobs(g.Context(), q)
	must(g.T, err)
	return listing.Jobs
}

// reaches waits until the controller shows a job in a state, and with a reason if one is given.
func (g *testSlurm) reaches(id standin.ID, state standin.State, reason ...string) (j standin.Job) {
	g.Helper()
	defer func() {
		if j.State != state {
			g.Logf("job %d is %s (%s)", id, j.State, j.Reason)
		}
	}()
	g.until(fmt.Sprintf("job %d is %s %v", id, state, reason), func() bool {
		j = g.list(standin.Query{IDs: []standin.ID{id}, Clusters: []string{"all"}, Detail: true})[0]
		return j.State == state && (reason == nil || j.Reason == reason[0])
	})
	return j
}

func (g *testSlurm) logs(id standin.ID, text string) {
	g.Helper()
	g.until(fmt.Sprintf("job %d has logged %q", id, text), func() bool { return g.read(fmt.Sprint(id, ".log")) == text })
}

func (g *testSlurm) printed(id standin.ID, text string) {
	g.Helper()
	if out := g.read(fmt.Sprintf("slurm-%d.out", id)); !strings.Contains(out, text) {
		g.Errorf("job %d printed %q, want %q in it", id, out, text)
	}
}

// replays stops the grid, and checks its first trace.
func (g *testSlurm) replays() {
	g.Helper()
	g.run("down")
	equal(g.T, g.up.exitCode(), 0)
	g.run("replay", "grid/traces/epoch-000001.gst", "--out", "replayed")
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func codeOf(err error) standin.Code {
	if refusal, ok := errors.AsType[*standin.Refusal](err); ok {
		return refusal.Code
	}
	return standin.Code(fmt.Sprint(err))
}

func after(kind standin.DependencyKind, id standin.ID) standin.Request {
	return standin.Request{After: standin.Dependencies{List: []standin.Dependency{{Kind: kind, Job: standin.Ref{ID: id}}}}}
}

func emulated(runtime protocol.Duration) standin.Request {
	return standin.Request{Emulated: &standin.Emulated{Runtime: runtime}}
}

var (
	wholeCluster = standin.Request{Shape: standin.Shape{Nodes: 2, Exclusive: true}}
	noRequeue    = standin.Request{Requeue: new(false)}
)

func TestAScriptRunsHereOnEmulatedNodes(t *testing.T) {
	g := newSlurm(t, "")
	g.write("in", "input\n")
	s := g.submission(`cat; echo $1 $BIG $SLURM_JOB_NODELIST $SLURM_JOB_CPUS_PER_NODE $CUDA_VISIBLE_DEVICES $(umask); echo oops >&2; exit 3`,
		standin.Request{Name: "x", Shape: standin.Shape{Tasks: 3, GPUsPerNode: 1}})
	big := strings.Repeat("b", 5000) // too much to keep in the record
	s.Args, s.Env, s.Input, s.Output, s.Error, s.Umask = []string{"arg"}, append(s.Env, "BIG="+big), "in", "%x-%3j.out", "%u.err", 0o027
	_, err := g.slurm.Submit(t.Context(), s)
	must(t, err)
	equal(t, g.reaches(1, standin.Failed).ExitCode, 3)
	equal(t, g.read("x-001.out"), "input\narg "+big+" n[01-02] 2,1 0 0027\n")
	equal(t, g.read("ann.err"), "oops\n")
	equal(t, g.job(1).ExitCode, 3)
	equal(t, len(g.job(1).Inputs), 0) // they hold the environment

	long := emulated(3 * protocol.Second)
	long.Cluster = "b"
	j := g.reaches(g.sbatch("touch ran", long), standin.Completed)
	equal(t, fmt.Sprint(j.NodeList, " ", j.End.Sub(j.Start)), "b01 3s")
	elsewhere := g.sbatch("true", standin.Request{Shape: standin.Shape{Exclude: "n01"}})
	equal(t, g.reaches(elsewhere, standin.Completed).NodeList, "n02")
	if _, err := os.Stat(g.path("ran")); err == nil {
		t.Error("the script of an emulated job ran")
	}
	j = g.reaches(g.sbatch("true", standin.Request{Launch: standin.Launch{Output: "missing/out"}}), standin.Failed)
	equal(t, fmt.Sprintf("%d:%d %s", j.ExitCode, j.Signal, j.Detail.Steps[0].State), "0:53 CANCELLED")

	if story := g.run("explain", "--grid", "grid", "1"); !strings.Contains(story, "exited with status 3") {
		t.Errorf("explain says:\n%s", story)
	}
	g.replays()
	g.run("report", "replayed")
	equal(t, strings.Count(g.read("replayed/jobs.csv"), "COMPLETED_"), 4)
}

func TestSubmissionsAreRefusedByCode(t *testing.T) {
	g := newSlurm(t, "")
	for code, r := range map[standin.Code]standin.Request{
		standin.BadCluster:    {Cluster: "c"},
		standin.BadPartition:  {Partition: "none"},
		standin.BadQOS:        {QOS: "none"},
		standin.BadFeature:    {Shape: standin.Shape{Features: []string{"none"}}},
		standin.BadNodeName:   {Shape: standin.Shape{Exclude: "n03"}},
		standin.TooMuchMemory: {Shape: standin.Shape{Memory: 5 << 30}},
		standin.TooManyGPUs:   {Shape: standin.Shape{GPUsPerNode: 2}},
		standin.TooManyCPUs:   {Shape: standin.Shape{CPUsPerTask: 3}},
		standin.Denied:        {Nice: -1},
		standin.OverLimit:     {Limit: 1001 * protocol.Day},
	} {
		_, err := g.slurm.Submit(t.Context(), g.submission("true", r))
		equal(t, codeOf(err), code)
	}
	equal(t, len(g.list(standin.Query{Accounting: true})), 0)

	conn, err := api.Dial(t.Context(), g.token(token.User, ""), 0)
	must(t, err)
	defer conn.Close()
	if _, err := api.SlurmSubmit.Call(t.Context(), conn, new(g.submission("true", standin.Request{}))); err == nil {
		t.Error("a token that is not the owner's has submitted a script")
	}
}

func TestTheStandInListensOnlyOnLoopback(t *testing.T) {
	t.Parallel()
	g := &testGrid{T: t, dir: gridtest.TempDir(t)}
	for _, flag := range []string{"--listen=0.0.0.0:0", "--listen=:0", "--http=:0", "--advertise=localhost:1", "--bus=nats://127.0.0.1:1"} {
		// With no such scenario, nothing would listen even if the check were gone.
		_, stderr, status := g.try("slurm", "up", "none.yaml", "--dir", "grid", flag)
		if status != 2 || !strings.Contains(stderr, "only on loopback") {
			t.Errorf("%s: status %d, %s", flag, status, stderr)
		}
	}
}

func TestDependenciesHoldsAndThrottles(t *testing.T) {
	g := newSlurm(t, "")
	first := g.sbatch(waits+"; exit 1", standin.Request{Name: "one"})
	g.reaches(g.sbatch("true", after(standin.After, first)), standin.Completed)
	ok, notOK := g.sbatch("true", after(standin.AfterOK, first)), g.sbatch("true", after(standin.AfterNotOK, first))
	singleton := after(standin.Singleton, 0)
	singleton.Name = "one"
	second := g.sbatch("true", singleton)
	g.reaches(second, standin.Pending, "Dependency")

	array := g.sbatch(waits+"; exit $SLURM_ARRAY_TASK_ID", standin.Request{Throttle: 1}, 0, 1)
	corresponding := g.sbatch("true", after(standin.AfterCorr, array), 0, 1)
	g.reaches(array, standin.Running)
	g.reaches(array+1, standin.Pending, "JobArrayTaskLimit")
	if story := g.run("explain", "--grid", "grid", fmt.Sprint(array, "_1")); !strings.Contains(story, "at most 1 job at a time") {
		t.Errorf("of the second task, explain says:\n%s", story)
	}

	wide := g.sbatch("true", wholeCluster)
	g.reaches(wide, standin.Pending, "Resources")
	g.do(standin.Hold, wide)
	g.write("go", "")
	for _, id := range []standin.ID{notOK, second, corresponding} {
		g.reaches(id, standin.Completed)
	}
	g.reaches(corresponding+1, standin.Pending, "DependencyNeverSatisfied")
	g.reaches(ok, standin.Pending, "DependencyNeverSatisfied")
	equal(t, g.control(standin.Control{Action: standin.Update, Update: standin.Changes{After: new(standin.Dependencies)}}, ok), "")
	g.reaches(ok, standin.Completed)
	g.reaches(wide, standin.Pending, "JobHeldUser")
	g.do(standin.Release, wide)
	g.reaches(wide, standin.Completed)
	g.replays()

	// With scripts that take as long as they did, the schedule is the same.
	g.run("replay", "grid/traces/epoch-000001.gst", "--set", "control.max_jobs=1000", "--out", "again")
	spans := func(folder string) (spans []string) {
		for row := range strings.SplitSeq(g.read(folder+"/jobs.csv"), "\n") {
			if f := strings.Split(row, ","); len(f) > 10 && f[8] != "" && f[7] != string(protocol.Killed) {
				spans = append(spans, strings.Join(slices.Concat(f[:1], f[7:11]), " "))
			}
		}
		return slices.Sorted(slices.Values(spans))
	}
	equal(t, len(spans("again")), 10)
	equal(t, fmt.Sprint(spans("again")), fmt.Sprint(spans("replayed")))
}

func TestACancelledScriptKeepsItsNodesUntilItExits(t *testing.T) {
	g := newSlurm(t, "")
	id := g.sbatch(`trap 'echo TERM >> 1.log' TERM; trap 'echo USR1 >> 1.log' USR1; `+waits, wholeCluster)
	g.logs(id, "began 0\n")
	next := g.sbatch("true", standin.Request{})
	equal(t, g.control(standin.Control{Action: standin.Signal, Signal: standin.Delivery{Number: int(syscall.SIGUSR1), Batch: true}}, id), "")
	g.logs(id, "began 0\nUSR1\n")
	g.do(standin.Cancel, id)
	g.logs(id, "began 0\nUSR1\nTERM\n")
	g.reaches(id, standin.Completing)
	g.reaches(next, standin.Pending, "Resources")
	g.write("go", "")
	g.reaches(id, standin.Cancelled)
	g.reaches(next, standin.Completed)
	equal(t, g.control(standin.Control{Action: standin.Cancel}, id), standin.Finished)

	g.do(standin.Requeue, id)
	equal(t, g.reaches(id, standin.Completed).Detail.Earlier[0].State, standin.Cancelled)
	g.replays()
}

func TestLimitsAreVirtual(t *testing.T) {
	g := newSlurm(t, "")
	warned := g.sbatch(`trap 'echo USR2 >> 1.log' USR2; `+waits, standin.Request{
		Limit: 5 * protocol.Minute, Warning: &standin.Warning{Signal: int(syscall.SIGUSR2), Before: protocol.Minute, Batch: true},
	})
	shortened := g.sbatch(waits, standin.Request{})
	g.logs(shortened, "began 0\n")
	equal(t, g.control(standin.Control{Action: standin.Update, Update: standin.Changes{Limit: new(protocol.Second)}}, shortened), "")
	g.reaches(shortened, standin.Timeout)
	j := g.reaches(warned, standin.Timeout, "TimeLimit")
	equal(t, j.End.Sub(j.Start), 330*protocol.Second)
	g.logs(warned, "began 0\nUSR2\n")
	g.printed(warned, "DUE TO TIME LIMIT")
}

func TestFaultsOfJobs(t *testing.T) {
	g := newSlurm(t, "")
	for _, c := range []struct {
		event   string
		request standin.Request
		state   standin.State
		notice  string
	}{
		{"{timeout: %d}", standin.Request{}, standin.Timeout, "DUE TO TIME LIMIT"},
		{"{out_of_memory: %d}", standin.Request{}, standin.OutOfMemory, "oom-kill"},
		{"{preempt: %d}", noRequeue, standin.Preempted, "DUE TO PREEMPTION"},
		{"{node_fail: %d, for: 1s}", noRequeue, standin.NodeFail, "DUE TO NODE FAILURE"},
		{"{preempt: %d}", standin.Request{}, standin.Preempted, ""},
		{"{node_fail: %d}", standin.Request{}, standin.NodeFail, ""},
	} {
		id := g.sbatch(waits, c.request)
		g.logs(id, "began 0\n")
		g.run("inject", fmt.Sprintf(c.event, id))
		if c.notice != "" {
			g.reaches(id, c.state)
			g.printed(id, c.notice)
			continue
		}
		g.logs(id, "began 0\nbegan 1\n")
		equal(t, g.reaches(id, standin.Running).Detail.Earlier[0].State, c.state)
		g.do(standin.Cancel, id)
		g.reaches(id, standin.Cancelled)
	}
	overview, err := g.slurm.Overview(t.Context())
	must(t, err)
	equal(t, len(slices.DeleteFunc(overview.Clusters[0].Nodes, func(n standin.Node) bool { return n.Down == 0 })), 1)
	if _, stderr, _ := g.try("inject", "{preempt: 1}"); !strings.Contains(stderr, "job 1 is TIMEOUT") {
		t.Errorf("a fault for a job that has ended gives %q", stderr)
	}
	g.replays()
}

func TestFaultsOfCommands(t *testing.T) {
	g := newSlurm(t, "events: [{at: 0s, sbatch: refuse}, {at: 0s, accounting: down}]")
	submit := func() standin.Code {
		_, err := g.slurm.Submit(t.Context(), g.submission("", emulated(0)))
		return codeOf(err)
	}
	equal(t, submit(), standin.Unavailable)
	_, err := g.slurm.Jobs(t.Context(), standin.Query{Accounting: true})
	equal(t, codeOf(err), standin.AccountingDown)
	equal(t, len(g.list(standin.Query{})), 0)

	g.run("inject", "{sbatch: lose}")
	equal(t, submit(), standin.AnswerLost)
	g.reaches(1, standin.Completed)

	g.run("inject", "{accounting: lag, by: 2m}")
	listing, err := g.slurm.Jobs(t.Context(), standin.Query{Accounting: true})
	must(t, err)
	equal(t, listing.Lag, 2*protocol.Minute)

	g.run("inject", "{sbatch: stall, for: 2m}")
	if j := g.reaches(g.sbatch("", emulated(0)), standin.Completed); j.Submit.Sub(listing.Now) < 2*protocol.Minute {
		t.Errorf("a stall of 2m let a job in after %v", j.Submit.Sub(listing.Now))
	}
	g.replays()
}

func TestTheBackgroundLoadIsInTheQueue(t *testing.T) {
	g := newSlurm(t, "jobs: [{id: big, to: a, nodes: 2, runtime: 100d, user: bob}]\nevents: [{at: 2s, preempt: jobs!big}]")
	const big = standin.FirstBackground
	g.until("the planned fault has preempted the job", func() bool { return g.reaches(big, standin.Running).Restarts == 1 })
	id := g.sbatch("true", standin.Request{})
	g.reaches(id, standin.Pending, "Resources")
	equal(t, g.list(standin.Query{Users: []string{"bob"}})[0].NodeList, "n[01-02]")
	equal(t, g.control(standin.Control{Action: standin.Cancel}, big), standin.Denied)
	g.run("inject", fmt.Sprintf("{timeout: %d}", big))
	g.reaches(big, standin.Timeout)
	g.reaches(id, standin.Completed)
}

func TestNoScriptOutlivesItsGrid(t *testing.T) {
	g := newSlurm(t, "")
	// Timeout puts itself in a process group of its own.
	const leaves = `timeout 100 sh -c 'echo $$ > $SLURM_JOB_ID.pid; exec sleep 100' & while [ ! -s $SLURM_JOB_ID.pid ]; do sleep 0.02; done; `
	gone := func(id standin.ID) bool {
		pid, err := strconv.Atoi(strings.TrimSpace(g.read(fmt.Sprint(id, ".pid"))))
		must(t, err)
		return !gridtest.Running(t, pid)
	}
	gridtest.Need(t, "timeout and /proc", "timeout", "10", "ls", "/proc/self")
	short := g.sbatch(leaves, standin.Request{})
	again, once := g.sbatch(leaves+waits, standin.Request{}), g.sbatch(leaves+waits, noRequeue)
	waiting := g.sbatch("true", after(standin.AfterAny, again))
	g.logs(again, "began 0\n")
	g.logs(once, "began 0\n")
	before := g.reaches(short, standin.Completed)
	g.until("what a script left is dead", func() bool { return gone(short) })

	g.up.kill()
	g.until("the scripts of a killed grid are dead", func() bool { return gone(again) && gone(once) })
	must(t, os.Remove(g.path(fmt.Sprint(again, ".pid"))))
	g.restart()
	g.logs(again, "began 0\nbegan 1\n")
	if j := g.reaches(once, standin.NodeFail); j.End < before.End {
		t.Errorf("the calendar went back by %v", before.End.Sub(j.End))
	}
	g.reaches(waiting, standin.Pending, "Dependency")
	g.run("down")
	g.until("the scripts of a stopped grid are dead", func() bool { return gone(again) })
}

func TestStepsAndInteractiveJobs(t *testing.T) {
	g := newSlurm(t, "")
	id := g.sbatch("", standin.Request{Interactive: true})
	watched, err := g.slurm.Watch(t.Context(), standin.Watch{Job: id})
	for err == nil && watched.Job.State == standin.Pending {
		watched, err = g.slurm.Watch(t.Context(), standin.Watch{Job: id, State: standin.Pending})
	}
	must(t, err)
	equal(t, slices.Contains(watched.Variables, "SLURM_JOB_NODELIST=n01"), true)
	step, err := g.slurm.StartStep(t.Context(), standin.StepStart{Job: id, Name: "x", Nodes: 1, Tasks: 1})
	must(t, err)
	equal(t, g.control(standin.Control{Action: standin.Signal, Signal: standin.Delivery{Number: 10}}, id), "")
	watched, err = g.slurm.Watch(t.Context(), standin.Watch{Job: id, State: standin.Running, Step: &step})
	must(t, err)
	equal(t, fmt.Sprint(watched.Signals), "[10]")
	must(t, g.slurm.EndStep(t.Context(), step, standin.Exit{Code: 2}))
	j := g.reaches(id, standin.Failed)
	equal(t, fmt.Sprint(j.ExitCode, j.Detail.Steps[0].State), "2FAILED")
}

func TestAccountingOutlastsTheController(t *testing.T) {
	conf := gridtest.Write(t, "slurm.conf", "AccountingStorageEnforce=associations\nMinJobAge=1\nFirstJobId=250\nNodeName=n[1-9] CPUs=4\nPartitionName=p Nodes=ALL Default=YES\n")
	g := newSlurm(t, "", "--platform", conf)
	equal(t, strings.Contains(g.up.log(), "every account is accepted"), true)
	g.sbatch("", emulated(0))
	array := g.sbatch("", emulated(0), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9) // it spans two pages of the archive
	equal(t, array, 251)
	g.sbatch("", emulated(0))
	g.until("the controller has forgotten them", func() bool { return len(g.list(standin.Query{})) == 0 })
	equal(t, g.control(standin.Control{Action: standin.Requeue}, array), standin.UnknownJob)
	g.run("prune") // it archives them
	g.restart()
	equal(t, len(g.list(standin.Query{Accounting: true})), 12)
	equal(t, len(g.list(standin.Query{Accounting: true, IDs: []standin.ID{array}})), 10)
	g.run("prune", "--older-than", "0")
	equal(t, len(g.list(standin.Query{Accounting: true})), 0)
}

func TestADetachedStandInIsReadyAtOnce(t *testing.T) {
	t.Parallel()
	g := &testGrid{T: t, dir: gridtest.TempDir(t)}
	g.run("slurm", "up", "--dir", "grid", "--detach")
	defer g.run("down")
	out, err := exec.Command(g.path("grid/bin/sinfo"), "-h", "-p", "gpu", "-o", "%N").Output()
	must(t, err)
	equal(t, string(out), "g[01-02]\n")
	if _, stderr, status := g.try("slurm", "up", "none.yaml", "--dir", "other", "--detach"); status != 2 || !strings.Contains(stderr, "no such file") {
		t.Errorf("a start that fails gives status %d and %q", status, stderr)
	}
}
