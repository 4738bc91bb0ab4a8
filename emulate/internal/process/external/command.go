package external

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// A command is a scheduler that we started. Its link is its standard input and
// output.
type command struct {
	cmd           *exec.Cmd
	stdin, stdout *os.File
}

func start(spec *Scheduler) (link, error) {
	cmd := exec.Command(spec.Command[0], spec.Command[1:]...)
	cmd.Dir, cmd.Stderr = spec.Dir, os.Stderr
	// In a group of its own it misses a Ctrl-C, which is ours to handle, and can
	// be killed with whatever it has started.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}

	// These pipes, unlike those of package exec, take deadlines and outlast Wait.
	theirIn, stdin, errIn := os.Pipe()
	stdout, theirOut, errOut := os.Pipe()
	defer closeAll(theirIn, theirOut)
	cmd.Stdin, cmd.Stdout = theirIn, theirOut
	err := errors.Join(errIn, errOut)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		closeAll(stdin, stdout)
		return nil, fmt.Errorf("could not be started: %w", err)
	}
	return &command{cmd, stdin, stdout}, nil
}

func (c *command) Read(p []byte) (int, error)  { return c.stdout.Read(p) }
func (c *command) Write(p []byte) (int, error) { return c.stdin.Write(p) }
func (c *command) CloseWrite() error           { return c.stdin.Close() }

func (c *command) SetDeadline(t time.Time) error {
	return errors.Join(c.stdin.SetDeadline(t), c.stdout.SetDeadline(t))
}

func (c *command) release(deadline time.Time) string {
	closeAll(c.stdin, c.stdout)
	kill := time.AfterFunc(time.Until(deadline), func() { _ = syscall.Kill(-c.cmd.Process.Pid, syscall.SIGKILL) })
	_ = c.cmd.Wait() // ProcessState tells
	if !kill.Stop() {
		return "closed its output and did not end"
	}
	return "ended with " + c.cmd.ProcessState.String()
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // a pipe has nothing left to write
	}
}
