package worker

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

const (
	defaultPath = "/usr/local/bin:/usr/bin:/bin"
	shellHint   = "; for a line of shell, put sh -c before it"
	// termWait is the time between SIGTERM and SIGKILL.
	termWait = 5 * time.Second
)

// execute runs the process in a group of its own, and leaves none of that group behind.
func (p *part) execute() api.Verdict {
	select {
	case p.worker.slots <- struct{}{}:
		defer func() { <-p.worker.slots }()
	case <-p.stopping.Done():
	}
	if p.stopping.Err() != nil {
		return failure("it was stopped before it began")
	}
	cmd, err := p.start()
	if err != nil {
		v := failure("it could not be started: %v", err)
		v.ExitCode = api.ExitCannotRun
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound) {
			v.ExitCode = api.ExitNotFound
		}
		return v
	}
	group := cmd.Process.Pid
	p.worker.watchdog.watch(group)
	defer p.worker.watchdog.forget(group)
	defer signalGroup(group, syscall.SIGKILL)

	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // its state says more
		close(exited)
	}()
	var overdue <-chan time.Time
	if p.task.Walltime > 0 {
		overdue = time.After(time.Duration(min(p.task.Walltime-p.spent(), 100*365*protocol.Day)) * time.Microsecond)
	}
	select {
	case <-exited:
	case <-p.stopping.Done():
		terminate(group, exited)
	case <-overdue:
		terminate(group, exited)
		reason := "it reached its walltime of " + units.Human(p.task.Walltime)
		return api.Verdict{State: protocol.WalltimeReached, Reason: reason, ExitCode: api.ExitWalltime}
	}
	return verdictOf(cmd.ProcessState)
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

func (p *part) start() (*exec.Cmd, error) {
	args, env := slices.Concat(p.worker.Wrap, p.task.Command.Args), p.environment()
	program := args[0]
	if len(p.worker.Wrap) == 0 { // a wrapper was found when the worker began
		var err error
		if program, err = lookPath(program, env, p.workDir()); err != nil {
			return nil, err
		}
	}
	for tries := 0; ; tries++ {
		cmd := &exec.Cmd{
			Path: program, Args: args, Env: env, Dir: p.workDir(), Stdout: p.stdout.Load(), Stderr: p.stderr.Load(),
			// A session of its own also keeps it from the worker's terminal.
			SysProcAttr: &syscall.SysProcAttr{Setsid: true},
		}
		// The fork for another job may hold a staged program open for a moment.
		if err := cmd.Start(); !errors.Is(err, syscall.ETXTBSY) || tries == 100 {
			return cmd, explainStart(err, program, p.workDir())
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

// environment returns the job's variables, which include none of the worker's own.
// Of two equal keys the later holds.
func (p *part) environment() []string {
	self, _ := os.Executable() // a job that needs it will say so
	return slices.Concat(
		[]string{"PATH=" + defaultPath, "HOME=" + p.workDir(), "TMPDIR=" + p.tempDir()},
		p.worker.Env,
		p.task.Command.Env,
		p.malleableEnv(),
		[]string{
			"GRIDSTAGE_JOB=" + p.id.Job.String(),
			"GRIDSTAGE_ATTEMPT=" + strconv.Itoa(p.id.Attempt),
			"GRIDSTAGE_SITE=" + p.worker.Token.Site,
			"GRIDSTAGE_RANK=" + strconv.Itoa(p.id.Rank),
			"GRIDSTAGE_SIZE=" + strconv.Itoa(len(p.task.Peers)),
			"GRIDSTAGE_PEERS=" + strings.Join(p.task.Peers, ","),
			"GRIDSTAGE_BIN=" + self,
		})
}

// lookPath finds a program by the job's PATH, where exec.LookPath would use ours.
func lookPath(name string, env []string, dir string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	var search string
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, "PATH="); ok {
			search = value
		}
	}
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
