package workload

import (
	"fmt"
	"strings"
	"time"

	"github.com/gridstage/gridstage/protocol"
)

// latestUnixTime is in the year 2900, the last that we read.
const latestUnixTime = 29_380_000_000

var (
	numericDate = lazy(`^(\d\d?)([-./])(\d\d?)[-./](\d{4}|\d\d)\b`)
	// timeOfDay is the end of a date: hours and minutes, seconds, half of the day, zone.
	timeOfDay = lazy(`(?:T|,?[\pZ\t]+)(\d\d?:\d\d)(:\d\d(?:[.,]\d+)?)?\pZ*([AP]M)?\pZ*(?:Z|UTC|GMT|([-+]\d\d):?(\d\d)?)?$`)

	dayLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006",
	}
)

// date reads a day with an optional time, as microseconds since 1970. One with
// no zone is taken as UTC. It returns false if text is not meant as a date.
func (l *locale) date(text string) (_ protocol.Time, isDate bool, err error) {
	// This is what sacct prints. Package time reads it several times faster with a zone.
	t, err := time.Parse(time.RFC3339, text+"Z")
	if err != nil {
		day, clock, clockLayout := splitDate(strings.ToUpper(text))
		layouts := dayLayouts
		m := numericDate().FindStringSubmatch(day)
		if m != nil {
			layout, err := l.dayLayout(m)
			if err != nil {
				return 0, true, err
			}
			layouts = []string{layout}
		}
		for i := 0; i < len(layouts) && err != nil; i++ {
			t, err = time.Parse(layouts[i]+clockLayout, day+clock)
		}
	}
	if err != nil {
		return 0, false, nil
	}
	if t.Year() < 1970 || t.Year() > 2900 {
		return 0, true, fmt.Errorf("%q is not between the years 1970 and 2900", text)
	}
	return protocol.Time(t.UnixMicro()), true, nil
}

// splitDate returns the day, and the time of day with its layout for time.Parse.
func splitDate(text string) (day, clock, layout string) {
	m := timeOfDay().FindStringSubmatch(text)
	if m == nil {
		return text, "", ""
	}
	clock, layout = " "+m[1]+m[2]+m[3], " 15:04"
	if m[3] != "" {
		layout = " 3:04"
	}
	if m[2] != "" {
		layout += ":05"
	}
	if m[3] != "" {
		layout += "PM"
	}
	if m[4] != "" {
		clock, layout = clock+m[4]+(m[5] + "00")[:2], layout+"-0700"
	}
	return strings.TrimSuffix(text, m[0]), clock, layout
}

// dayLayout returns the layout of a match of numericDate.
func (l *locale) dayLayout(m []string) (string, error) {
	first, mark, second, year := atoi(m[1]), m[2], atoi(m[3]), "2006"[4-len(m[4]):]
	order := l.dates
	switch {
	case order != "":
	case first > 12 || first == second || mark == ".":
		order = DayFirst
	case second > 12:
		order = MonthFirst
	default:
		l.look()
		if l.daysFirst == l.monthsFirst {
			return "", fmt.Errorf("%q may begin with the day or the month, and the file does not settle which; "+
				"give the workload dates: day-first or month-first (--set workloads.0.dates=day-first)", m[0])
		}
		order = MonthFirst
		if l.daysFirst {
			order = DayFirst
		}
	}
	if order == DayFirst {
		return "2" + mark + "1" + mark + year, nil
	}
	return "1" + mark + "2" + mark + year, nil
}
