package workload

import (
	"errors"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

// Options say how to read a log. The zero value suits most.
type Options struct {
	// Limit, if positive, takes only that many jobs from the top of the file.
	Limit int
	// Unit is what the width of a job counts, in a table that has both.
	Unit Unit
	// Partitions keeps the jobs of each partition apart.
	Partitions bool
	// Decimal and Dates settle what a table leaves ambiguous.
	Decimal Decimal
	Dates   DateOrder
	// Speed in flop/s and Bandwidth in bytes/s are those of the node on which a
	// Batsim profile is timed, if it is neither a delay nor pure computing.
	Speed, Bandwidth float64
	// Shared is set for a platform whose nodes have cores. A job then takes the
	// cores that it asked for, and not whole nodes.
	Shared bool
	// Slurm keeps all that stood in the queue of a real Slurm, and how it ended: the
	// jobs that ran for 0 s, were withdrawn, or were still running.
	Slurm bool
	// Transfers makes each task of a workflow stage its files in and out.
	Transfers bool
	// Fetch makes each task of a workflow ask a grid scheduler for its input files.
	Fetch bool
}

type (
	// Unit is what becomes one emulated node.
	Unit string
	// Decimal is the mark before a number's fraction.
	Decimal string
	// DateOrder says what comes first in a date such as 01/02/2024.
	DateOrder string
)

// The values of the options. The empty one leaves it to the file.
const (
	UnitNode Unit = "node"
	UnitCPU  Unit = "cpu"

	DecimalPoint Decimal = "point"
	DecimalComma Decimal = "comma"

	DayFirst   DateOrder = "day-first"
	MonthFirst DateOrder = "month-first"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (u *Unit) UnmarshalText(text []byte) error { return choose(u, "unit", text, UnitNode, UnitCPU) }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Decimal) UnmarshalText(text []byte) error {
	return choose(d, "decimal mark", text, DecimalPoint, DecimalComma)
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (o *DateOrder) UnmarshalText(text []byte) error {
	return choose(o, "order of dates", text, DayFirst, MonthFirst)
}

func choose[T ~string](target *T, what string, text []byte, a, b T) error {
	*target = T(strings.ToLower(string(text)))
	if !slices.Contains([]T{a, b}, *target) {
		return errors.New(badinput.Unknown(what, string(text), []string{string(a), string(b)}))
	}
	return nil
}
