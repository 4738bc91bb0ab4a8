package pool

import (
	"bytes"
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
// credentials. The pipe then stays open. The system closes it however the parent
// ends, and the child takes that as its signal to go.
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
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	// This fails only if the child is dead already, which Wait reports.
	_ = json.NewEncoder(stdin).Encode(orders{c, a})
	return child{cmd}, nil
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

type child struct{ cmd *exec.Cmd }

func (c child) Kill() { _ = c.cmd.Process.Kill() }

func (c child) Wait() error {
	if err := c.cmd.Wait(); err != nil {
		return err
	}
	return errors.New("exit status 0")
}

// state reads the state of each thread, where there is /proc.
func (c child) state() state {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", c.cmd.Process.Pid)) // the pattern is sound
	all := asleep
	for _, path := range threads {
		// The state follows the program's name, which is in parentheses.
		stat, _ := os.ReadFile(path) // the thread may have ended
		if i := bytes.LastIndexByte(stat, ')') + 2; i < len(stat) {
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
	fmt.Fprintf(os.Stderr, "gridstage: the process of %s: %v\n", os.Args[2], serveChild(registry))
	os.Exit(1)
}

func serveChild(registry *actors.Registry) error {
	stopSampler()
	// A pipe that blocks would cost a thread.
	if err := syscall.SetNonblock(syscall.Stdin, true); err != nil {
		return err
	}
	parent := os.NewFile(uintptr(syscall.Stdin), "the parent's pipe")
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
	return Serve(context.Background(), connect(o, log), o.Assignment, registry, log)
}

// connect tries until it succeeds, since the bus may be restarting. If the bus
// works for the parent and not for us, the parent finds us hung.
func connect(o orders, log *zap.Logger) *bus.Conn {
	const pause, quietTries = 100 * time.Millisecond, 50
	for tries := 1; ; tries++ {
		conn, err := bus.Connect(o.Bus, string(o.Actor))
		if err == nil {
			return conn
		}
		if tries == quietTries {
			log.Warn("still trying to connect", zap.String("actor", string(o.Actor)), zap.Error(err))
		}
		time.Sleep(pause)
	}
}
