package units

import (
	"encoding"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/protocol"
)

func TestDurations(t *testing.T) {
	for want, texts := range map[protocol.Duration][]string{
		0:                           {"0", "0s", "0:00:00", "400ns", "1ps"},
		100 * protocol.Microsecond:  {"100us", "100µs", "1.0E-4s", "1e-4", ".1ms"},
		90 * protocol.Minute:        {"5400", "90m", "90M", "1h30m", "1H 30min", "1.5 hours", "90\u00a0min", "1:30:00", "0-01:30:00", "0-1:30", " 5.4e3 "},
		36 * protocol.Hour:          {"1-12", "1-12:00", "1-12:00:00", "36:00:00", "1d12h", "1 day 12 hours"},
		1500 * protocol.Millisecond: {"1.5", "0:00:01.5", "1s500ms"},
		MaxDuration:                 {"365000d"},
		14*protocol.Day + 1:         {"2w1us"},
	} {
		for _, text := range texts {
			if got, err := ParseDuration(text); got != want || err != nil {
				t.Errorf("ParseDuration(%q) = %v, %v; want %v", text, got, err, want)
			}
		}
	}
	for cause, texts := range map[string][]string{
		"hours and minutes, or minutes and seconds": {"1:30"},
		"negative":       {"-5", "-1h"},
		"1000 years":     {"365001d", "1e999", "1e999s"},
		"not a duration": {"", "h", "1h30", "1,5", "1:60:00", "NaN", "inf", "0x10", "1-24", "3 months"},
	} {
		for _, text := range texts {
			if got, err := ParseDuration(text); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("ParseDuration(%q) = %v, %v; want an error with %q", text, got, err, cause)
			}
		}
	}
}

func TestHuman(t *testing.T) {
	for text, want := range map[string]string{"0": "0s", "1.2345": "1.234s", "60": "1m", "725": "12m 5s", "3h59s": "3h", "76h59m": "3d 4h"} {
		if d, _ := ParseDuration(text); Human(d) != want {
			t.Errorf("Human(%s) = %q, want %q", text, Human(d), want)
		}
	}
}

func checkQuantity[T comparable, P interface {
	*T
	encoding.TextUnmarshaler
}](t *testing.T, good map[T][]string, bad ...string) {
	t.Helper()
	for want, texts := range good {
		for _, text := range texts {
			var got T
			if err := P(&got).UnmarshalText([]byte(text)); got != want || err != nil {
				t.Errorf("%T %q = %v, %v; want %v", got, text, got, err, want)
			}
		}
	}
	for _, text := range bad {
		var got T
		if err := P(&got).UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%T %q = %v; want an error", got, text, got)
		}
	}
}

func TestQuantities(t *testing.T) {
	checkQuantity(t, map[Speed][]string{
		4.7153e9: {"4.7153Gf", "4.7153E9f", "4.7153e9", "4715.3 Mf", "4.7153gigaflops", "4.7153 GFLOPS", "4.7153gf", "4.7153Gflop/s"},
		286087:   {"286.087kf"},
		1e21:     {"1Zf", "1zetaflops", "1000Ef"},
	}, "", "0", "0.5f", "-1Gf", "10GB", "10e", "1e999f", "1e300Yf", "Gf")
	checkQuantity(t, map[Bandwidth][]string{
		125e6:   {"1Gbps", "125MBps", "1.25E8Bps", "1.25E8", "1000Mbit/s", "125 MB/s", "1gbps"},
		1 << 20: {"1MiBps", "8Mibps", "1024KiBps"},
		1e21:    {"1000EBps"},
	}, "1GBPS", "1GB", "0Bps", "1bps")
	checkQuantity(t, map[Bytes][]string{12.5e9: {"12.5GB", "12.5 G", "12500000000"}, 2 << 30: {"2GiB"}, 0: {"0"}}, "1Gb", "1gb", "2EB", "1,5GB")
	checkQuantity(t, map[Flop][]string{500e9: {"500G", "500Gflop", "5e11", "0.5 TFLOP"}}, "500Gflop/s", "many")
	checkQuantity(t, map[Pace][]string{1000: {"1000", "1000x", "1e3"}, Pace(math.Inf(1)): {"max", "MAX"}}, "0", "-1", "NaN", "fast")
}

func TestNodes(t *testing.T) {
	for text, want := range map[string]string{"2": "2", "0-3 7": "0-3 7", "7, 0-3": "0-3 7", "1-29,58,59,60": "1-29 58-60", "5-6,0-9,3": "0-9", "": ""} {
		if got, err := ParseNodes(text); got.String() != want || err != nil {
			t.Errorf("ParseNodes(%q) = %v, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"3-1", "-1", "1-", "a", "1--2", "0-9223372036854775807"} {
		if got, err := ParseNodes(text); err == nil {
			t.Errorf("ParseNodes(%q) = %v; want an error", text, got)
		}
	}
}

// What is accepted is in range, and reads the same when it is written out again.
func FuzzUnits(f *testing.F) {
	for _, text := range []string{"1h30m", "2-01:02:03.5", "4.7153Gf", "1e3KiBps", "0-3,7"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := ParseDuration(text); err == nil && (d < 0 || d > MaxDuration) {
			t.Errorf("duration %v", d)
		}
		var b, again Bandwidth
		if b.UnmarshalText([]byte(text)) == nil && (again.UnmarshalText(fmt.Append(nil, b)) != nil || again != b) {
			t.Errorf("bandwidth %v reads again as %v", b, again)
		}
		if nodes, err := ParseNodes(text); err == nil {
			if again, _ := ParseNodes(nodes.String()); again.String() != nodes.Union(nodes).String() {
				t.Errorf("nodes %v read again as %v", nodes, again)
			}
		}
	})
}
