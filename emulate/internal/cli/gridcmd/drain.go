package gridcmd

import (
	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/cli/connect"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

// Drain returns the drain command.
func Drain() *cobra.Command {
	return drainCommand(&cobra.Command{
		Use:   "drain SITE|WORKER",
		Short: "Give a real site or a worker no new jobs",
		Long: "Give a real site or a worker no new jobs, until it is undrained. Those that run there go on. " +
			"A worker is named by its id, or by its host, which also holds for the workers that start there later.",
	}, false)
}

// Undrain returns the undrain command.
func Undrain() *cobra.Command {
	return drainCommand(&cobra.Command{Use: "undrain SITE|WORKER", Short: "Use a site or a worker again that is drained or set aside"}, true)
}

func drainCommand(cmd *cobra.Command, undo bool) *cobra.Command {
	cmd.Args = cobra.ExactArgs(1)
	return connect.OnGrid(cmd, func(conn connect.Connection, args []string) error {
		if _, err := api.SetDrain.Call(conn.Ctx, conn.Conn, &api.Drain{Target: args[0], Undo: undo}); err != nil {
			return err
		}
		terminal.Say(conn.Out, "%sed %s", cmd.Name(), args[0])
		return nil
	})
}

// printOutOfService adds to a status what is drained or set aside.
func printOutOfService(conn connect.Connection, status *api.Status) {
	for _, d := range status.Drained {
		terminal.Say(conn.Out, "  DRAINED  %s, by %s", d.Target, d.By)
	}
	for _, w := range status.Workers {
		if w.SetAside {
			terminal.Say(conn.Out, "  BROKEN   worker %s of site %s takes no jobs: %s; gridstage requeue BATCH runs again any that have ended so", w.Host, w.Site, w.Unavailable)
		}
	}
}
