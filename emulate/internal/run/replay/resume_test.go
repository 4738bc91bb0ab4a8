package replay_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/replay"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/emulate/internal/testkit/release"
	"github.com/gridstage/gridstage/protocol"
)

// A mortal policy is EASY in a process that gets a real signal at a virtual time. The
// file "fate" in the working folder has the signal's number and the time in seconds.
type mortal struct {
	policy.Batch
	signal syscall.Signal
	at     protocol.Time
}

func provideMortal(r *actors.Registry) {
	easy, _ := actors.Lookup[policy.NewBatch](r, "easy")
	actors.Provide[policy.NewBatch](r, "mortal", func(o policy.BatchOptions) policy.Batch {
		m := &mortal{Batch: easy(o), at: protocol.Never}
		var signal, second int
		fate, _ := os.ReadFile("fate")
		if _, err := fmt.Sscan(string(fate), &signal, &second); err == nil {
			m.signal, m.at = syscall.Signal(signal), seconds(protocol.Duration(second))
		}
		return m
	})
}

func (m *mortal) Decide(v *policy.BatchView) policy.BatchPlan {
	if v.Now >= m.at {
		m.at = protocol.Never
		_ = syscall.Kill(os.Getpid(), m.signal)
	}
	return m.Batch.Decide(v)
}

func TestARunKilledTenTimesEndsAsAnUndisturbedOne(t *testing.T) {
	t.Parallel()
	const jobs, every = 10_000, 60 // enough for several blocks of the trace
	sh := release.NewShell(t)
	sh.Write("s.yaml", fmt.Sprintf(`
platform: {sites: [{name: a, nodes: 32}]}
workloads: [{generate: {jobs: %d, every: %d, mix: [{runtime: 2m, spread: 10, max_nodes: 16}]}}]`, jobs, every))
	run := []string{"run", "s.yaml", "--policy", "mortal", "--processes", "1", "--no-report"}
	sh.Run(release.Today, append(slices.Clip(run), "--out", "calm")...)

	// The moments are in no order, so some come while the past is being played again.
	random, command, furthest := rand.New(rand.NewPCG(17, 3)), append(slices.Clip(run), "--out", "killed"), int64(0)
	for kill := range 10 {
		signal := []syscall.Signal{syscall.SIGKILL, syscall.SIGKILL, syscall.SIGINT}[kill%3]
		at := random.IntN(jobs * every * 3 / 4)
		sh.Write("fate", fmt.Sprintln(int(signal), at))
		if _, err := sh.Try(release.Today, command...); err == nil {
			t.Fatalf("the run outlived signal %v at %ds", signal, at)
		}
		sh.Run(release.Today, "report", "killed")
		reached := replay.FindUnfinished(sh.Path("killed")).Messages
		if reached < furthest {
			t.Fatalf("signal %v at %ds leaves %d of %d recorded messages", signal, at, reached, furthest)
		}
		furthest, command = reached, []string{"run", "--resume", "--out", "killed", "--no-report"}
	}
	if furthest == 0 {
		t.Fatal("no run has recorded anything")
	}
	sh.Write("fate", "")
	sh.Run(release.Today, command...)

	gridtest.Read(t, sh.Path("killed"))
	names := func(dir string) (names []string) {
		files, err := os.ReadDir(sh.Path(dir))
		must(t, err)
		for _, file := range files {
			names = append(names, file.Name())
		}
		return names
	}
	if !slices.Equal(names("killed"), names("calm")) {
		t.Fatalf("the files are %v, want %v", names("killed"), names("calm"))
	}
	for _, name := range names("calm") {
		if name != results.RuntimeFile && sh.Read("killed", name) != sh.Read("calm", name) {
			t.Errorf("%s differs from that of the undisturbed run", name)
		}
	}
}
