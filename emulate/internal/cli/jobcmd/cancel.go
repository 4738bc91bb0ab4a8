package jobcmd

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/connect"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// Cancel returns the cancel command.
func Cancel() *cobra.Command {
	return connect.OnGrid(&cobra.Command{
		Use:   "cancel JOB|BATCH...",
		Short: "End jobs, and wait until they have",
		Args:  cobra.MinimumNArgs(1),
	}, func(conn connect.Connection, names []string) error {
		ids, err := conn.Find(conn.Ctx, names...)
		if err == nil {
			err = conn.Cancel(conn.Ctx, ids)
		}
		if err != nil {
			return err
		}
		jobs, err := waitAloud(conn, ids, func() {
			terminal.Say(conn.Err, "the grid has the cancellation, and waits for the workers to report that the processes have ended; Ctrl-C does not undo it")
		})
		if err == nil && !slices.ContainsFunc(jobs, func(j api.Job) bool { return j.State == protocol.Killed }) {
			terminal.Say(conn.Err, "nothing was cancelled: %s had ended already", units.Count(len(jobs), "job"))
		}
		return err
	})
}
