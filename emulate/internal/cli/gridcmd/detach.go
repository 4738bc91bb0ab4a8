package gridcmd

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/cli/app"
)

const (
	// logFile takes what a detached grid prints.
	logFile = "up.log"
	// detachedVariable tells a process that it is the detached one. Its first extra file is
	// then a pipe, to which it writes once it is ready.
	detachedVariable = "GRIDSTAGE_DETACHED"
)

// detach runs this command again in a session of its own. It returns when that is ready or
// has failed, and repeats what it has printed so far.
func detach(cmd *cobra.Command, dir string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return badinput.Wrap(err)
	}
	log, err := os.OpenFile(filepath.Join(dir, logFile), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return badinput.Wrap(err)
	}
	defer func() { _ = log.Close() }() // only the child writes to it
	earlier, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	news, ready, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = news.Close() }()
	child := &exec.Cmd{
		Path: program, Args: os.Args, Env: append(os.Environ(), detachedVariable+"=1"),
		Stdout: log, Stderr: log, ExtraFiles: []*os.File{ready}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	err = child.Start()
	_ = ready.Close() // the child has its own
	if err != nil {
		return err
	}
	defer context.AfterFunc(cmd.Context(), func() { _ = child.Process.Signal(syscall.SIGTERM) })()
	_, failed := news.Read(make([]byte, 1))
	if failed != nil {
		_ = child.Wait() // its state says more
	}
	const mostRepeated = 1 << 20
	if _, err := io.Copy(cmd.ErrOrStderr(), io.NewSectionReader(log, earlier, mostRepeated)); err != nil || failed == nil {
		return err
	}
	return app.ExitStatus(max(child.ProcessState.ExitCode(), 1))
}

// readyPipe returns that of a detached process, or nil. No child of ours gets it.
func readyPipe() *os.File {
	if os.Getenv(detachedVariable) == "" {
		return nil
	}
	const firstExtraFile = 3
	_ = os.Unsetenv(detachedVariable) // it cannot fail on Unix
	syscall.CloseOnExec(firstExtraFile)
	return os.NewFile(firstExtraFile, "the pipe to the command that waits")
}

// reportReady does nothing for nil.
func reportReady(pipe *os.File) {
	_, _ = pipe.Write([]byte{'\n'}) // the command that waits may be gone
	_ = pipe.Close()
}
