package emulate_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/emulate/internal/process/pool"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

// busy uses the spine's every actor, and more than one page of jobs.
const busy = `
platform: {sites: [{name: a, nodes: 8}, {name: b, nodes: 4, speed: 2Gf, batch: {policy: easy}}]}
workloads:
  - generate:
      jobs: 530
      every: 10s
      mix:
        - {to: local, max_nodes: 4, runtime: 5s, walltime: 9s, spread: 8, retries: 1}
        - {to: meta, flop: 10G, spread: 8, stage_in: 100MB, retries: 1}
events: [{at: 500s, fail: {site: a}, for: 1m}]
`

func TestTheDigestIsTheSameAnywhereAndAtAnySpeed(t *testing.T) {
	t.Parallel()
	s := gridtest.Parse(t, busy)
	want := gridtest.Same(t, s, 4, engine.Each)
	want.MustMatch(t, "paced", gridtest.Run(t, s, engine.Options{Trace: true, Processes: 2, Pacer: clock.NewPacer(20_000)}))
	if other := gridtest.Run(t, gridtest.Parse(t, busy, "seed=2"), engine.Options{Trace: true}); other.Summary.Digest == want.Summary.Digest {
		t.Error("another seed gives the same digest")
	}
}

func TestTwoRunsShareAServerWithASmallPayload(t *testing.T) {
	t.Parallel()
	nats, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, MaxPayload: 1024, NoSigs: true})
	if err != nil {
		t.Fatal(err)
	}
	nats.Start()
	t.Cleanup(nats.Shutdown)
	gridtest.Eventually(t, "the server listens", func() bool { return nats.ReadyForConnections(time.Second) })
	for seed := range 2 {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			s := gridtest.Parse(t, busy, fmt.Sprint("seed=", seed))
			gridtest.Run(t, s, engine.Options{Trace: true}).
				MustMatch(t, "on a shared bus", gridtest.Run(t, s, engine.Options{Trace: true, Processes: 3, Bus: bus.Endpoint{URL: nats.ClientURL()}}))
		})
	}
}

// A reaper kills every process of a run, once, when the clock reaches a time.
type reaper struct {
	pool.Launcher
	at        protocol.Time
	mu        sync.Mutex
	processes []pool.Process
}

func (r *reaper) options(trace bool) engine.Options {
	return engine.Options{Trace: trace, Processes: engine.Each, Observers: []engine.Observer{r}, Launcher: func(l pool.Launcher) pool.Launcher {
		r.Launcher = l
		return r
	}}
}

func (r *reaper) Launch(ctx context.Context, a pool.Assignment) (pool.Process, error) {
	p, err := r.Launcher.Launch(ctx, a)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.processes = append(r.processes, p)
	return p, err
}

func (r *reaper) Observe(step []protocol.Envelope) error {
	if step[0].Time >= r.at {
		r.at = protocol.Never
		for _, p := range r.processes {
			p.Kill()
		}
	}
	return nil
}

func TestKilledProcessesAreCaughtUp(t *testing.T) {
	t.Parallel()
	s := gridtest.Parse(t, busy)
	got := gridtest.Run(t, s, (&reaper{at: protocol.Time(520 * protocol.Second)}).options(true))
	gridtest.Run(t, s, engine.Options{Trace: true}).MustMatch(t, "after the kills", got)
	if got.Runtime.Restarts != got.Runtime.Processes {
		t.Errorf("%+v: each process should have been replaced once", got.Runtime)
	}
	out, err := gridtest.Try(t, s, (&reaper{at: protocol.Time(protocol.Minute)}).options(false))
	if err == nil || !strings.Contains(err.Error(), "without a trace") || !out.Summary.Partial {
		t.Errorf("with no trace: %v, %+v", err, out.Summary)
	}
}

func TestChildrenRunInProcessesThatAreReused(t *testing.T) {
	t.Parallel()
	s := gridtest.Parse(t, `
platform: {sites: [{name: a, nodes: 1}]}
actors: [{name: mother, kind: breeder, producer: true, config: {children: 5}}]`)
	want := gridtest.Same(t, s, 2)
	want.Expect(t, "# expect mother/3 submission_time=30")
	got := gridtest.Run(t, s, (&reaper{at: protocol.Time(25 * protocol.Second)}).options(true))
	want.MustMatch(t, "after the kills", got)
	if got.Summary.Jobs != 5 || got.Runtime.Processes != 4 {
		t.Errorf("%d jobs in %d processes, want 5 in 4", got.Summary.Jobs, got.Runtime.Processes)
	}
}

// startSlowRun returns a run that is a few jobs in and will not end by itself.
func startSlowRun(t *testing.T) (cmd *exec.Cmd, out string, children []int) {
	out = filepath.Join(t.TempDir(), "out")
	cmd = gridtest.Command(t, "run", "--out", out, "--speed", "1", gridtest.Write(t, "s.yaml", `
platform: {sites: [{name: a, nodes: 2}]}
jobs: [{id: short, runtime: 0s}, {id: long, runtime: 100d}]`))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	gridtest.Eventually(t, "a job has ended", func() bool { return traceHas(filepath.Join(out, "trace.gst"), "ended") })
	for _, child := range gridtest.Children(t, cmd.Process.Pid) {
		children = append(children, child.ID)
	}
	if len(children) != 3 {
		t.Fatalf("the site, the batch system and the source have the processes %v", children)
	}
	return cmd, out, children
}

func traceHas(path, kind string) bool {
	r, err := trace.Open(path)
	if err != nil {
		return false
	}
	defer r.Close()
	for e, err := range r.Messages(0) {
		if err == nil && e.Kind == kind {
			return true
		}
	}
	return false
}

func TestCtrlCLeavesPartialResults(t *testing.T) {
	t.Parallel()
	cmd, dir, children := startSlowRun(t)
	// A terminal signals the whole group.
	if err := syscall.Kill(-cmd.Process.Pid, syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 || gridtest.Running(t, children...) {
		t.Errorf("the run ended with %v, and all its processes gone: %v", err, !gridtest.Running(t, children...))
	}
	out := gridtest.Read(t, dir)
	if s := out.Summary; !s.Partial || s.Jobs != 1 || s.Unfinished != 1 || !traceHas(out.Trace(), "ended") {
		t.Errorf("the summary is %+v", s)
	}
}

func TestNoProcessOutlivesAKilledRun(t *testing.T) {
	t.Parallel()
	cmd, _, children := startSlowRun(t)
	if err := cmd.Process.Signal(os.Kill); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait() // it reports the kill
	gridtest.Eventually(t, "the actors' processes are gone", func() bool { return !gridtest.Running(t, children...) })
}
