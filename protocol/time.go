package protocol

import (
	"math"
	"strconv"
)

// Time is an instant of virtual time, in microseconds since the grid began.
type Time int64

// Duration is a span of virtual time, in microseconds.
type Duration int64

// Common durations.
const (
	Microsecond Duration = 1
	Millisecond          = 1000 * Microsecond
	Second               = 1000 * Millisecond
	Minute               = 60 * Second
	Hour                 = 60 * Minute
	Day                  = 24 * Hour
)

// Never is later than every instant.
const Never Time = math.MaxInt64

// Add returns t+d, or Never if that is out of range.
func (t Time) Add(d Duration) Time {
	if d > 0 && t > Never-Time(d) {
		return Never
	}
	return t + Time(d)
}

// Sub returns t-u.
func (t Time) Sub(u Time) Duration { return Duration(t - u) }

// Seconds returns t in seconds. It is for display: no decision may depend on it.
func (t Time) Seconds() float64 { return Duration(t).Seconds() }

// String returns t in exact decimal seconds, such as "12.5s".
func (t Time) String() string {
	if t == Never {
		return "never"
	}
	return Duration(t).String()
}

// Seconds converts s to the nearest Duration that is in range.
func Seconds(s float64) Duration {
	us := math.Round(s * float64(Second))
	if us >= math.MaxInt64 {
		return math.MaxInt64
	}
	return Duration(us)
}

// Seconds returns d in seconds.
func (d Duration) Seconds() float64 { return float64(d) / float64(Second) }

// String returns d in exact decimal seconds, such as "12.5s".
func (d Duration) String() string { return string(d.AppendSeconds(nil)) + "s" }

// AppendSeconds appends d in exact decimal seconds, with no unit.
func (d Duration) AppendSeconds(b []byte) []byte {
	whole, fraction := d/Second, d%Second
	if d < 0 {
		b, whole, fraction = append(b, '-'), -whole, -fraction
	}
	b = strconv.AppendInt(b, int64(whole), 10)
	if fraction == 0 {
		return b
	}
	// The leading 1 keeps the fraction's zeros, and then gives way to the point.
	point := len(b)
	b = strconv.AppendInt(b, int64(Second+fraction), 10)
	b[point] = '.'
	for b[len(b)-1] == '0' {
		b = b[:len(b)-1]
	}
	return b
}
