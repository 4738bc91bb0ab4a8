package release

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

// Program is the path of a gridstage command.
type Program string

// Today is the code under test, which gridtest.Main puts on PATH.
const Today Program = "gridstage"

// patience only ends a command of a test that has failed, so it is long.
const patience = 3 * time.Minute

// A Shell runs programs of any release in one folder, as a user would. Commands
// that need a grid find the one in the subfolder "grid".
type Shell struct {
	t   testing.TB
	Dir string
}

// NewShell returns a shell in a new folder.
func NewShell(t testing.TB) *Shell { return &Shell{t: t, Dir: gridtest.TempDir(t)} }

// Path returns the full path of a file in the folder.
func (s *Shell) Path(name ...string) string { return filepath.Join(s.Dir, filepath.Join(name...)) }

// Write writes a file in the folder.
func (s *Shell) Write(name, text string) {
	s.t.Helper()
	if err := os.MkdirAll(filepath.Dir(s.Path(name)), 0o777); err != nil {
		s.t.Fatal(err)
	}
	if err := os.WriteFile(s.Path(name), []byte(text), 0o666); err != nil {
		s.t.Fatal(err)
	}
}

// Read returns a file of the folder, or nothing if there is none.
func (s *Shell) Read(name ...string) string {
	data, _ := os.ReadFile(s.Path(name...))
	return string(data)
}

func (s *Shell) command(ctx context.Context, p Program, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, string(p), args...)
	// A worker could offer no more GPUs than that variable names.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "CUDA_VISIBLE_DEVICES=") })
	cmd.Dir, cmd.Env = s.Dir, append(cmd.Env, "GRIDSTAGE_GRID=grid")
	return cmd
}

// Try runs a command, and returns its standard output. The error holds its
// standard error.
func (s *Shell) Try(p Program, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	return output(s.command(ctx, p, args))
}

// Run is Try for a command that must succeed.
func (s *Shell) Run(p Program, args ...string) string {
	s.t.Helper()
	out, err := s.Try(p, args...)
	if err != nil {
		s.t.Fatalf("%v%s", err, out)
	}
	return out
}

// A Process is a command that runs in the background until the test ends.
type Process struct {
	t       testing.TB
	cmd     *exec.Cmd
	logFile string
	exited  chan struct{}
}

// Start starts a command in the background.
func (s *Shell) Start(p Program, args ...string) *Process {
	s.t.Helper()
	log, err := os.CreateTemp(s.Dir, args[0]+"-*.log")
	if err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	cmd := s.command(context.Background(), p, args)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	process := &Process{t: s.t, cmd: cmd, logFile: log.Name(), exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // the log says how it ended
		close(process.exited)
	}()
	s.t.Cleanup(func() {
		process.Kill()
		if s.t.Failed() {
			s.t.Logf("%s %s:\n%s", p, args[0], process.Log())
		}
	})
	return process
}

// Log returns what the process has printed so far.
func (p *Process) Log() string {
	data, _ := os.ReadFile(p.logFile)
	return string(data)
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Await waits until the process has printed some text.
func (p *Process) Await(text string) {
	p.t.Helper()
	gridtest.Eventually(p.t, "the log says "+text, func() bool { return p.Exited() || strings.Contains(p.Log(), text) })
	if !strings.Contains(p.Log(), text) {
		p.t.Fatalf("%v ended without saying %q", p.cmd.Args, text)
	}
}

// Kill ends the process and its children at once. A worker's watchdog that finds
// no grid would otherwise outlive the test.
func (p *Process) Kill() {
	if p.Exited() {
		return // its id may be another's by now
	}
	children := gridtest.Children(p.t, p.cmd.Process.Pid)
	_ = p.cmd.Process.Kill()
	for _, child := range children {
		_ = syscall.Kill(child.ID, syscall.SIGKILL)
	}
	<-p.exited
}

// Up starts the grid, and waits until it is up.
func (s *Shell) Up(p Program, args ...string) *Process {
	s.t.Helper()
	up := s.Start(p, append([]string{"up", "--dir", "grid", "--processes", "1", "--min-free", "0"}, args...)...)
	up.Await("the grid is up")
	return up
}

// Worker starts a worker with one slot, and waits until it has joined. Its jobs
// find the shell's folder in $T.
func (s *Shell) Worker(p Program, token string, args ...string) *Process {
	s.t.Helper()
	worker := s.Start(p, append([]string{"worker", "--join", token, "--slots", "1", "--min-free", "0",
		"--work-dir", gridtest.TempDir(s.t), "--env", "T=" + s.Dir}, args...)...)
	worker.Await("joined site")
	return worker
}
