package pool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/base/logging"
)

// childArgument marks a child. The argument after it only names the child's
// first actor, for people who read ps.
const childArgument = "actor-process"

// Children is the Launcher that runs this same program again, on this machine.
type Children struct {
	Bus      bus.Endpoint
	LogLevel zapcore.Level
}

// orders reach a child on its standard input, where no other user can read the
// credentials. That socket then stays open. The system closes it however the parent
// ends, and the child takes that as its signal to go. A child that the bus refuses
// writes the reason back.
type orders struct {
	Children
	Assignment
}

// Launch implements Launcher.
func (c Children) Launch(_ context.Context, a Assignment) (Process, error) {
	program, err := self()
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{
		Path: program,
		Args: []string{os.Args[0], childArgument, string(a.Actor)},
		// One thread is all that an actor can use, and more would spin.
		Env: append(slices.DeleteFunc(os.Environ(), isSecret), "GOMAXPROCS=1"),
		// What a policy prints while it is debugged must show, but not among the results.
		Stdout: os.Stderr,
		Stderr: os.Stderr,
		// In a group of its own the child misses a Ctrl-C, which is the parent's to handle.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer func() { _ = theirs.Close() }()
	cmd.Stdin = theirs
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	// This fails only if the child is dead already, which Wait reports.
	_ = json.NewEncoder(ours).Encode(orders{c, a})
	return child{cmd, ours}, nil
}

func socketPair() (ours, theirs *os.File, err error) {
	// No other child may inherit an end, and macOS cannot set that flag at once.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return os.NewFile(uintptr(ends[0]), "a child's socket"), os.NewFile(uintptr(ends[1]), "the parent's socket"), nil
}

// isSecret reports whether a variable may hold a token, which no actor needs.
func isSecret(variable string) bool {
	return strings.HasPrefix(variable, "GRIDSTAGE_GRID=") || strings.HasPrefix(variable, "NATS_")
}

// self returns a path to this program. Where there is /proc, it holds even after
// the file was replaced by a new build.
func self() (string, error) {
	const running = "/proc/self/exe"
	if _, err := os.Stat(running); err == nil {
		return running, nil
	}
	return os.Executable()
}

// exitRefused is the status of a child that the bus refuses. It is EX_NOPERM of sysexits.h.
const exitRefused = 77

// A Refusal is the text of a bus.ErrRefused that another process has met.
type Refusal string

func (r Refusal) Error() string { return string(r) }
func (Refusal) Unwrap() error   { return bus.ErrRefused }

type child struct {
	cmd    *exec.Cmd
	socket *os.File
}

func (c child) Kill() { _ = c.cmd.Process.Kill() }

func (c child) Wait() error {
	defer func() { _ = c.socket.Close() }()
	err := c.cmd.Wait()
	if c.cmd.ProcessState.ExitCode() == exitRefused {
		reason, _ := io.ReadAll(c.socket) // with none, the status was an actor's own
		if len(reason) > 0 {
			return Refusal(reason)
		}
	}
	return cmp.Or(err, errors.New("exit status 0"))
}

// state reads the state of each thread, where there is /proc.
func (c child) state() state {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", c.cmd.Process.Pid)) // the pattern is sound
	all := asleep
	for _, path := range threads {
		// The state follows the program's name, which is in parentheses.
		stat, _ := os.ReadFile(path) // the thread may have ended
		i := bytes.LastIndexByte(stat, ')') + 2
		if i < len(stat) {
			switch stat[i] {
			case 'R', 'D', 't':
				return runnable
			case 'T':
				all = stopped
			}
		}
	}
	return all
}

// ServeIfChild returns at once unless Children started this process. Then it
// hosts actors, and exits when the parent is gone.
func ServeIfChild(registry *actors.Registry) {
	if len(os.Args) != 3 || os.Args[1] != childArgument {
		return
	}
	err := serveChild(registry)
	if errors.Is(err, bus.ErrRefused) {
		_, _ = os.Stdin.WriteString(err.Error()) // the parent may be gone
		os.Exit(exitRefused)
	}
	fmt.Fprintf(os.Stderr, "gridstage: the process of %s: %v\n", os.Args[2], err)
	os.Exit(1)
}

func serveChild(registry *actors.Registry) error {
	// A read that blocks would cost a thread.
	if err := syscall.SetNonblock(syscall.Stdin, true); err != nil {
		return err
	}
	parent := os.NewFile(uintptr(syscall.Stdin), "the parent's socket")
	var o orders
	if err := json.NewDecoder(parent).Decode(&o); errors.Is(err, io.EOF) {
		os.Exit(0)
	} else if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, parent)
		os.Exit(0) // even if an actor is stuck in a loop
	}()
	log := logging.New(o.LogLevel)
	conn, err := connect(o, log)
	if err != nil {
		return err
	}
	return serve(context.Background(), conn, o.Assignment, registry, log)
}

// connect tries until it succeeds or is refused, since the bus may be restarting.
// If the bus works for the parent and not for us, the parent finds us hung.
func connect(o orders, log *zap.Logger) (*bus.Conn, error) {
	const pause, quietTries = 100 * time.Millisecond, 50
	for tries := 1; ; tries++ {
		conn, err := bus.Connect(o.Bus, string(o.Actor))
		if err == nil || errors.Is(err, bus.ErrRefused) {
			return conn, err
		}
		if tries == quietTries {
			log.Warn("still trying to connect", zap.String("actor", string(o.Actor)), zap.Error(err))
		}
		time.Sleep(pause)
	}
}
