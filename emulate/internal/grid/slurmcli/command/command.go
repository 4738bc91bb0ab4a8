// Package command holds what all of the stand-in's commands are given, and the
// ways in which they speak and end. It knows none of them.
package command

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/client"
)

// Version is the release of Slurm whose behaviour the commands follow, as Debian's
// commands print it.
const Version = "slurm-wlm 22.05.8"

// A Func is a command. An error other than an Exit is printed as one of the
// command's error lines, and ends it with status 1.
type Func func(ctx context.Context, c *Call) error

// A Call is one run of a command.
type Call struct {
	// Name is the command's, such as sbatch.
	Name string
	// Dir is the grid's folder.
	Dir  string
	Args []string
	// Environ has the form of os.Environ.
	Environ        []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Exit ends a command that has said all there is to say.
type Exit int

// Failed is the usual Exit after an error.
const Failed = Exit(1)

func (e Exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// NoController is what Slurm's commands say when they cannot reach it. Tools match it.
const NoController = "Unable to contact slurm controller (connect failure)"

// Dial connects to the grid.
func (c *Call) Dial(ctx context.Context) (*client.Client, error) {
	grid, err := client.Dial(ctx, c.Dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", NoController, err)
	}
	return grid, nil
}

// lookupEnv returns the value of a variable, and whether it is set.
func (c *Call) lookupEnv(name string) (value string, set bool) {
	for _, entry := range slices.Backward(c.Environ) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// Getenv returns the value of a variable, or "".
func (c *Call) Getenv(name string) string {
	value, _ := c.lookupEnv(name)
	return value
}

// Printf prints on standard output. Like Slurm's commands, it goes on if that fails.
func (c *Call) Printf(format string, args ...any) { _, _ = fmt.Fprintf(c.Stdout, format, args...) }

// Linef prints a line on standard error.
func (c *Call) Linef(format string, args ...any) { _, _ = fmt.Fprintf(c.Stderr, format+"\n", args...) }

// Infof prints a line on standard error, after the command's name.
func (c *Call) Infof(format string, args ...any) {
	c.Linef("%s: %s", c.Name, fmt.Sprintf(format, args...))
}

// Errorf prints an error line, such as "sbatch: error: ...".
func (c *Call) Errorf(format string, args ...any) { c.Infof("error: "+format, args...) }

// Failf prints an error line, and returns Failed.
func (c *Call) Failf(format string, args ...any) error {
	c.Errorf(format, args...)
	return Failed
}

// Fatalf prints the graver kind of line with which Slurm ends at some mistakes, and returns Failed.
func (c *Call) Fatalf(format string, args ...any) error {
	c.Infof("fatal: "+format, args...)
	return Failed
}

// BadUsage prints an error of package getopt, and returns the status to end with.
func (c *Call) BadUsage(err error, status int) error {
	c.Infof("%v", err)
	c.Linef(`Try "%s --help" for more information`, c.Name)
	return Exit(status)
}

// Ignore says that something, such as "--mail-type", is accepted and has no effect.
// It is only for what cannot change the outcome.
func (c *Call) Ignore(what string) { c.Infof("note: gridstage ignores %s", what) }

// Unsupported returns the error for something, such as "--licenses", that is not
// modelled and could change the outcome.
func Unsupported(what string) error { return fmt.Errorf("gridstage does not model %s", what) }
