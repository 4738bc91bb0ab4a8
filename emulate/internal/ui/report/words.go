package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// amount writes a number with thousands apart, or a small one to three digits.
func amount(v float64) string {
	if math.Abs(v) < 100 {
		return strconv.FormatFloat(v, 'g', 3, 64)
	}
	return units.Thousands(strconv.FormatFloat(v, 'f', 0, 64))
}

func duration(seconds float64) string {
	if seconds < 0 {
		return "-" + duration(-seconds)
	}
	if seconds >= 10 {
		seconds = math.Round(10*seconds) / 10
	}
	return units.Human(protocol.Seconds(seconds))
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// A unit is what an axis counts in.
type unit struct {
	name string
	size float64
}

// timeUnit returns the unit in which times up to longest read well.
func timeUnit(longest float64) unit {
	for _, u := range []unit{{"days", 86400}, {"hours", 3600}, {"minutes", 60}} {
		if longest >= 4*u.size {
			return u
		}
	}
	return unit{"seconds", 1}
}

func (u unit) label(quantity string) string {
	if u.name == "" {
		return quantity
	}
	return quantity + " (" + u.name + ")"
}

func (u unit) of(values []float64) []float64 {
	scaled := make([]float64, len(values))
	for i, v := range values {
		scaled[i] = v / u.size
	}
	return scaled
}

// fileName keeps a name from a file from leading out of a folder.
func fileName(name string) string { return strings.NewReplacer("/", "_", `\`, "_").Replace(name) }
