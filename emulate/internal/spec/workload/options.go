package workload

import (
	"errors"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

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
	if *target = T(strings.ToLower(string(text))); !slices.Contains([]T{a, b}, *target) {
		return errors.New(badinput.Unknown(what, string(text), []string{string(a), string(b)}))
	}
	return nil
}
