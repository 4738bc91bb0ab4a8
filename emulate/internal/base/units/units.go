// Package units reads quantities as people write them: 90m, 10Gf, 12.5GB, 1Gbps.
package units

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

type (
	// Flop is an amount of work.
	Flop float64
	// Speed is in flop/s.
	Speed float64
	// Bytes is a size.
	Bytes int64
	// Bandwidth is in bytes/s.
	Bandwidth float64
	// Pace is virtual seconds per wall second. "max" is +Inf.
	Pace float64
)

const number = `(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`

// quantity takes a prefix in either case, but for the e that begins an exponent.
var quantity = lazy(`^(` + number + `)\pZ*(?:((?i)kilo|mega|giga|tera|peta|exa|zett?a|yotta)|([kKmMgGtTpPEZY])([iI]?))?(.*)$`)

// lazy compiles a pattern when it is first used: most processes read no file.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// parse reads a number, an optional prefix, and one of the units, whose value
// it is multiplied by.
func parse(text []byte, what, example string, units map[string]float64) (float64, error) {
	m := quantity().FindStringSubmatch(strings.TrimSpace(string(text)))
	unit := 0.0
	if m != nil {
		// Letter case tells bits from bytes, and says nothing about flop.
		unit = units[m[5]]
		if unit == 0 && units["f"] != 0 {
			unit = units[strings.ToLower(m[5])]
		}
	}
	if unit == 0 {
		return 0, fmt.Errorf("%.40q is not %s; write it like %s", text, what, example)
	}
	value, _ := strconv.ParseFloat(m[1], 64) // out of range gives +Inf
	prefix := m[2] + m[3]
	if prefix != "" {
		power := strings.Index("KMGTPEZY", strings.ToUpper(prefix[:1])) + 1
		if m[4] != "" {
			value = math.Ldexp(value, 10*power)
		} else {
			value = shift(value, 3*power)
		}
	}
	if math.IsInf(value, 0) {
		return 0, fmt.Errorf("%.40q is too large", text)
	}
	return value * unit, nil
}

// shift multiplies by a power of ten in decimal, so that 4.7153G is exactly
// what 4.7153e9 is.
func shift(value float64, power int) float64 {
	mantissa, exponent, finite := strings.Cut(strconv.FormatFloat(value, 'e', -1, 64), "e")
	if !finite {
		return value
	}
	e, _ := strconv.Atoi(exponent)
	value, _ = strconv.ParseFloat(mantissa+"e"+strconv.Itoa(e+power), 64)
	return value
}

var (
	flopUnits      = map[string]float64{"": 1, "f": 1, "flop": 1, "flops": 1}
	speedUnits     = map[string]float64{"": 1, "f": 1, "flops": 1, "flop/s": 1}
	byteUnits      = map[string]float64{"": 1, "B": 1}
	bandwidthUnits = map[string]float64{"": 1, "Bps": 1, "B/s": 1, "bps": 0.125, "b/s": 0.125, "bit/s": 0.125}
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (f *Flop) UnmarshalText(text []byte) error {
	value, err := parse(text, "an amount of work", "500G or 500Gflop", flopUnits)
	*f = Flop(value)
	return err
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Speed) UnmarshalText(text []byte) error {
	value, err := parse(text, "a speed", "10Gf", speedUnits)
	*s = Speed(value)
	if err == nil && value < 1 {
		err = fmt.Errorf("a speed must be 1f or more, not %s", text)
	}
	return err
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Bytes) UnmarshalText(text []byte) error {
	value, err := parse(text, "a size", "450MB or 2GiB", byteUnits)
	if value > 1e18 {
		return fmt.Errorf("%q is larger than 1EB", text)
	}
	*b = Bytes(math.Round(value))
	return err
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Bandwidth) UnmarshalText(text []byte) error {
	value, err := parse(text, "a bandwidth", "10Gbps or 125MBps", bandwidthUnits)
	*b = Bandwidth(value)
	if err == nil && value < 1 {
		err = fmt.Errorf("a bandwidth must be 1Bps or more, not %s", text)
	}
	return err
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Pace) UnmarshalText(text []byte) error {
	word := strings.ToLower(strings.TrimSpace(string(text)))
	if word == "max" {
		*p = Pace(math.Inf(1))
		return nil
	}
	value, err := strconv.ParseFloat(strings.TrimSuffix(word, "x"), 64)
	if err != nil || !(value > 0) {
		return fmt.Errorf("%q is not a clock speed; give virtual seconds per wall second, such as 1000, or max", text)
	}
	*p = Pace(value)
	return nil
}
