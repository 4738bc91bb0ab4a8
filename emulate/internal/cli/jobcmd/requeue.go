package jobcmd

import (
	"crypto/rand"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/connect"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

// Requeue returns the requeue command.
func Requeue() *cobra.Command {
	return connect.OnGrid(&cobra.Command{
		Use:   "requeue JOB|BATCH...",
		Short: "Run jobs again that are running or did not succeed",
		Long: "Run jobs again, and print their ids. A command that is running is stopped and queued again, and uses up no retry. " +
			"For a job that has ended without success, a new one takes its place in its batch. Others are left as they are.",
		Args: cobra.MinimumNArgs(1),
	}, func(conn connect.Connection, names []string) error {
		ids, err := conn.Find(conn.Ctx, names...)
		if err != nil {
			return err
		}
		done, err := api.Requeue.Call(conn.Ctx, conn.Conn, &api.Requeuing{Nonce: rand.Text(), Jobs: ids})
		if err != nil {
			return err
		}
		for _, id := range append(done.Stopped, done.New...) {
			terminal.Say(conn.Out, "%v", id)
		}
		terminal.Say(conn.Err, "%s stopped and queued again, %d submitted anew, %d left as they were",
			units.Count(len(done.Stopped), "job"), len(done.New), len(ids)-len(done.Stopped)-len(done.Old))
		return nil
	})
}
