package option

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/pflag"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/protocol"
)

// WallTime is the value of a flag that takes a duration as scenarios write it.
type WallTime time.Duration

// Type implements pflag.Value.
func (d *WallTime) Type() string { return "duration" }

// String implements pflag.Value.
func (d *WallTime) String() string {
	if *d == 0 {
		return "0"
	}
	return terminal.HumanTime(time.Duration(*d))
}

// Set implements pflag.Value.
func (d *WallTime) Set(text string) error {
	const longest = 200 * 365 * protocol.Day
	parsed, err := units.ParseDuration(text)
	*d = WallTime(time.Duration(min(parsed, longest)) * time.Microsecond)
	return err
}

// Duration returns the value as messages have it.
func (d *WallTime) Duration() protocol.Duration {
	return protocol.Duration(time.Duration(*d).Microseconds())
}

// ByteSize is the value of a flag that takes a size such as 500MB.
type ByteSize int64

// Type implements pflag.Value.
func (b *ByteSize) Type() string { return "size" }

// String implements pflag.Value.
func (b *ByteSize) String() string { return fmt.Sprintf("%gMB", float64(*b)/1e6) }

// Set implements pflag.Value.
func (b *ByteSize) Set(text string) error { return (*units.Bytes)(b).UnmarshalText([]byte(text)) }

// Time is an instant of virtual time.
type Time protocol.Time

// Type implements pflag.Value.
func (t *Time) Type() string { return "time" }

// String hides the defaults, which are the beginning and the end.
func (t *Time) String() string {
	if *t == 0 || *t == Time(protocol.Never) {
		return ""
	}
	return protocol.Time(*t).String()
}

// Set implements pflag.Value.
func (t *Time) Set(text string) error {
	d, err := units.ParseDuration(text)
	*t = Time(d)
	return err
}

// Values returns each value that a flag was given, in a form that sets it again.
func Values(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

// CheckHostPort returns bad input unless a flag's value is empty or a HOST:PORT.
func CheckHostPort(flag, address string) error {
	host, port, err := net.SplitHostPort(address)
	if err == nil && port != "" { // without one, the protocol has a default
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if address != "" && (err != nil || strings.ContainsFunc(host, unicode.IsSpace)) {
		return badinput.Errorf(flag, 0, "give HOST:PORT, not %q", address)
	}
	return nil
}

// JobName returns an id without the apostrophe by which jobs.csv hides it from a spreadsheet.
func JobName(text string) string {
	if len(text) > 1 && text[0] == '\'' && strings.ContainsAny(text[1:2], "=+-@") {
		return text[1:]
	}
	return text
}
