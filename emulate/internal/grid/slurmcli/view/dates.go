package view

import (
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmsite"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// A dateStyle prints dates in the local zone, as SLURM_TIME_FORMAT says.
type dateStyle struct {
	// format is "relative", one of strftime, or empty for the standard.
	format string
	now    standin.Date
}

func newDateStyle(c *command.Call) dateStyle {
	format := c.Getenv("SLURM_TIME_FORMAT")
	switch {
	case format == "relative" || strings.Contains(format, "%"):
		return dateStyle{format: format}
	case format != "" && format != "standard":
		c.Errorf("invalid SLURM_TIME_FORMAT = '%s'", format)
	}
	return dateStyle{}
}

// print returns a date, or the word for none.
func (s dateStyle) print(date standin.Date, none string) string {
	switch {
	case date == 0:
		return none
	case s.format == "":
		return slurmsite.FormatDate(date)
	case s.format == "relative":
		return date.Time().Format(relativeLayout(date.Time(), s.now.Time()))
	}
	return strftime.Format(s.format, date.Time())
}

// heading returns the present, as it stands above a long listing.
func (s dateStyle) heading() string { return s.now.Time().Format("Mon Jan 02 15:04:05 2006") }

// relativeLayout leaves out of a date what the present makes clear.
func relativeLayout(date, now time.Time) string {
	days := date.YearDay() - now.YearDay()
	switch {
	case date.Year() != now.Year():
		return "2 Jan 2006"
	case days == -1:
		return "Ystday 15:04"
	case days == 0:
		return "15:04:05"
	case days == 1:
		return "Tomorr 15:04"
	case days > 1 && days < 7:
		return "Mon 15:04"
	}
	return "2 Jan 15:04"
}
