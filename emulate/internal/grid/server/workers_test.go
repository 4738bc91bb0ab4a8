package server_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/client"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

func TestAWorkerDrainsOnSIGTERM(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	w := g.worker(g.token(token.Worker, "lab"))
	ids := g.submit(script(held), script("true"))
	g.untilBegun(ids[0], "1\n")
	must(t, w.Process.Signal(syscall.SIGTERM))
	g.untilWaiting(ids[1], "draining")
	g.write("go", "")
	if code := w.exitCode(); code != 0 {
		t.Errorf("the worker exited with %d", code)
	}
	g.expect(ids[0], protocol.Succeeded, 1)
	if left, _ := os.ReadDir(g.path("work")); len(left) > 0 || g.job(ids[1]).Attempt > 0 || len(g.status().Workers) > 0 {
		t.Errorf("it left %v, took another job, or is still listed", left)
	}
}

func TestAPilotTakesOnlyJobsThatFit(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	lab := g.token(token.Worker, "lab")
	g.worker(lab, "--lifetime", "1h", "--host", "pilot")
	within := func(walltime protocol.Duration, text string) client.Job {
		job := script(text)
		job.Walltime = walltime
		return job
	}
	ids := g.submit(within(2*protocol.Hour, held), within(0, "true"), within(30*protocol.Minute, "true"))
	g.expect(ids[2], protocol.Succeeded, 1)
	g.untilWaiting(ids[0], "its walltime is longer than the workers have left")
	g.untilWaiting(ids[1], "it has no walltime")

	// The batch system offers the pilot's node first, as the lowest.
	g.worker(lab, "--host", "lasting")
	g.untilBegun(ids[0], "1\n")
	g.untilWaiting(ids[1], "the nodes that stay long enough for it were busy")
	g.expect(g.submit(within(30*protocol.Minute, "true"))[0], protocol.Succeeded, 1)
	g.write("go", "")
	for _, id := range ids[:2] {
		if host := g.expect(id, protocol.Succeeded, 1).Parts[0].Host; host != "lasting" {
			t.Errorf("job %v ran on %s", id, host)
		}
	}
}

func TestAWorkerEndsByItself(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	lab := g.token(token.Worker, "lab")
	for _, flag := range []string{"--idle-exit", "--lifetime"} {
		if w := g.start("worker", "--join", lab.Text(), "--work-dir", "work", flag, "0.3s"); w.exitCode() != 0 {
			t.Errorf("with %s it said %s", flag, w.log())
		}
	}
}

func TestKoalaSpansRealSites(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	g.worker(g.token(token.Worker, "east"), "--host", "e")
	g.worker(g.token(token.Worker, "west"), "--host", "w")
	g.write("jobs.yaml", `
- components: [{nodes: 1, site: east}, {nodes: 1, site: west}]
  command: [sh, -c, 'echo $GRIDSTAGE_RANK/$GRIDSTAGE_SIZE $GRIDSTAGE_SITE $GRIDSTAGE_PEERS | tee out']
  outputs: [out]`)
	g.run("submit", "--wait", "jobs.yaml")
	g.run("fetch", "1")
	first, second := g.read("out"), g.read("rank-1/out")
	if first+second != "0/2 east e,w\n1/2 west e,w\n" || g.stdout(1) != first+second || g.job(1).Site != "east,west" {
		t.Errorf("the ranks wrote %q and %q on %s", first, second, g.job(1).Site)
	}

	// One rank that fails stops the other.
	g.write("jobs.yaml", `[{components: [{nodes: 1}, {nodes: 1}], command: [sh, -c, '[ $GRIDSTAGE_RANK = 0 ] && exec sleep 600; exit 7']}]`)
	if _, stderr, status := g.try("submit", "--wait", "jobs.yaml"); status != 7 || !strings.Contains(stderr, "(rank 1)") {
		t.Errorf("status %d: %s", status, stderr)
	}
}

func TestQueuedJobsMoveToASiteThatJoins(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	g.worker(g.token(token.Worker, "first"))
	ids := g.submit(script(held), script("true"))
	g.untilBegun(ids[0], "1\n")
	g.until("the second job is queued at the first site", func() bool { return g.job(ids[1]).Site == "first" })
	g.worker(g.token(token.Worker, "second"))
	if site := g.expect(ids[1], protocol.Succeeded, 1).Site; site != "second" {
		t.Errorf("it ran on %s", site)
	}
}

func TestLogsAreFollowedAndKeptAfterACancel(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	g.worker(g.token(token.Worker, "lab"))
	id := g.submit(script(`trap 'echo last; exit' TERM; echo first; while :; do sleep 0.05; done 2>&-`))[0]
	follower := g.start("logs", "--follow", id.String())
	g.until("the first line is followed", func() bool { return strings.HasSuffix(follower.log(), "first\n") })
	g.run("cancel", id.String())
	g.expect(id, protocol.Killed, 1)
	if follower.exitCode() != 0 || !strings.HasSuffix(follower.log(), "first\nlast\n") {
		t.Errorf("logs printed %q", follower.log())
	}
	g.expect(g.submit(script("true"))[0], protocol.Succeeded, 1)
}

func TestVirtualTimeIsWallTimeWhileACommandRuns(t *testing.T) {
	t.Parallel()
	g := newGrid(t, "--speed", "max")
	g.worker(g.token(token.Worker, "lab"))
	command := g.submit(script(held))[0]
	g.untilBegun(command, "1\n")
	day := g.submit(client.Job{Job: protocol.Job{Nodes: 1, Work: protocol.Work{Runtime: protocol.Day}}})[0]
	g.until("a second has passed", func() bool { return g.status().Time > 1 })
	if j := g.job(day); j.Ended() {
		t.Fatalf("a day has passed")
	}
	g.write("go", "")
	g.expect(day, protocol.Succeeded, 1)
}

// peakMB returns the most memory that a process that has ended had resident.
func peakMB(state *os.ProcessState) int64 { return megabytes(state.SysUsage().(*syscall.Rusage)) }

func megabytes(usage *syscall.Rusage) int64 {
	if runtime.GOOS == "darwin" {
		return usage.Maxrss >> 20
	}
	return usage.Maxrss >> 10
}

// raced reports whether the race detector is on, which multiplies memory.
func raced() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func TestLargeResultsArriveWholeInBoundedMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("it moves 250 MB")
	}
	// Linux counts our own peak as a child's too, so this runs before the other tests.
	var self syscall.Rusage
	must(t, syscall.Getrusage(syscall.RUSAGE_SELF, &self))
	limit := max(190, megabytes(&self)+20)
	g := newGrid(t)
	w := g.worker(g.token(token.Worker, "lab"))
	job := script(`head -c 200000000 /dev/urandom > big; head -c 50000000 big; ln big $T/original`)
	job.Command.Outputs = []string{"big"}
	_, err := g.Wait(t.Context(), g.submit(job))
	must(t, err)

	fetch, logs, printed := gridtest.Command(t, "fetch", "--grid", "grid", "1"), gridtest.Command(t, "logs", "--grid", "grid", "1"), sha256.New()
	fetch.Dir, logs.Dir, logs.Stdout = g.dir, g.dir, printed
	must(t, fetch.Run())
	must(t, logs.Run())
	sum := func(name string, most int64) string {
		f, err := os.Open(g.path(name))
		must(t, err)
		defer func() { _ = f.Close() }()
		hash := sha256.New()
		n, err := io.Copy(hash, io.LimitReader(f, most))
		must(t, err)
		return fmt.Sprintf("%d %x", n, hash.Sum(nil))
	}
	if got := sum("big", 1e9); got != sum("original", 1e9) || !strings.HasPrefix(got, "200000000 ") {
		t.Errorf("the output differs: %s", got)
	}
	if fmt.Sprintf("50000000 %x", printed.Sum(nil)) != sum("original", 50e6) {
		t.Errorf("what was printed differs")
	}

	must(t, w.Process.Signal(syscall.SIGTERM))
	w.exitCode()
	must(t, g.Down(t.Context()))
	g.up.exitCode()
	peaks := []int64{peakMB(g.up.ProcessState), peakMB(w.ProcessState), peakMB(fetch.ProcessState), peakMB(logs.ProcessState)}
	if t.Logf("up, worker, fetch and logs took %v MB", peaks); slices.Max(peaks) > limit && !raced() {
		t.Errorf("a process took nearly as much memory as the file")
	}
}

// It is not parallel: a fork by another test could hold its stand-ins open for writing.
func TestTheSlurmExampleStartsAPilot(t *testing.T) {
	g := newGrid(t)
	g.write("cluster.token", g.token(token.Worker, "cluster").Text())
	for name, text := range map[string]string{"squeue": "echo 1-02:03:04", "srun": `shift 2; exec "$@"`} {
		must(t, os.WriteFile(g.path(name), []byte("#!/bin/sh\n"+text+"\n"), 0o777))
	}
	pilot := exec.Command("bash", filepath.Join(gridtest.Root(), "examples/slurm/pilot.sbatch"), g.path("cluster.token"))
	pilot.Env = []string{"PATH=" + g.dir + ":" + os.Getenv("PATH"), "TMPDIR=" + g.dir, "SLURM_JOB_ID=1", "SLURM_CPUS_PER_TASK=3"}
	began := time.Now()
	must(t, pilot.Start())
	defer func() {
		_ = pilot.Process.Signal(syscall.SIGTERM)
		_ = pilot.Wait()
	}()
	g.until("the pilot has joined", func() bool { return len(g.status().Workers) == 1 })
	const lifetime = 26*time.Hour + time.Minute + 4*time.Second
	w := g.status().Workers[0]
	if start := w.Expires.Time().Add(-lifetime); w.Slots != 3 || start.Before(began) || start.After(time.Now()) {
		t.Errorf("the pilot is %+v", w)
	}
}

func TestAJobOutlivesAWorkerThatHasDoneItsPart(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	lab := g.token(token.Worker, "lab")
	g.worker(lab)
	second := g.worker(lab)
	job := script(`if [ $GRIDSTAGE_RANK = 1 ]; then echo yes > $T/done; exit; fi; ` + held)
	job.Nodes = 2
	id := g.submit(job)[0]
	g.untilBegun(id, "1\n")
	g.until("rank 1 is done", func() bool { return g.read("done") != "" })
	must(t, second.Process.Signal(syscall.SIGTERM))
	<-second.exited
	// A later job shows that the actors have heard all there is to hear.
	g.expect(g.submit(client.Job{Job: protocol.Job{Nodes: 1}})[0], protocol.Succeeded, 1)
	g.write("go", "")
	g.expect(id, protocol.Succeeded, 1)
	// The node that has left is not used again.
	for _, id := range g.submit(script("true"), script("true")) {
		g.expect(id, protocol.Succeeded, 1)
	}
}

func TestDelayedJobsHoldNoOtherUp(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	g.worker(g.token(token.Worker, "lab"))
	after := func(delay protocol.Duration, job client.Job) client.Job {
		job.Submit = protocol.Time(delay)
		return job
	}
	emulated := g.submit(after(protocol.Day, client.Job{Job: protocol.Job{Nodes: 1}}))[0]
	g.untilWaiting(emulated, "its submit time has not come")
	g.expect(g.submit(script("true"))[0], protocol.Succeeded, 1)
	g.run("cancel", emulated.String())

	// These are more than a scheduler is shown.
	commands := g.submit(slices.Repeat([]client.Job{after(protocol.Day, script("true"))}, 50)...)
	j := g.expect(g.submit(after(protocol.Second, script("true")))[0], protocol.Succeeded, 1)
	if waited := j.Started.Time().Sub(j.Submitted.Time()); waited < time.Second {
		t.Errorf("a command with a delay of 1s started after %v", waited)
	}
	g.untilWaiting(commands[0], "its submit time has not come")
	g.replayAll()
}

func TestAWorkerSaysThatItWaitsForItsGrid(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	far, cable := g.throughCable(g.token(token.Worker, "far"))
	cable.set(true)
	w := g.start("worker", "--join", far.Text(), "--slots", "1", "--work-dir", "work")
	g.Cleanup(func() { w.killChildren(t) })
	g.until("the worker says that it waits", func() bool { return strings.Contains(w.log(), "does not answer at "+far.Endpoint.URL) })
	cable.set(false)
	g.until("the worker has joined", func() bool { return strings.Contains(w.log(), "with 1 slot\n") })
}
