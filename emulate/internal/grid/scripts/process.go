package scripts

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// ownUmask can be read only by changing it, which is safe before anything else runs.
var ownUmask = func() int {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return mask
}()

// cannotOpen is the signal that Slurm gives a job whose files it cannot open.
const cannotOpen = 53

// streams are the standard files of a script.
type streams struct{ in, out, err *os.File }

func (f *streams) open(l *Launch) (err error) {
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if !l.Append {
		flags |= os.O_TRUNC
	}
	mode := os.FileMode(0o666 &^ l.Umask)
	if f.out, err = os.OpenFile(l.Stdout, flags, mode); err != nil {
		return err
	}
	f.err = f.out
	if l.Stderr != l.Stdout {
		if f.err, err = os.OpenFile(l.Stderr, flags, mode); err != nil {
			return err
		}
	}
	f.in, err = os.Open(l.Stdin)
	return err
}

// openPatience is how long a script that is stopped still waits for its files.
const openPatience = time.Second

// openStreams returns streams that must be closed, even with an error. A named pipe opens only
// when its other end does, which must not keep a job that is stopped on its nodes.
func openStreams(stopping context.Context, l *Launch) (*streams, error) {
	files, opened := new(streams), make(chan struct{})
	var err error
	go func() {
		defer close(opened)
		err = files.open(l)
	}()
	select {
	case <-opened:
		return files, err
	case <-stopping.Done():
	}
	select {
	case <-opened:
		return files, err
	case <-time.After(openPatience):
	}
	go func() {
		<-opened
		files.close()
	}()
	return new(streams), errors.New("it was stopped while it waited for one of its files to open")
}

func (f *streams) close() {
	for _, file := range []*os.File{f.in, f.out, f.err} {
		_ = file.Close() // it may be nil, or the same as another
	}
}

func (f *streams) notify(line string) {
	_, _ = fmt.Fprintln(f.err, line) // there is nowhere else to say it
}

// errorLine returns one as Slurm's daemon on the node would write it.
func (l *Launch) errorLine(format string, args ...any) string {
	return fmt.Sprintf("slurmstepd-%s: error: %s", l.Node, fmt.Sprintf(format, args...))
}

// run runs a script in a session of its own, and leaves none of that session behind.
func (r *Runner) run(s *Script, l *Launch) (standin.Exit, error) {
	files, err := openStreams(s.stopping, l)
	defer files.close()
	if err != nil {
		return standin.Exit{Signal: cannotOpen}, err
	}
	if s.stopping.Err() != nil {
		files.notify(context.Cause(s.stopping).Error())
		return standin.Exit{Signal: int(syscall.SIGTERM)}, nil
	}
	cmd, err := r.start(l, files)
	if failure, ok := errors.AsType[*os.PathError](err); ok && failure.Op == "fork/exec" && errors.Is(err, syscall.ENOENT) {
		line, _, _ := strings.Cut(string(l.Text), "\n")
		files.notify(l.errorLine("execve(): bad interpreter(%s): No such file or directory", strings.TrimPrefix(line, "#!")))
		return standin.Exit{Code: int(syscall.ENOENT)}, nil
	}
	if err != nil {
		files.notify(l.errorLine("the script cannot be started: %v", err))
		return standin.Exit{}, err
	}
	leader := cmd.Process.Pid
	defer r.processes.Done()
	defer removeText(l)
	defer r.guard.Forget(leader)
	r.supervise(s, cmd, files).signal(syscall.SIGKILL)
	return standin.ExitOf(cmd.ProcessState), nil
}

func removeText(l *Launch) {
	_ = os.RemoveAll(filepath.Dir(l.Path)) // what stays does no harm
}

// start counts the process that it returns among the runner's.
func (r *Runner) start(l *Launch, files *streams) (*exec.Cmd, error) {
	cmd := &exec.Cmd{
		Path: l.Path, Args: slices.Concat([]string{l.Path}, l.Args), Env: l.Env, Dir: l.Dir,
		Stdin: files.in, Stdout: files.out, Stderr: files.err, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if l.Umask != ownUmask { // a child can be given no other, so a shell sets it
		cmd.Path, cmd.Args = "/bin/sh", slices.Concat([]string{"sh", "-c", fmt.Sprintf(`umask %04o; exec "$0" "$@"`, l.Umask)}, cmd.Args)
	}
	if info, err := os.Stat(l.Dir); err != nil || !info.IsDir() {
		cmd.Dir = "/tmp"
		files.notify(l.errorLine("couldn't chdir to `%s': No such file or directory: going to /tmp instead", l.Dir))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Err() != nil {
		return nil, errors.New("the grid is stopping")
	}
	err := writeText(l)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		removeText(l)
		return nil, err
	}
	r.guard.Watch(cmd.Process.Pid)
	r.processes.Add(1)
	return cmd, nil
}

// writeText keeps any fork from holding the file open, which would make it too busy to run.
func writeText(l *Launch) error {
	if err := os.MkdirAll(filepath.Dir(l.Path), 0o700); err != nil {
		return err
	}
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(l.Path, l.Text, 0o700)
}

// supervise passes signals on until the script has exited. It returns the sessions in which
// the script may have left processes.
func (r *Runner) supervise(s *Script, cmd *exec.Cmd, files *streams) sessions {
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // its state says more
		close(exited)
	}()
	// Other sessions are remembered only once the script is to end, since their numbers may be used again.
	known, stopping, closing := sessions{cmd.Process.Pid}, s.stopping.Done(), r.life.Done()
	var overdue <-chan time.Time
	for {
		select {
		case <-exited:
			return known
		case sent := <-s.signals:
			if sent.all {
				known.withDescendants().signal(sent.number)
			} else {
				_ = cmd.Process.Signal(sent.number) // it may have just exited
			}
		case <-stopping:
			why, _ := errors.AsType[stop](context.Cause(s.stopping))
			files.notify(why.notice)
			known, stopping, overdue = known.withDescendants(), nil, time.After(r.killWait)
			if why.kill {
				known.signal(syscall.SIGKILL)
			} else {
				known.signal(syscall.SIGCONT)
				known.signal(syscall.SIGTERM)
			}
		case <-overdue:
			known.withDescendants().signal(syscall.SIGKILL)
		case <-closing:
			closing = nil
			known.withDescendants().signal(syscall.SIGKILL)
		}
	}
}
