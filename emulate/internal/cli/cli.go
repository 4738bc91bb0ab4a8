// Package cli is the gridstage command. It parses flags and prints; the work is
// done elsewhere. Results go to standard output, and all else to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/logging"
	"github.com/gridstage/gridstage/emulate/internal/base/version"
	"github.com/gridstage/gridstage/emulate/internal/process/pool"
)

// An app is what all commands share.
type app struct {
	registry *actors.Registry
	log      *zap.Logger
	// accepted is set once the command line has been. An error before that is
	// one of usage.
	accepted bool
}

// exitStatus ends a command that has said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

var errInterrupted = errors.New("interrupted")

// Main runs the command line in os.Args, and returns the exit status.
func Main(registry *actors.Registry) int {
	runtime.MemProfileRate = 0 // nothing reads those samples
	pool.ServeIfChild(registry)
	ctx, stop := interruptible()
	defer stop()

	a := &app{registry: registry}
	cmd, err := a.root().ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if !a.accepted && strings.Contains(err.Error(), " arg(s), ") { // cobra counts them, and does not name them
		err = fmt.Errorf("wrong number of arguments; write it as: %s", cmd.UseLine())
	}
	fmt.Fprintln(os.Stderr, "gridstage:", printable(err.Error()))
	switch {
	case !a.accepted:
		fmt.Fprintf(os.Stderr, "See '%s --help'.\n", cmd.CommandPath())
		return 2
	case badinput.Is(err):
		return 2
	}
	return 1
}

// interruptible returns a context that ends at the first signal to stop. A
// second signal kills the process.
func interruptible() (context.Context, func()) {
	signalled, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	ctx, cancel := context.WithCancelCause(context.Background())
	context.AfterFunc(signalled, func() {
		stop()
		cancel(errInterrupted)
	})
	return ctx, stop
}

// Command returns the tree of commands, for those who only look at it.
func Command(registry *actors.Registry) *cobra.Command { return (&app{registry: registry}).root() }

func (a *app) root() *cobra.Command {
	level := zap.WarnLevel
	root := &cobra.Command{
		Use:   "gridstage",
		Short: "Emulate a computing grid with one process per actor",
		Example: `  gridstage run                                           emulate Grid'5000 with a mixed workload
  gridstage run --workload KTH-SP2.swf.gz --policy easy   run a log of your own
  gridstage init grid5000                                 write a scenario to start from`,
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(cmd.ValidateRequiredFlags(), plainGroupError(cmd.ValidateFlagGroups()))
			a.log, a.accepted = logging.New(level), err == nil
			return err
		},
	}
	root.PersistentFlags().TextVar(&level, "log-level", level, "the least `level` to log: debug, info, warn or error")
	a.addCommands(root)
	a.completeFlags(root)
	return root
}

// plainGroupError rewords cobra's error for flags that exclude each other.
func plainGroupError(err error) error {
	if err == nil {
		return nil
	}
	_, rest, _ := strings.Cut(err.Error(), "none of the others can be; [")
	flags, _, found := strings.Cut(rest, "]")
	if !found {
		return err
	}
	return fmt.Errorf("give only one of --%s", strings.ReplaceAll(flags, " ", " and --"))
}

// addCommands sorts the help by what a user wants to do.
func (a *app) addCommands(root *cobra.Command) {
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Emulate:", a.runCommand(), a.initCommand(), a.validateCommand(), a.sweepCommand(), a.reportCommand())
	group("Look into a run:", a.traceCommand(), a.replayCommand(), a.explainCommand(), a.compareCommand())
	group("Keep a grid up:", a.upCommand(), a.tokenCommand(), a.workerCommand(), a.pruneCommand(), a.downCommand())
	group("Use a grid that is up:", a.submitCommand(), a.statusCommand(), a.jobsCommand(), a.sitesCommand(), a.classesCommand(),
		a.logsCommand(), a.fetchCommand(), a.cancelCommand(), a.tailCommand())
	group("Spread actors over machines:", a.composeCommand(), a.busCommand(), a.hostCommand())
	root.AddCommand(a.schemaCommand(), a.watchdogCommand())
}
