// Package calendar reads dates as Slurm's commands take them, in the local zone.
package calendar

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/protocol"
)

// A Tense says on which side of the present a date lies that leaves out its day or its year.
type Tense bool

// Past is for the window of a listing, and Future for the start of a job.
const (
	Past   Tense = true
	Future Tense = false
)

var (
	relative  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^now(?:([+-])(\d{1,9})([a-z]*))?$`) })
	isoDay    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d{4})-(\d\d)-(\d\d)`) })
	shortDay  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d\d)[/.]?(\d\d)(?:[/.]?(\d\d))?`) })
	timeOfDay = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d\d?):(\d\d)(?::(\d\d))? *(am|pm)?`) })

	unitSeconds = map[string]int{"": 1, "second": 1, "minute": 60, "hour": 3600, "day": 24 * 3600, "week": 7 * 24 * 3600}
	namedDays   = map[string]int{"today": 0, "tomorrow": 1}
	namedHours  = map[string]int{"midnight": 0, "elevenses": 11, "noon": 12, "fika": 15, "teatime": 16}
)

// farthest is in seconds from now. It keeps dates far from overflowing.
const farthest = 1 << 32

// Parse reads a date such as now+2hours, tomorrow, 16:30, 01/20-08:00 or 2030-01-20T12:34:56.
// One that is relative to now stays so.
func Parse(text string, now standin.Date, tense Tense) (standin.Moment, error) {
	rest := strings.ToLower(text)
	if strings.HasPrefix(rest, "now") {
		m := relative().FindStringSubmatch(rest)
		if m == nil || unitSeconds[strings.TrimSuffix(m[3], "s")] == 0 || m[3] == "s" {
			return standin.Moment{}, invalid(text, min(len("now+"), len(text)))
		}
		seconds := number(m[1]+m[2]) * unitSeconds[strings.TrimSuffix(m[3], "s")]
		return standin.Moment{In: protocol.Duration(max(-farthest, min(seconds, farthest))) * protocol.Second}, nil
	}
	r := reader{now: now.Time(), tense: tense}
	for rest != "" {
		n := r.readTime(rest)
		if n == 0 && timeOfDay().MatchString(rest) { // one that no clock shows
			return standin.Moment{}, invalid(text, len(text)-len(rest))
		}
		if n == 0 {
			n = r.readDay(rest)
		}
		if n == 0 {
			return standin.Moment{}, invalid(text, len(text)-len(strings.TrimLeft(rest, "0123456789")))
		}
		rest = strings.TrimLeft(rest[n:], " -")
		if len(rest) > 1 && rest[0] == 't' && rest[1] >= '0' && rest[1] <= '9' {
			rest = rest[1:]
		}
	}
	if text == "" {
		return standin.Moment{}, invalid(text, 0)
	}
	// A date of zero is none, so the first moment of 1970 becomes the second.
	return standin.Moment{At: max(standin.Date(r.date().UnixMicro()), 1)}, nil
}

func invalid(text string, position int) error {
	return fmt.Errorf("Invalid time specification (pos=%d): %s", position, text) //nolint:staticcheck // Slurm's line, which tools match
}

// number returns that of digits, or zero for none.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// A reader collects the day and the time of day, which may come in either order.
type reader struct {
	now   time.Time
	tense Tense
	// day is zero until it has been read. second counts from midnight.
	day    time.Time
	second int
}

// readTime returns the length of the time of day that text begins with, or zero.
func (r *reader) readTime(text string) int {
	for name, hour := range namedHours {
		if strings.HasPrefix(text, name) {
			r.second = hour * 3600
			return len(name)
		}
	}
	m := timeOfDay().FindStringSubmatch(text)
	if m == nil {
		return 0
	}
	hour, minute, second := number(m[1]), number(m[2]), number(m[3])
	if hour > 23 || minute > 59 || second > 59 || m[4] != "" && hour > 12 {
		return 0
	}
	switch m[4] {
	case "am":
		hour %= 12
	case "pm":
		hour = hour%12 + 12
	}
	r.second = hour*3600 + minute*60 + second
	return len(m[0])
}

// readDay returns the length of the day that text begins with, or zero.
func (r *reader) readDay(text string) int {
	for name, ahead := range namedDays {
		if strings.HasPrefix(text, name) {
			r.day = r.now.AddDate(0, 0, ahead)
			return len(name)
		}
	}
	var year, month, day, length int
	iso, short := isoDay().FindStringSubmatch(text), shortDay().FindStringSubmatch(text)
	switch {
	case iso != nil:
		year, month, day, length = number(iso[1]), number(iso[2]), number(iso[3]), len(iso[0])
	case short != nil && short[3] != "":
		year, month, day, length = 2000+number(short[3]), number(short[1]), number(short[2]), len(short[0])
	case short != nil:
		month, day, length = number(short[1]), number(short[2]), len(short[0])
		year = r.yearOf(time.Month(month), day)
	}
	if month < 1 || month > 12 || day < 1 || day > 31 {
		return 0
	}
	r.day = time.Date(year, time.Month(month), day, 12, 0, 0, 0, r.now.Location())
	return length
}

func (r *reader) yearOf(month time.Month, day int) int {
	switch {
	case r.tense == Past && month > r.now.Month():
		return r.now.Year() - 1
	case r.tense == Future && cmp.Or(cmp.Compare(month, r.now.Month()), cmp.Compare(day, r.now.Day())) < 0:
		return r.now.Year() + 1
	}
	return r.now.Year()
}

// date joins the two. A time alone is today's, or tomorrow's if it is to come and has passed.
func (r *reader) date() time.Time {
	at := func(day time.Time) time.Time {
		return time.Date(day.Year(), day.Month(), day.Day(), 0, 0, r.second, 0, r.now.Location())
	}
	switch {
	case !r.day.IsZero():
		return at(r.day)
	case r.tense == Future && at(r.now).Before(r.now):
		return at(r.now.AddDate(0, 0, 1))
	}
	return at(r.now)
}
