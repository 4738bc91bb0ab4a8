package pool_test

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/process/pool"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

func TestEachStaysWithinTheLimitOnOpenFiles(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	text.WriteString("platform: {sites: [{name: a, nodes: 100}]}\njobs:\n")
	for i := range 100 {
		fmt.Fprintf(&text, "- {id: j%d, to: koala, nodes: 1, runtime: 1h}\n", i)
	}
	scenario := gridtest.Write(t, "s.yaml", text.String())
	run := func(processes string) (*gridtest.Output, string) {
		out := filepath.Join(t.TempDir(), "out")
		said, err := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -n 64 && exec gridstage run "$@"`, "sh",
			scenario, "--no-report", "--processes", processes, "--out", out).CombinedOutput()
		if err != nil {
			t.Fatalf("with --processes %s: %v\n%s", processes, err, said)
		}
		return gridtest.Read(t, out), string(said)
	}
	want, _ := run("1")
	for _, processes := range []string{"each", "1000"} {
		got, said := run(processes)
		want.MustMatch(t, "with --processes "+processes, got)
		if strings.Count(said, "further actors share processes") != 1 || !strings.Contains(said, `"processes": 8`) {
			t.Errorf("with --processes %s the run says:\n%s", processes, said)
		}
	}
}

// A counter is a launcher that counts its living processes.
type counter struct {
	pool.Launcher
	living atomic.Int64
}

type countedProcess struct {
	pool.Process
	gone func()
}

func (c *counter) Launch(ctx context.Context, a pool.Assignment) (pool.Process, error) {
	p, err := c.Launcher.Launch(ctx, a)
	c.living.Add(1)
	return countedProcess{p, sync.OnceFunc(func() { c.living.Add(-1) })}, err
}

func (p countedProcess) Wait() error {
	defer p.gone()
	return p.Process.Wait()
}

func TestIdleProcessesGoWhileNoRoundIsPlayed(t *testing.T) {
	t.Parallel()
	c := new(counter)
	r := newRig(t, pool.Config{IdleLife: time.Millisecond}, func(l pool.Launcher) pool.Launcher {
		c.Launcher = l
		return c
	})
	for _, born := range []protocol.Duration{0, protocol.Hour} {
		for i := range 3 {
			r.clock.Spawn(protocol.Time(born), protocol.Address(fmt.Sprint("a/", born, "/", i)), &rogue{Born: born})
		}
		must(t, r.run(t.Context()))
		gridtest.Eventually(t, "no process is left", func() bool { return c.living.Load() == 0 })
	}
	if r.pool.Processes() != 3 || r.pool.Restarts() != 0 {
		t.Errorf("there were %d processes at a time, and %d restarts", r.pool.Processes(), r.pool.Restarts())
	}
}
