package step

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
	"unicode"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// lingering is how long output is still passed on from the children of a task that has ended.
const lingering = time.Second

// A Task is a process to start.
type Task struct {
	Rank int
	Node string
	Args []string
	Env  []string
	Dir  string
	// Stdin may be nil.
	Stdin          *os.File
	Stdout, Stderr io.Writer
	// Alone gives it a process group of its own, so that signals reach its children too.
	Alone bool
}

// An End is how a task has ended.
type End struct {
	Rank int
	Node string
	standin.Exit
}

// A Group is the tasks of a step.
type Group struct {
	// Ends gets one for each task.
	Ends <-chan End

	mu sync.Mutex
	// targets has what to signal, by rank, for as long as a task lives.
	targets map[int]int
}

// Start starts tasks, and closes their Stdin. A task that cannot start says so, and ends
// with the number of the error, as in Slurm.
func Start(tasks []Task) *Group {
	ends := make(chan End, len(tasks))
	g := &Group{Ends: ends, targets: map[int]int{}}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, t := range tasks {
		process, err := t.start()
		if err != nil {
			errno, _ := errors.AsType[syscall.Errno](err)
			t.complain("execve(): %s: %s", t.Args[0], Capitalized(errno.Error()))
			ends <- End{t.Rank, t.Node, standin.Exit{Code: max(int(errno), 1)}}
			continue
		}
		g.targets[t.Rank] = process.Process.Pid
		if t.Alone {
			g.targets[t.Rank] = -process.Process.Pid
		}
		go func() { ends <- End{t.Rank, t.Node, g.wait(t, process)} }()
	}
	return g
}

// Signal sends a signal to the tasks that have not ended.
func (g *Group) Signal(signal syscall.Signal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, target := range g.targets {
		_ = syscall.Kill(target, signal) // it may just have ended
	}
}

func (g *Group) wait(t Task, process *exec.Cmd) standin.Exit {
	_ = process.Wait() // its state tells
	g.mu.Lock()
	delete(g.targets, t.Rank)
	g.mu.Unlock()
	if t.Alone {
		_ = syscall.Kill(-process.Process.Pid, syscall.SIGKILL) // what it has left behind
	}
	for _, stream := range []io.Writer{t.Stdout, t.Stderr} {
		if lines, ok := stream.(*labeller); ok {
			lines.finish()
		}
	}
	return standin.ExitOf(process.ProcessState)
}

func (t Task) start() (*exec.Cmd, error) {
	if t.Stdin != nil {
		defer func() { _ = t.Stdin.Close() }()
	}
	if _, err := os.Stat(t.Dir); err != nil {
		t.complain("couldn't chdir to `%s': %s: going to /tmp instead", t.Dir, Capitalized(errors.Unwrap(err).Error()))
		t.Dir = "/tmp"
	}
	path, err := t.program()
	if err != nil {
		return nil, err
	}
	process := &exec.Cmd{
		Path: path, Args: t.Args, Env: t.Env, Dir: t.Dir, Stdout: t.Stdout, Stderr: t.Stderr,
		SysProcAttr: &syscall.SysProcAttr{Setpgid: t.Alone}, WaitDelay: lingering,
	}
	if t.Stdin != nil {
		process.Stdin = t.Stdin
	}
	return process, process.Start()
}

// program looks for a bare name along the task's own PATH, and then in its folder.
func (t Task) program() (string, error) {
	name := t.Args[0]
	if strings.Contains(name, "/") {
		return name, nil
	}
	var dirs []string
	if i := slices.IndexFunc(t.Env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") }); i >= 0 {
		dirs = filepath.SplitList(strings.TrimPrefix(t.Env[i], "PATH="))
	}
	for _, dir := range append(dirs, ".") {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(t.Dir, dir)
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", syscall.ENOENT
}

func (t Task) complain(format string, args ...any) {
	_, _ = fmt.Fprintf(t.Stderr, "slurmstepd-%s: error: %s\n", t.Node, fmt.Sprintf(format, args...))
}

// Capitalized turns Go's text for an error or a signal into the C library's.
func Capitalized(text string) string {
	if text == "" {
		return ""
	}
	return string(unicode.ToUpper(rune(text[0]))) + text[1:]
}
