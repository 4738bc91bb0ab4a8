package runcmd

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
)

// WithReplayHint adds to an actor's failure the command that reproduces it.
func WithReplayHint(err error, o engine.Options) error {
	failure, ok := errors.AsType[*clock.Failure](err)
	switch {
	case !ok || failure.Actor.Outside():
		return err
	case !o.Trace:
		return fmt.Errorf("%w\nRun it with a trace to get the command that reproduces this", err)
	}
	return fmt.Errorf("%w\nTo reproduce it in one process:\n  %s replay %s --actor %s", err,
		terminal.ShellWord(os.Args[0]), terminal.ShellWord(filepath.Join(o.Out, results.TraceFile)), terminal.ShellWord(string(failure.Actor)))
}
