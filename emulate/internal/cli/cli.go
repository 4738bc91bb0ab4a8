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
	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/cli/comparecmd"
	"github.com/gridstage/gridstage/emulate/internal/cli/gridcmd"
	"github.com/gridstage/gridstage/emulate/internal/cli/hostcmd"
	"github.com/gridstage/gridstage/emulate/internal/cli/importcmd"
	"github.com/gridstage/gridstage/emulate/internal/cli/jobcmd"
	"github.com/gridstage/gridstage/emulate/internal/cli/pilotcmd"
	"github.com/gridstage/gridstage/emulate/internal/cli/replaycmd"
	"github.com/gridstage/gridstage/emulate/internal/cli/reportcmd"
	"github.com/gridstage/gridstage/emulate/internal/cli/runcmd"
	"github.com/gridstage/gridstage/emulate/internal/cli/sweepcmd"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/cli/tracecmd"
	"github.com/gridstage/gridstage/emulate/internal/cli/workercmd"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli"
	"github.com/gridstage/gridstage/emulate/internal/process/pool"
)

// Main runs the command line in os.Args, and returns the exit status.
func Main(registry *actors.Registry) int {
	runtime.MemProfileRate = 0 // nothing reads those samples
	pool.ServeIfChild(registry)
	slurmcli.RunIfCalled()
	ctx, stop := interruptible()
	defer stop()

	a := &app.App{Registry: registry}
	cmd, err := newRoot(a).ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[app.ExitStatus](err); ok {
		return int(status)
	}
	if !a.Accepted && strings.Contains(err.Error(), " arg(s), ") { // cobra counts them, and does not name them
		err = fmt.Errorf("wrong number of arguments; write it as: %s", cmd.UseLine())
	}
	fmt.Fprintln(os.Stderr, "gridstage:", terminal.Printable(err.Error()))
	switch {
	case !a.Accepted:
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
		cancel(app.ErrInterrupted)
	})
	return ctx, stop
}

// Command returns the tree of commands, for those who only look at it.
func Command(registry *actors.Registry) *cobra.Command { return newRoot(&app.App{Registry: registry}) }

func newRoot(a *app.App) *cobra.Command {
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
			a.Log, a.Accepted = logging.New(level), err == nil
			if a.Accepted && !cmd.DisableFlagParsing {
				sayReplacedFlags(cmd, os.Args[1:])
			}
			return err
		},
	}
	root.PersistentFlags().TextVar(&level, "log-level", level, "the least `level` to log: debug, info, warn or error")
	addCommands(a, root)
	completeFlags(a, root)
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
func addCommands(a *app.App, root *cobra.Command) {
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Emulate:", runcmd.Run(a), runcmd.Init(), importcmd.Import(), runcmd.Validate(a), sweepcmd.Sweep(a), reportcmd.Report(a))
	group("Look into a run:", tracecmd.Trace(a), replaycmd.Replay(a), tracecmd.Explain(), comparecmd.Compare())
	group("Keep a grid up:", gridcmd.Up(a), gridcmd.Slurm(a), gridcmd.Token(), workercmd.Worker(a), pilotcmd.Pilots(), gridcmd.Drain(), gridcmd.Undrain(), gridcmd.Prune(), gridcmd.Down())
	group("Use a grid that is up:", jobcmd.Submit(a), gridcmd.Status(), jobcmd.Jobs(), gridcmd.Sites(), jobcmd.Classes(),
		jobcmd.Logs(), jobcmd.Fetch(), jobcmd.Cancel(), jobcmd.Requeue(), gridcmd.Tail(), gridcmd.Inject(), gridcmd.Listener())
	group("Spread actors over machines:", hostcmd.Compose(a), gridcmd.Bus(a), hostcmd.Host(a))
	root.AddCommand(runcmd.Schema(a), workercmd.Watchdog())
}
