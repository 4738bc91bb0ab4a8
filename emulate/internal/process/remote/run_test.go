package remote_test

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/emulate/internal/process/remote"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

func TestCommands(t *testing.T) { gridtest.Scripts(t, "testdata") }

const twoSites = `
platform: {sites: [{name: a, nodes: 2}, {name: b, nodes: 2}]}
jobs:
  - {id: A, submit: 0, to: a, runtime: 50}
  - {id: B, submit: 10, to: meta, nodes: 2, runtime: 50}
  - {id: C, submit: 20, to: b, runtime: 100}
  - {id: D, submit: 30, to: meta, runtime: 20}
  - {id: E, submit: 40, to: a, nodes: 2, runtime: 5}
`

// atTimes calls each function once the run has reached its time.
type atTimes map[protocol.Time]func()

func (a atTimes) Observe(step []protocol.Envelope) error {
	if act := a[step[0].Time]; act != nil {
		delete(a, step[0].Time)
		act()
	}
	return nil
}

func TestRunOutlivesItsHosts(t *testing.T) {
	t.Parallel()
	endpoint := newGrid(t, 0).server.Endpoint()
	join := "@" + gridtest.Write(t, "token", token.Token{Role: token.Bus, Endpoint: endpoint}.Text())
	start := func(name string, takes ...string) *exec.Cmd {
		cmd := gridtest.Command(t, append([]string{"host", "--join", join, "--name", name}, takes...)...)
		must(0, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() })
		gridtest.Eventually(t, "the host passes its check", func() bool {
			return gridtest.Command(t, "host", "--join", join, "--name", name, "--check").Run() == nil
		})
		return cmd
	}
	a, b := start("a", "*/a"), start("b", "*/b")
	start("meta", "meta")

	s := gridtest.Parse(t, twoSites)
	got := gridtest.Run(t, s, engine.Options{
		Trace: true, Processes: engine.Each, Bus: endpoint, Remote: remote.Actors{"*/a", "*/b", "meta"},
		Observers: []engine.Observer{atTimes{
			// The actors of a wait for its return. Those of b are caught up elsewhere.
			protocol.Time(20 * protocol.Second): func() {
				must(0, a.Process.Kill())
				start("a", "*/a")
			},
			protocol.Time(30 * protocol.Second): func() {
				start("other", "*")
				must(0, b.Process.Signal(syscall.SIGTERM))
				must(0, b.Wait())
			},
		}},
	})
	gridtest.Run(t, s, engine.Options{Trace: true}).MustMatch(t, "on hosts", got)
	if got.Runtime.Restarts < 4 {
		t.Errorf("%d processes were replaced, want those of both sites and batch systems", got.Runtime.Restarts)
	}
}

func TestActorsThatShareProcessesStayOnTheirHosts(t *testing.T) {
	t.Parallel()
	endpoint := newGrid(t, 0).server.Endpoint()
	join := "@" + gridtest.Write(t, "token", token.Token{Role: token.Bus, Endpoint: endpoint}.Text())
	text := "jobs: [{id: j, to: last, nodes: 1, runtime: 1h}]\nplatform:\n  sites:\n"
	for i := range 12 {
		text += fmt.Sprintf("  - {name: s%d, nodes: 1}\n", i)
	}
	scenario := gridtest.Write(t, "s.yaml", text+"  - {name: last, nodes: 1}\n")
	var log bytes.Buffer
	first := gridtest.Command(t, "host", "--join", join, "*/s*")
	last := gridtest.Command(t, "host", "--join", join, "--log-level", "info", "*/last")
	last.Stderr = &log
	must(0, errors.Join(first.Start(), last.Start()))

	// With so few open files there are 8 processes, which the first sites use up.
	said, err := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -n 64 && exec gridstage run "$@"`, "sh",
		scenario, "--no-report", "--bus", join, "--remote", "site/*,batch/*", "--out", filepath.Join(t.TempDir(), "out")).CombinedOutput()
	for _, host := range []*exec.Cmd{first, last} {
		must(0, errors.Join(host.Process.Signal(syscall.SIGTERM), host.Wait()))
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	if !strings.Contains(log.String(), "started a process") {
		t.Errorf("the last site has not run on its host, which says:\n%s", &log)
	}
}
