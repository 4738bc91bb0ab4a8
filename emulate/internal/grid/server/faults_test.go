package server_test

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/client"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

// storm runs 200 jobs on three workers. Meanwhile one worker is killed, one is
// cut off, the clock is killed, and trouble does its part.
func storm(g *testGrid, trouble func()) {
	const jobs = 200
	lab := g.token(token.Worker, "lab")
	far, cable := g.throughCable(g.token(token.Worker, "far"))
	doomed := g.worker(lab)
	g.worker(lab)
	g.worker(far)
	// A job waits for its phase, so that each fault finds work under way.
	job := script(`while [ -d $T -a ! -e $T/phase-$((GRIDSTAGE_JOB / 41)) ]; do sleep 0.02; done
		echo $GRIDSTAGE_JOB.$GRIDSTAGE_ATTEMPT | tee -a $T/ran`)
	ids := g.submit(slices.Repeat([]client.Job{job}, jobs)...)
	ran := func() []string { return strings.Fields(g.read("ran")) }
	for phase, fault := range []func(){doomed.kill, func() { cable.set(true) }, g.restart, func() { cable.set(false); trouble() }, func() {}} {
		before := len(ran())
		g.write("phase-"+strconv.Itoa(phase), "")
		g.until("some jobs have run", func() bool { return len(ran()) >= before+5 })
		fault()
	}

	ended, err := g.Wait(g.Context(), ids)
	must(g.T, err)
	runs, again := ran(), 0
	for _, j := range ended {
		run := fmt.Sprintf("%v.%d", j.ID, j.Attempt)
		if j.State != protocol.Succeeded || string(j.Parts[0].Result.Stdout.Inline) != run+"\n" {
			g.Fatalf("job %v is %s (%s), with %+v", j.ID, j.State, j.Reason, j.Parts)
		}
		again += j.Attempt - 1
	}
	if slices.Sort(runs); len(slices.Compact(slices.Clone(runs))) != len(runs) || again > 2 {
		g.Errorf("an attempt ran twice, or %d were repeated for one dead worker: %v", again, runs)
	}
	if rows := g.rows(); len(rows) != jobs {
		g.Errorf("there are %d jobs, want %d", len(rows), jobs)
	}

	must(g.T, g.Down(g.Context()))
	if code := g.up.exitCode(); code != 0 {
		g.Errorf("up exited with %d", code)
	}
	segments, _ := filepath.Glob(g.path("grid/traces/*.gst"))
	if len(segments) != 2 {
		g.Fatalf("the segments are %v, want one for each start", segments)
	}
	if g.run("trace", "show", segments[1], "--kind", "launch") == "" {
		g.Errorf("the trace has no launch")
	}
	for _, segment := range segments {
		g.run("replay", segment)
	}
	if len(ran()) != len(runs) {
		g.Errorf("a replay ran a command")
	}
}

func TestEveryJobHasOneResultThroughKillsAndCuts(t *testing.T) {
	t.Parallel()
	storm(newGrid(t), func() {})
}

func TestACommandSurvivesARestartAndACut(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	far, cable := g.throughCable(g.token(token.Worker, "far"))
	g.worker(far)
	ids := g.submit(script(held), script(held))
	g.untilBegun(ids[0], "1\n")

	g.restart()
	g.untilWaiting(ids[1], "too few nodes") // the adopted job keeps its slot
	cable.set(true)
	g.write("go", "")
	g.until("the result waits on the worker", func() bool {
		left, _ := filepath.Glob(g.path("work/*/job-*"))
		return len(left) == 0
	})
	g.restart()
	cable.set(false)
	for _, id := range ids {
		g.expect(id, protocol.Succeeded, 1)
		if got := g.read("began-" + id.String()); got != "1\n" {
			t.Errorf("job %v began as attempts %q", id, got)
		}
	}
}

func TestALateResultDoesNotCount(t *testing.T) {
	t.Parallel()
	g := newGrid(t, "--grace", "1s")
	far, cable := g.throughCable(g.token(token.Worker, "far"))
	g.worker(far)
	id := g.submit(script(held))[0]
	g.untilBegun(id, "1\n")
	cable.set(true)
	g.untilWaiting(id, "no worker")
	g.write("go", "")
	g.until("the result waits on the worker", func() bool {
		left, _ := filepath.Glob(g.path("work/*/job-*"))
		return len(left) == 0
	})
	cable.set(false)
	g.until("the job has ended", func() bool { return g.job(id).Ended() })
	// A machine under load may overrun so short a grace again.
	if j := g.job(id); j.State != protocol.Succeeded || j.Attempt < 2 || g.stdout(id) != fmt.Sprintf("attempt %d\n", j.Attempt) {
		t.Errorf("the job is %s after %d attempts, and printed %q", j.State, j.Attempt, g.stdout(id))
	}
}

// childRuns reports whether the process still runs whose id a job has put in the file pid.
func (g *testGrid) childRuns() bool {
	g.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(g.read("pid")))
	must(g.T, err)
	return gridtest.Running(g, pid)
}

func TestADeadWorkersJobsAreKilledAndQueuedAgainAtOnce(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	lab := g.token(token.Worker, "lab")
	first := g.worker(lab)
	id := g.submit(script(`sleep 600 & echo $! > $T/pid; ` + held))[0]
	g.untilBegun(id, "1\n")
	// Once it answers for the job's log, the worker has told its watchdog of the job.
	g.stdout(id)
	first.kill()
	g.untilWaiting(id, "no worker")
	g.until("the job's child is dead", func() bool { return !g.childRuns() })

	// With its watchdog dead too, it is the next worker in that folder that tells.
	second := g.worker(lab)
	g.untilBegun(id, "1\n2\n")
	pid := g.read("pid")
	must(t, second.Process.Signal(syscall.SIGSTOP))
	second.killChildren(t)
	second.kill()
	if n, err := strconv.Atoi(strings.TrimSpace(pid)); err == nil {
		_ = syscall.Kill(n, syscall.SIGKILL)
	}
	g.write("go", "")
	g.worker(lab)
	g.expect(id, protocol.Succeeded, 3)
	g.until("the child of a job that has ended is dead", func() bool { return !g.childRuns() })
}

func TestAJobThatCrashesAnActorFailsAlone(t *testing.T) {
	t.Parallel()
	g := newGrid(t, "--set", "meta.policy=fragile")
	emulated := func(nodes int) client.Job { return client.Job{Job: protocol.Job{Nodes: nodes}} }
	ids := g.submit(emulated(1), emulated(2), emulated(3))
	if j := g.expect(ids[1], protocol.Failed, 0); !strings.Contains(j.Reason, "crashing meta: panic: two is too many") {
		t.Errorf("the reason is %q", j.Reason)
	}
	ended, err := g.Wait(t.Context(), append(g.submit(emulated(1)), ids[0], ids[2]))
	must(t, err)
	for _, j := range ended {
		if j.State != protocol.Succeeded {
			t.Errorf("job %v is %s because %s", j.ID, j.State, j.Reason)
		}
	}
}

func TestLowDiskSpacePausesDispatch(t *testing.T) {
	t.Parallel()
	g := newGrid(t, "--min-free", "900000TB")
	lab := g.token(token.Worker, "lab")
	full := g.worker(lab, "--min-free", "900000TB")
	id := g.submit(script("true"))[0]
	g.untilWaiting(id, "disk space is low: grid has")
	if status := g.run("status"); !strings.Contains(status, "PAUSED") {
		t.Errorf("status does not say so:\n%s", status)
	}
	g.flags = nil
	g.restart()
	g.untilWaiting(id, "takes no jobs because disk space is low")
	full.kill()
	g.worker(lab)
	g.expect(id, protocol.Succeeded, 1)
}

func TestStatusNamesTheActorThatHoldsTheClockUp(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	job := client.Job{Job: protocol.Job{Nodes: 1}}
	g.expect(g.submit(job)[0], protocol.Succeeded, 1)
	// The signal may take hold only once meta has passed the job on, and the pool
	// soon replaces a stopped process. A try that misses that window is made again.
	g.until("the clock waits for meta", func() (named bool) {
		actors := gridtest.Children(t, g.up.Process.Pid)[0].ID
		must(t, syscall.Kill(actors, syscall.SIGSTOP))
		id := g.submit(job)[0]
		g.until("meta is named or the job has ended", func() bool {
			named = slices.Contains(g.status().WaitingFor, protocol.Meta)
			return named || g.job(id).Ended()
		})
		if named {
			g.up.killChildren(t)
		}
		g.expect(id, protocol.Succeeded, 1)
		return named
	})
}

func TestEpochsEndBySizeAndTheirTracesExpire(t *testing.T) {
	t.Parallel()
	g := newGrid(t, "--segment-size", "30KB", "--keep-segments", "2")
	g.worker(g.token(token.Worker, "lab"), "--slots", "3")
	long := g.submit(script(held))[0]
	g.untilBegun(long, "1\n")
	for g.status().Epoch < 4 {
		for _, id := range g.submit(slices.Repeat([]client.Job{script("true")}, 10)...) {
			g.expect(id, protocol.Succeeded, 1)
		}
	}
	g.write("go", "")
	g.expect(long, protocol.Succeeded, 1)
	must(t, g.Down(t.Context()))
	g.up.exitCode()
	segments, _ := filepath.Glob(g.path("grid/traces/*.gst"))
	if len(segments) != 2 {
		t.Fatalf("the segments are %v", segments)
	}
	for _, segment := range segments {
		g.run("replay", segment)
	}
}

func TestASubmissionThatIsSentTwiceIsAcceptedOnce(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	spec := script("true").Job
	spec.To = protocol.Meta
	for _, batch := range []string{"", "b"} {
		data, err := protocol.Encode(&api.Submission{Nonce: "n" + batch, Batch: batch, Jobs: []api.Request{{Name: "x", Spec: spec}, {Name: "y", Spec: spec}}})
		must(t, err)
		blob := &api.Blob{Size: int64(len(data)), Inline: data}
		first, err := api.Submit.Call(t.Context(), g.Conn, blob)
		must(t, err)
		must(t, g.Cancel(t.Context(), first.Jobs))
		g.restart()
		second, err := api.Submit.Call(t.Context(), g.Conn, blob)
		must(t, err)
		if !slices.Equal(first.Jobs, second.Jobs) || second.New != 2 {
			t.Errorf("first %+v, then %+v", first, second)
		}
	}
	if n := g.status().Submitted; n != 4 {
		t.Errorf("%d jobs were submitted, want 4", n)
	}
}

func TestJobsAreFoundInTheArchiveUntilPruned(t *testing.T) {
	t.Parallel()
	const many = 5000
	g := newGrid(t)
	g.worker(g.token(token.Worker, "lab"))
	g.write("input", strings.Repeat("shared ", 1000))
	reader := script("cat input; seq $GRIDSTAGE_JOB 2000")
	reader.Command.Inputs = []string{"input"}
	old := g.submit(reader)[0]
	g.expect(old, protocol.Succeeded, 1)
	wide := script("true")
	wide.Nodes = 2
	ids := g.submit(slices.Repeat([]client.Job{wide}, many)...)
	must(t, g.Cancel(t.Context(), ids[1:]))
	reader.Nodes = 2
	waiting := g.submit(reader)[0]

	g.run("prune") // nothing is that old, but all that has ended is archived
	g.restart()
	next := api.ID(1)
	for j, err := range g.List(t.Context(), false) {
		if must(t, err); j.ID != next {
			t.Fatalf("job %v is listed in the place of %v", j.ID, next)
		}
		next++
	}
	if next != waiting+1 || !strings.HasSuffix(g.stdout(old), "\n2000\n") {
		t.Fatalf("the list ends before %v, or the log is gone", next)
	}

	log := g.job(old).Parts[0].Result.Stdout
	if got := g.run("prune", "--older-than", "0"); !strings.HasPrefix(got, "removed 5,000 jobs and 1 trace") || len(g.rows()) != 2 {
		t.Errorf("%s; %d jobs are left", got, len(g.rows()))
	}
	if _, err := io.ReadAll(api.Files{Conn: g.Conn}.Open(t.Context(), log, 0)); err == nil {
		t.Errorf("the log of a pruned job is still stored")
	}
	g.worker(g.token(token.Worker, "lab"))
	g.expect(waiting, protocol.Succeeded, 1) // the input that it shared is still there
}

// The grid goes right behind its answer, so one try would seldom show a race.
func TestDownAlwaysGetsItsAnswer(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	for range 20 {
		g.run("down")
		if code := g.up.exitCode(); code != 0 {
			t.Fatalf("up exited with %d", code)
		}
		g.restart()
	}
}
