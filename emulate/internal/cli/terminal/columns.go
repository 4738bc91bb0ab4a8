package terminal

import (
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// Columns prints rows so that their cells line up.
type Columns struct{ *tabwriter.Writer }

// NewColumns begins a table with its heads. Flush prints it.
func NewColumns(w io.Writer, heads ...string) Columns {
	c := Columns{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	c.Row(heads...)
	return c
}

var oneLine = strings.NewReplacer("\t", `\t`, "\n", `\n`)

// Row adds a row, and keeps each cell on one line.
func (c Columns) Row(cells ...string) {
	for i, cell := range cells {
		cells[i] = oneLine.Replace(cell)
	}
	Say(c, "%s", strings.Join(cells, "\t"))
}

// HumanTime writes a wall-clock duration as a person would.
func HumanTime(d time.Duration) string { return units.Human(protocol.Duration(d.Microseconds())) }
