package slurmconf

import (
	"math"
	"strconv"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// unset lists the ways in which Slurm writes that a setting has no value.
var unset = []string{"", "(null)", "N/A", "NONE", "UNLIMITED", "INFINITE", "-1"}

// mebibytes is a size in Slurm's unit.
type mebibytes int64

func (m mebibytes) String() string { return strconv.FormatInt(int64(m), 10) + "MiB" }

// count reads a whole number, which is 0 if it is not set.
func (f *findings) count(s setting) int {
	if s.is(unset...) {
		return 0
	}
	digits, factor := units.CutBinaryFactor(s.text, "KM")
	n, err := strconv.ParseUint(digits, 10, 32)
	if err != nil {
		f.fail(s, "%s must be a whole number of 0 or more, not %.40q", s.key, s.text)
		return 0
	}
	return int(n) * factor
}

// number reads a number that may have a fraction or a sign.
func (f *findings) number(s setting) float64 {
	n, err := strconv.ParseFloat(s.text, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		f.fail(s, "%s must be a number, not %.40q", s.key, s.text)
		return 0
	}
	return n
}

// memory reads a size in MiB, or with a letter for its unit.
func (f *findings) memory(s setting) mebibytes {
	if s.is(unset...) {
		return 0
	}
	digits, factor := units.CutBinaryFactor(s.text, "KMGTP")
	if factor == 1 {
		factor = 1 << 20
	}
	n, err := strconv.ParseFloat(digits, 64)
	size := n * float64(factor) / (1 << 20)
	if err != nil || !(size >= 0 && size < 1<<39) {
		f.fail(s, "%s must be a size in megabytes, such as 64000, not %.40q", s.key, s.text)
		return 0
	}
	return mebibytes(math.Ceil(size))
}

func (f *findings) yes(s setting) bool {
	if s.given() && !s.is("yes", "true", "up", "1", "no", "false", "down", "0") {
		f.fail(s, "%s must be YES or NO, not %.40q", s.key, s.text)
	}
	return s.is("yes", "true", "up", "1")
}

var timeSpan = lazy(`^(?:(\d{1,9})-)?(\d{1,9})(?::(\d{1,9}))?(?::(\d{1,9}))?$`)

// duration reads one of Slurm's spans of time, which is 0 if it is not set.
func (f *findings) duration(s setting) protocol.Duration {
	if s.is(unset...) {
		return 0
	}
	match := timeSpan().FindStringSubmatch(s.text)
	if match == nil {
		f.fail(s, "%s must be minutes, hours:minutes:seconds or days-hours, not %.40q", s.key, s.text)
		return 0
	}
	// The first number after the days counts hours. With no days it counts minutes,
	// unless two more follow.
	seconds := []int64{86400, 3600, 60, 1}
	if match[1] == "" && match[4] == "" {
		seconds = []int64{0, 60, 1, 0}
	}
	var total int64
	for i, digits := range match[1:] {
		n, _ := strconv.ParseInt(digits, 10, 64) // 0 for a part that is left out
		total += n * seconds[i]
	}
	if total > int64(units.MaxDuration/protocol.Second) {
		f.fail(s, "%s is longer than 1000 years; write UNLIMITED", s.key)
		return 0
	}
	return protocol.Duration(total) * protocol.Second
}

// seconds reads a whole number of seconds.
func (f *findings) seconds(s setting) protocol.Duration {
	return protocol.Duration(f.count(s)) * protocol.Second
}
