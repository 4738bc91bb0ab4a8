// Package gridtest runs scenarios for tests, and audits every schedule that they
// give. It reads only the scenario and the output files, as a user would.
package gridtest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/cli"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/process/pool"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// TB is the part of testing.TB that rapid.T has too.
type TB interface {
	Helper()
	Context() context.Context
	Cleanup(func())
	Fatalf(format string, args ...any)
}

var registry *actors.Registry

// Main is the TestMain of a package that uses this one. It lets the test binary
// be an actor's process, and puts it on PATH as the command gridstage.
func Main(m *testing.M, r *actors.Registry) {
	registry = r
	pool.ServeIfChild(r)
	testscript.Main(m, map[string]func(){"gridstage": func() { os.Exit(cli.Main(r)) }})
}

// Command returns a gridstage command, which is killed when the test ends.
func Command(t TB, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), "gridstage", args...)
}

// Scripts runs the testscript files in a folder.
func Scripts(t *testing.T, dir string) {
	t.Helper()
	testscript.Run(t, testscript.Params{Dir: dir, RequireExplicitExec: true, Cmds: map[string]func(*testscript.TestScript, bool, []string){
		// status N COMMAND... is exec for a command that must exit with N.
		"status": func(ts *testscript.TestScript, _ bool, args []string) {
			got := "0"
			if err := ts.Exec(args[1], args[2:]...); err != nil {
				got = strings.TrimPrefix(err.Error(), "exit status ")
			}
			if got != args[0] {
				ts.Fatalf("exit status %s, want %s", got, args[0])
			}
		},
	}})
}

// Root returns the top of the checkout.
func Root() string {
	dir, _ := os.Getwd() // a test begins in its package's folder
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// Shared returns the path of a file in the folder of other people's data beside
// the checkout, and skips the test if that is absent.
func Shared(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("this test needs ../shared/%s, which is not ours to include", name)
	}
	return path
}

// Eventually waits until a condition holds. Its deadline only ends a test that
// has failed, so it is far away. The longer it has waited the less often it looks,
// since many conditions start a program.
func Eventually(t TB, what string, holds func() bool) {
	t.Helper()
	const shortestPause, longestPause = 10 * time.Millisecond, 100 * time.Millisecond
	for began := time.Now(); !holds(); {
		waited := time.Since(began)
		if waited > 3*time.Minute {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(min(max(waited/10, shortestPause), longestPause))
	}
}

// TempDir is testing.T.TempDir for a TB.
func TempDir(t TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "gridtest")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Write puts text in a new file of that name, and returns its path.
func Write(t TB, name, text string) string {
	t.Helper()
	path := filepath.Join(TempDir(t), name)
	must(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

// Load loads a scenario by its name or path, with settings as --set takes them.
func Load(t TB, name string, sets ...string) *scenario.Scenario {
	t.Helper()
	settings, err := yamldoc.ParseSettings("--set", sets)
	must(t, err)
	s, err := load.Scenario(load.Request{Scenario: name, Settings: settings}, registry)
	must(t, err)
	return s
}

// Parse is Load for the text of a scenario.
func Parse(t TB, text string, sets ...string) *scenario.Scenario {
	t.Helper()
	return Load(t, Write(t, "scenario.yaml", text), sets...)
}

// Run runs a scenario to its end in a new folder, and audits it.
func Run(t TB, s *scenario.Scenario, o engine.Options) *Output {
	t.Helper()
	out, err := Try(t, s, o)
	must(t, err)
	return out
}

// Try is Run for a run that may fail. What it has written is still audited.
func Try(t TB, s *scenario.Scenario, o engine.Options) (*Output, error) {
	t.Helper()
	o.Out = TempDir(t)
	must(t, results.Prepare(o.Out, false))
	_, err := engine.Run(t.Context(), s, o)
	out := Read(t, o.Out)
	if err == nil && out.Summary.Jobs < s.ExpectedJobs() {
		t.Fatalf("%d of %d jobs have a row", out.Summary.Jobs, s.ExpectedJobs())
	}
	if o.Feeds == nil {
		must(t, out.auditRequests(s))
	}
	return out, err
}

// Same runs a scenario in this process with and without a trace, and in each of
// the given numbers of processes. The digests and the results must agree, and no
// actor may change a message.
func Same(t TB, s *scenario.Scenario, processes ...int) *Output {
	t.Helper()
	var sent messages
	want := Run(t, s, engine.Options{Trace: true, Observers: []engine.Observer{&sent}})
	must(t, sent.unchanged())
	want.MustMatch(t, "without a trace", Run(t, s, engine.Options{}))
	for _, n := range processes {
		want.MustMatch(t, "in other processes", Run(t, s, engine.Options{Trace: true, Processes: n}))
	}
	return want
}

// messages keeps those that actors have shared, with the bytes that they were sent as.
type messages []protocol.Envelope

// Observe implements engine.Observer.
func (m *messages) Observe(step []protocol.Envelope) error {
	for _, e := range step {
		if e.Message != nil && e.Body != nil {
			e.Body = bytes.Clone(e.Body)
			*m = append(*m, e)
		}
	}
	return nil
}

func (m *messages) unchanged() error {
	for _, e := range *m {
		now, err := protocol.Encode(e.Message)
		if err != nil {
			return err
		}
		if !bytes.Equal(now, e.Body) {
			return fmt.Errorf("message %q from %s to %s at %v has changed since it was sent", e.Kind, e.From, e.To, e.Time)
		}
	}
	return nil
}

func must(t TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
