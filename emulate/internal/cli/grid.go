package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/grid/client"
	"github.com/gridstage/gridstage/protocol"
)

// gridFlag adds --grid. Its value goes to client.Dial, which has the default.
func gridFlag(cmd *cobra.Command, grid *string) {
	cmd.Flags().StringVar(grid, "grid", "", "the grid: its folder, a token, or @FILE of one (default $"+client.Variable+")")
}

// A session is a command that is connected to a grid.
type session struct {
	*client.Client
	ctx      context.Context
	out, err io.Writer
}

// onGrid gives cmd the flag --grid, and runs it connected to that grid.
func onGrid(cmd *cobra.Command, run func(s session, args []string) error) *cobra.Command {
	var grid string
	gridFlag(cmd, &grid)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := client.Dial(cmd.Context(), grid)
		if err != nil {
			return err
		}
		defer c.Close()
		return run(session{c, cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr()}, args)
	}
	return cmd
}

// columns prints rows so that their cells line up.
type columns struct{ *tabwriter.Writer }

func newColumns(w io.Writer, heads ...string) columns {
	c := columns{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	c.row(heads...)
	return c
}

var oneLine = strings.NewReplacer("\t", `\t`, "\n", `\n`)

func (c columns) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = oneLine.Replace(cell)
	}
	say(c, "%s", strings.Join(cells, "\t"))
}

// wallTime is the value of a flag that takes a duration as scenarios write it.
type wallTime time.Duration

func (d *wallTime) Type() string { return "duration" }

func (d *wallTime) String() string {
	if *d == 0 {
		return "0"
	}
	return humanTime(time.Duration(*d))
}

func (d *wallTime) Set(text string) error {
	const longest = 200 * 365 * protocol.Day
	parsed, err := units.ParseDuration(text)
	*d = wallTime(time.Duration(min(parsed, longest)) * time.Microsecond)
	return err
}

func (d *wallTime) duration() protocol.Duration {
	return protocol.Duration(time.Duration(*d).Microseconds())
}

func humanTime(d time.Duration) string { return units.Human(protocol.Duration(d.Microseconds())) }

// byteSize is the value of a flag that takes a size such as 500MB.
type byteSize int64

func (b *byteSize) Type() string          { return "size" }
func (b *byteSize) String() string        { return fmt.Sprintf("%gMB", float64(*b)/1e6) }
func (b *byteSize) Set(text string) error { return (*units.Bytes)(b).UnmarshalText([]byte(text)) }
