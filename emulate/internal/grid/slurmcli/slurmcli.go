// Package slurmcli is the stand-in for Slurm's commands: thin clients of a standing
// grid, which schedule nothing themselves. This package lists them, puts them in a
// grid's folder, and starts the one that was called.
package slurmcli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/shell"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/change"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/view"
)

// commands has all that goes in a grid's bin folder.
var commands = map[string]command.Func{
	// These change jobs.
	"sbatch":   change.Sbatch,
	"scancel":  change.Scancel,
	"scontrol": change.Scontrol,
	"srun":     change.Srun,

	// These only read.
	"sacct":    view.Sacct,
	"sacctmgr": view.Sacctmgr,
	"sinfo":    view.Sinfo,
	"squeue":   view.Squeue,
	"sshare":   view.Sshare,
}

const (
	// marker is the first argument of a process that is one of the commands. The
	// second is the path of the command's file, which leads to the grid.
	marker = "slurm-command"
	// longestInterpreterLine is what every kernel reads of a #! line.
	longestInterpreterLine = 127
)

// Install writes the commands into dir/bin. They start this program, and need
// nothing from the environment.
func Install(dir string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	bin := filepath.Join(dir, "bin")
	if err := os.MkdirAll(bin, 0o700); err != nil {
		return err
	}
	for name := range commands {
		if err := os.WriteFile(filepath.Join(bin, name), []byte(launcher(program)), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// launcher returns the text of a command's file. It does without a shell if it can,
// since a shell changes the environment that sbatch hands on to a job.
func launcher(program string) string {
	direct := fmt.Sprintf("#!%s %s\n", program, marker)
	if len(direct) <= longestInterpreterLine && !strings.ContainsAny(program, " \t\n") {
		return direct
	}
	return fmt.Sprintf("#!/bin/sh\nexec %s %s \"$0\" \"$@\"\n", shell.Quote(program), marker)
}

// RunIfCalled does not return if this process was started through a file that
// Install wrote: it runs that command, and exits.
func RunIfCalled() {
	if len(os.Args) < 3 || os.Args[1] != marker {
		return
	}
	os.Exit(run(os.Args[2], os.Args[3:]))
}

func run(file string, args []string) int {
	c := &command.Call{
		Name: filepath.Base(file), Args: args, Environ: os.Environ(),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}
	err := dispatch(file, c)
	if status, ok := errors.AsType[command.Exit](err); ok {
		return int(status)
	}
	if err != nil {
		c.Errorf("%v", err)
		return 1
	}
	return 0
}

func dispatch(file string, c *command.Call) error {
	file, err := filepath.EvalSymlinks(file) // users link to the commands from their own PATH
	if err != nil {
		return err
	}
	c.Dir, err = filepath.Abs(filepath.Join(file, "..", ".."))
	if err != nil {
		return err
	}
	do, ok := commands[filepath.Base(file)]
	if !ok {
		return errors.New("gridstage has no such command")
	}
	return do(context.Background(), c)
}
