package worker_test

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for workers' timers, so they need not take turns at the processors.
	_ = flag.Set("test.parallel", "6")
	gridtest.Main(m, builtin.Registry())
}

func TestCommands(t *testing.T) {
	t.Parallel()
	gridtest.Scripts(t, "testdata")
}

// A lab is a standing grid with one real site, used only through commands.
type lab struct {
	*testing.T
	dir  string
	grid *daemon
	// prefix is put before the commands that are started from now on.
	prefix []string
}

func newLab(t *testing.T) *lab {
	t.Helper()
	return newLabOn(t, nil)
}

func newLabOn(t *testing.T, prefix []string, flags ...string) *lab {
	t.Helper()
	l := &lab{T: t, dir: gridtest.TempDir(t), prefix: prefix}
	l.write("s.yaml", "platform: {sites: [{name: emulated, nodes: 1}]}")
	args := []string{"up", "s.yaml", "--dir", "grid", "--processes", "1", "--write-token", "site:lab=lab.token"}
	l.grid = l.start("the grid is up", append(args, flags...)...)
	return l
}

func (l *lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lab) write(name, text string) {
	l.Helper()
	l.must(os.WriteFile(filepath.Join(l.dir, name), []byte(text), 0o666))
}

// read returns "" for a file that is not there yet.
func (l *lab) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(l.dir, name))
	return string(data)
}

func (l *lab) command(args ...string) *exec.Cmd {
	args = slices.Concat(l.prefix, []string{"gridstage"}, args)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = l.dir, append(os.Environ(), "GRIDSTAGE_GRID=grid")
	return cmd
}

func (l *lab) run(args ...string) string {
	l.Helper()
	out, err := l.command(args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		l.Fatalf("gridstage %s: %v\n%s", args[0], err, exit.Stderr)
	}
	l.must(err)
	return strings.TrimSpace(string(out))
}

// A daemon is a command that runs until the test ends.
type daemon struct {
	*exec.Cmd
	log    string
	exited chan struct{}
}

// start returns once the command has printed ready.
func (l *lab) start(ready string, args ...string) *daemon {
	l.Helper()
	log, err := os.CreateTemp(l.dir, "*.log")
	l.must(err)
	d := &daemon{Cmd: l.command(args...), log: filepath.Base(log.Name()), exited: make(chan struct{})}
	d.Stdout, d.Stderr = log, log
	l.must(errors.Join(d.Start(), log.Close()))
	go func() {
		_ = d.Wait()
		close(d.exited)
	}()
	l.Cleanup(func() {
		if !d.hasExited() {
			// A watchdog that finds no grid would outlive the test.
			signalAll(syscall.SIGKILL, append(descendants(l.T, d.Process.Pid), d.Process.Pid))
			<-d.exited
		}
		if l.Failed() {
			l.Logf("gridstage %s:\n%s", args[0], l.read(d.log))
		}
	})
	l.awaitLine(d, ready)
	return d
}

func (d *daemon) hasExited() bool {
	select {
	case <-d.exited:
		return true
	default:
		return false
	}
}

func (l *lab) awaitLine(d *daemon, text string) {
	l.Helper()
	printed := func() bool { return strings.Contains(l.read(d.log), text) }
	gridtest.Eventually(l, "a command prints "+text, func() bool { return d.hasExited() || printed() })
	if !printed() {
		l.Fatalf("a command exited before it printed %q", text)
	}
}

// worker starts one with two slots, whose jobs find the test's folder in $T.
func (l *lab) worker(flags ...string) *daemon {
	l.Helper()
	args := []string{"worker", "--join", "@lab.token", "--slots", "2", "--work-dir", "work", "--min-free", "0", "--env", "T=" + l.dir}
	return l.start("joined site", append(args, flags...)...)
}

type job struct {
	State      protocol.State
	Reason     string
	Attempts   int
	ExitCode   int     `json:"exit_code"`
	CPUSeconds float64 `json:"cpu_seconds"`
	PeakMemory float64 `json:"peak_memory"`
}

func (l *lab) job(id string) job {
	l.Helper()
	var jobs []job
	l.must(json.Unmarshal([]byte(l.run("jobs", "--json", id)), &jobs))
	return jobs[0]
}

// await returns a job once it has ended.
func (l *lab) await(id string) (j job) {
	l.Helper()
	gridtest.Eventually(l, "job "+id+" has ended", func() bool {
		time.Sleep(100 * time.Millisecond) // each look starts a program
		j = l.job(id)
		return j.State != "QUEUED" && j.State != "RUNNING"
	})
	return j
}

func (l *lab) awaitFile(name string) {
	l.Helper()
	gridtest.Eventually(l, name+" exists", func() bool {
		_, err := os.Stat(filepath.Join(l.dir, name))
		return err == nil
	})
}

// expect waits until a job no longer runs, and checks what has become of it.
func (l *lab) expect(id string, state protocol.State, attempts int) {
	l.Helper()
	var j job
	gridtest.Eventually(l, "job "+id+" no longer runs", func() bool {
		j = l.job(id)
		return j.State != "RUNNING"
	})
	if j.State != state || j.Attempts != attempts {
		l.Fatalf("job %s is %+v, want %s after %d attempts", id, j, state, attempts)
	}
}

func descendants(t *testing.T, parent int) (pids []int) {
	for _, child := range gridtest.Children(t, parent) {
		pids = append(append(pids, child.ID), descendants(t, child.ID)...)
	}
	return pids
}

func signalAll(signal syscall.Signal, pids []int) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal) // it may have ended from another's signal
	}
}
