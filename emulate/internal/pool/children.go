package pool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"go.uber.org/zap/zapcore"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/logging"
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
		Env:    append(os.Environ(), "GOMAXPROCS=1"),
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
	var o orders
	if err := json.NewDecoder(os.Stdin).Decode(&o); errors.Is(err, io.EOF) {
		os.Exit(0)
	} else if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0) // even if an actor is stuck in a loop
	}()
	conn, err := bus.Connect(o.Bus, string(o.Actor))
	if err != nil {
		return err
	}
	return Serve(context.Background(), conn, o.Assignment, registry, logging.New(o.LogLevel))
}
