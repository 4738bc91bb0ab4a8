package gridcmd

import (
	"crypto/rand"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/cli/connect"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

// Inject returns the inject command.
func Inject() *cobra.Command {
	return connect.OnGrid(&cobra.Command{
		Use:   "inject EVENT",
		Short: "Make something happen to a grid's emulated sites, now",
		Long: "Let an event into a grid that is up: a scenario's event without at, a repair, or a burst of emulated jobs, " +
			"whose ids are printed. It is in the trace, so it replays. A failure or an upgrade ends with its epoch. " +
			"A stand-in for Slurm also takes node_fail, preempt, timeout, out_of_memory, sbatch and accounting.",
		Example: `  gridstage inject '{fail: {site: edel, nodes: 0-15}, for: 1h}'
  gridstage inject '{repair: {site: edel}}'
  gridstage inject '{upgrade: {site: sol}}'
  gridstage inject '{cancel: local!17}'
  gridstage inject '{preempt: 42}'
  gridstage inject '{accounting: down, for: 10m}'
  gridstage inject '{jobs: [{to: sol, nodes: 8, runtime: 1h}]}'
  gridstage inject '{generate: {jobs: 500, mix: [{max_nodes: 16, runtime: 20m, spread: 4}]}}'`,
		Args: cobra.ExactArgs(1),
	}, func(conn connect.Connection, args []string) error {
		injected, err := api.Inject.Call(conn.Ctx, conn.Conn, &api.Injection{Nonce: rand.Text(), Event: args[0]})
		if err != nil {
			return err
		}
		for _, id := range injected.Jobs {
			terminal.Say(conn.Out, "%v", id)
		}
		terminal.Say(conn.Err, "%s", injected.Summary)
		for _, note := range injected.Notes {
			terminal.Say(conn.Err, "%s", note)
		}
		return nil
	})
}
