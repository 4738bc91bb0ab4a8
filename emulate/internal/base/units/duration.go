package units

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/protocol"
)

// MaxDuration bounds every time and duration that we read. It leaves room for
// sums: virtual time ends after 292,000 years.
const MaxDuration = 1000 * 365 * protocol.Day

var (
	bareNumber   = lazy(`^` + number + `$`)
	durationTerm = lazy(`^(` + number + `)\pZ*([a-zµμ]+)\pZ*`)
	// clockTime is Slurm's [days-]hours:minutes:seconds, or Python's "2 days, 1:30:00".
	clockTime = lazy(`^(?:(\d+)(?:-| days?,? ))?(\d+):([0-5]?\d):([0-5]?\d(?:\.\d+)?)$`)
	// daysAndHours is its days-hours[:minutes].
	daysAndHours = lazy(`^(\d+)-(\d\d?)(?::([0-5]?\d))?$`)
	halfClock    = lazy(`^\d+:\d+$`)

	durationUnits = map[string]float64{
		"ps": 1e-12, "ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3,
		"s": 1, "sec": 1, "secs": 1, "second": 1, "seconds": 1,
		"m": 60, "min": 60, "mins": 60, "minute": 60, "minutes": 60,
		"h": 3600, "hr": 3600, "hrs": 3600, "hour": 3600, "hours": 3600,
		"d": 86400, "day": 86400, "days": 86400, "w": 7 * 86400, "week": 7 * 86400, "weeks": 7 * 86400,
	}
)

// ParseDuration reads seconds as a bare number, terms such as 1h30m, or a clock
// time such as 1:30:00 or 2-00:00:00.
func ParseDuration(text string) (protocol.Duration, error) {
	text = strings.TrimSpace(text)
	d, ok := parsePlain(text)
	if ok {
		return d, nil
	}
	seconds, ok := parseSeconds(strings.ToLower(text))
	switch {
	case !ok && halfClock().MatchString(text):
		return 0, fmt.Errorf("%q may be hours and minutes, or minutes and seconds; write %s:00 or 0:%s", text, text, text)
	case strings.HasPrefix(text, "-"):
		return 0, fmt.Errorf("a duration cannot be negative, as %q is", text)
	case !ok:
		return 0, fmt.Errorf("%.40q is not a duration; write it like 90s, 15m, 1h30m, 2d or 1:30:00", text)
	case seconds > MaxDuration.Seconds():
		return 0, fmt.Errorf("%.40q is longer than 1000 years", text)
	}
	return protocol.Seconds(seconds), nil
}

// parsePlain reads whole seconds and [days-]hh:mm:ss, of which logs have millions,
// without a pattern.
func parsePlain(text string) (protocol.Duration, bool) {
	const form = "00:00:00"
	if !strings.Contains(text, ":") {
		seconds, err := strconv.ParseUint(text, 10, 32)
		return protocol.Duration(seconds) * protocol.Second, err == nil
	}
	days, clock, hasDays := strings.Cut(text, "-")
	if !hasDays {
		days, clock = "0", text
	}
	if len(clock) != len(form) || clock[2] != ':' || clock[5] != ':' {
		return 0, false
	}
	var seconds uint64
	for _, part := range [...]struct {
		digits     string
		most, unit uint64
	}{{days, 99_999, 86400}, {clock[:2], 99, 3600}, {clock[3:5], 59, 60}, {clock[6:], 59, 1}} {
		n, err := strconv.ParseUint(part.digits, 10, 32)
		if err != nil || n > part.most {
			return 0, false
		}
		seconds += n * part.unit
	}
	return protocol.Duration(seconds) * protocol.Second, true
}

func parseSeconds(text string) (seconds float64, ok bool) {
	value := func(digits string) float64 {
		v, _ := strconv.ParseFloat(digits, 64) // 0 if empty, +Inf if too large
		return v
	}
	if !strings.Contains(text, ":") && bareNumber().MatchString(text) {
		return value(text), true
	}
	m := clockTime().FindStringSubmatch(text)
	if m != nil {
		return ((value(m[1])*24+value(m[2]))*60+value(m[3]))*60 + value(m[4]), true
	}
	m = daysAndHours().FindStringSubmatch(text)
	if m != nil && value(m[2]) < 24 {
		return ((value(m[1])*24+value(m[2]))*60 + value(m[3])) * 60, true
	}
	for rest := text; ; {
		m := durationTerm().FindStringSubmatch(rest)
		if m == nil || durationUnits[m[2]] == 0 {
			return 0, false
		}
		seconds += float64(value(m[1]) * durationUnits[m[2]])
		rest = rest[len(m[0]):]
		if rest == "" {
			return seconds, true
		}
	}
}

// Human rounds d to its two largest units, such as 3d 4h or 12m 5s.
func Human(d protocol.Duration) string {
	if d < protocol.Minute {
		return (d / protocol.Millisecond * protocol.Millisecond).String()
	}
	large, small, names := protocol.Minute, protocol.Second, "ms"
	if d >= protocol.Day {
		large, small, names = protocol.Day, protocol.Hour, "dh"
	} else if d >= protocol.Hour {
		large, small, names = protocol.Hour, protocol.Minute, "hm"
	}
	if d%large < small {
		return fmt.Sprintf("%d%c", d/large, names[0])
	}
	return fmt.Sprintf("%d%c %d%c", d/large, names[0], d%large/small, names[1])
}
