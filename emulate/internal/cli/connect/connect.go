// Package connect connects a command to a standing grid.
package connect

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/grid/client"
)

// Flag adds --grid. Its value goes to client.Dial, which has the default.
func Flag(cmd *cobra.Command, grid *string) {
	cmd.Flags().StringVar(grid, "grid", "", "the grid: its folder, a token, or @FILE of one (default $"+client.Variable+")")
}

// Named reports whether the flag or the environment names a grid.
func Named(cmd *cobra.Command) bool {
	return cmd.Flags().Changed("grid") || os.Getenv(client.Variable) != ""
}

// A Connection is a client of a grid, with the context and the streams of its command.
type Connection struct {
	*client.Client
	Ctx      context.Context
	Out, Err io.Writer
}

// OnGrid gives cmd the flag --grid, and runs it connected to that grid.
func OnGrid(cmd *cobra.Command, run func(conn Connection, args []string) error) *cobra.Command {
	var grid string
	Flag(cmd, &grid)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := client.Dial(cmd.Context(), grid)
		if err != nil {
			return err
		}
		defer c.Close()
		return run(Connection{c, cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr()}, args)
	}
	return cmd
}
