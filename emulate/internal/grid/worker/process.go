package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/worker/resources"
	"github.com/gridstage/gridstage/protocol"
)

const (
	shellHint = "; for a line of shell, put sh -c before it"
	// termWait is the time between SIGTERM and SIGKILL.
	termWait = 5 * time.Second
)

// execute runs the process on its slots, and notes in r what it has used.
func (p *part) execute(r *api.Result) api.Verdict {
	cores := int64(p.cores())
	if p.worker.slots.Acquire(p.stopping, cores) != nil {
		return failure("it was stopped before it began")
	}
	defer p.worker.slots.Release(cores)
	l, err := p.newLaunch(r)
	if err != nil {
		return notStarted(err)
	}
	defer l.clear()
	if p.task.Command.MPI {
		return p.superviseRank(l, r)
	}
	return p.supervise(l, r)
}

func notStarted(err error) api.Verdict {
	v := failure("it could not be started: %v", err)
	v.ExitCode = api.ExitCannotRun
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound) {
		v.ExitCode = api.ExitNotFound
	}
	return v
}

// supervise runs the process in a group of its own, and leaves none of that group behind.
func (p *part) supervise(l *launch, r *api.Result) api.Verdict {
	cmd, err := p.start(l)
	if err != nil {
		return notStarted(err)
	}
	group := cmd.Process.Pid
	p.worker.watchdog.watch(group)
	defer p.worker.watchdog.forget(group)
	defer signalGroup(group, syscall.SIGKILL)

	alive, exited := context.WithCancel(context.Background())
	go func() {
		_ = cmd.Wait() // its state says more
		exited()
	}()
	watched := make(chan resources.Usage)
	go func() { watched <- l.watch(alive, group) }()
	overdue := p.awaitExit(group, alive.Done())

	used := l.account(cmd.ProcessState).Max(<-watched)
	r.CPUSeconds, r.PeakMemory, r.OverMemory = used.CPUSeconds, used.PeakMemory, used.OverMemory
	switch {
	case used.OverMemory:
		r.PeakMemory = max(r.PeakMemory, p.task.Memory) // the kernel kills between two looks
		reason := fmt.Sprintf("it used more than its memory limit of %.6g MB", float64(p.task.Memory)/1e6)
		return api.Verdict{State: protocol.Failed, Reason: reason, ExitCode: api.ExitSignal + int(syscall.SIGKILL)}
	case overdue:
		reason := "it reached its walltime of " + units.Human(p.task.Walltime)
		return api.Verdict{State: protocol.WalltimeReached, Reason: reason, ExitCode: api.ExitWalltime}
	}
	return verdictOf(cmd.ProcessState)
}

// awaitExit ends the process if it is told to stop, or is overdue.
func (p *part) awaitExit(group int, exited <-chan struct{}) (overdue bool) {
	var walltime <-chan time.Time
	if p.task.Walltime > 0 {
		walltime = time.After(time.Duration(min(p.task.Walltime-p.spent(), 100*365*protocol.Day)) * time.Microsecond)
	}
	select {
	case <-exited:
		return false
	case <-p.stopping.Done():
	case <-walltime:
		overdue = true
	}
	terminate(group, exited)
	return overdue
}

func signalGroup(group int, signal syscall.Signal) {
	_ = syscall.Kill(-group, signal) // it may be empty already
}

func terminate(group int, exited <-chan struct{}) {
	signalGroup(group, syscall.SIGTERM)
	select {
	case <-exited:
	case <-time.After(termWait):
		signalGroup(group, syscall.SIGKILL)
		<-exited
	}
}

func verdictOf(state *os.ProcessState) api.Verdict {
	if state.Success() {
		return api.Verdict{State: protocol.Succeeded}
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		reason := fmt.Sprintf("it died of signal %d (%v)", status.Signal(), status.Signal())
		return api.Verdict{State: protocol.Failed, Reason: reason, ExitCode: api.ExitSignal + int(status.Signal())}
	}
	return api.Verdict{State: protocol.Failed, Reason: fmt.Sprintf("it exited with status %d", state.ExitCode()), ExitCode: state.ExitCode()}
}

func (p *part) start(l *launch) (*exec.Cmd, error) {
	l.attr.Setsid = true // a session of its own also keeps it from the worker's terminal
	for tries := 0; ; tries++ {
		cmd := &exec.Cmd{
			Path: l.program, Args: l.args, Env: l.env, Dir: p.workDir(),
			Stdout: p.stdout.Load(), Stderr: p.stderr.Load(), ExtraFiles: l.files, SysProcAttr: &l.attr,
		}
		// The fork for another job may hold a staged program open for a moment.
		if err := cmd.Start(); !errors.Is(err, syscall.ETXTBSY) || tries == 100 {
			return cmd, explainStart(err, l.program, p.workDir())
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// A startError says in a user's words what the system's error means.
type startError struct {
	text  string
	cause error
}

func (e startError) Error() string { return e.text }
func (e startError) Unwrap() error { return e.cause }

// explainStart gives the usual reasons that a program does not start their cure.
func explainStart(err error, program, dir string) error {
	if err == nil {
		return nil
	}
	path := program
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	var why string
	info, missing := os.Stat(path)
	switch {
	case errors.Is(missing, fs.ErrNotExist) && strings.Contains(program, " "):
		why = "is no program" + shellHint
	case errors.Is(missing, fs.ErrNotExist) && path != program:
		why = "is not in the job's folder; give it as an input"
	case errors.Is(missing, fs.ErrNotExist):
		why = "is not on the worker's machine"
	case errors.Is(err, fs.ErrNotExist):
		why = "needs an interpreter or a loader that is not on the worker's machine; check its #! line, and that line's end"
	case errors.Is(err, syscall.ENOEXEC):
		why = "is neither a program for the worker's machine nor a script with a #! line"
	case missing == nil && info.Mode()&0o111 == 0:
		why = "is not executable; chmod +x makes it so"
	default:
		return err
	}
	return startError{program + " " + why, err}
}

// lookPath finds a program by the job's PATH, where exec.LookPath would use ours.
func lookPath(name string, env []string, dir string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	search := pathIn(env)
	for _, folder := range filepath.SplitList(search) {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(dir, folder)
		}
		if program, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return program, nil
		}
	}
	if name == "gridstage" {
		return os.Executable()
	}
	text := fmt.Sprintf("%q is not in the job's PATH, %s", name, search)
	if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
		text += "; the input of that name is ./" + name
	} else if strings.Contains(name, " ") {
		text += shellHint
	}
	return "", startError{text, fs.ErrNotExist}
}
