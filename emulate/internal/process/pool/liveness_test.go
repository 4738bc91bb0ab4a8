package pool

import (
	"strings"
	"testing"
	"time"
)

func TestTheLivenessCheckTellsBusyFromHung(t *testing.T) {
	const forEver = 100_000
	working := func(cpu time.Duration) *heartbeat { return &heartbeat{Working: true, CPU: cpu} }
	for name, c := range map[string]struct {
		observe func(beat time.Duration) observation
		beats   time.Duration
		verdict string
	}{
		"silent":  {func(time.Duration) observation { return observation{state: asleep} }, 30, "no sign of work for 30s"},
		"far off": {func(time.Duration) observation { return observation{} }, 30, "no sign of work for 30s"},
		"stopped": {func(time.Duration) observation { return observation{state: stopped, cutOff: true} }, 3, "stopped by a signal"},
		"blocked": {func(n time.Duration) observation {
			return observation{heartbeat: working(n * time.Millisecond), state: asleep}
		}, 30, "hung"},
		"looping": {func(n time.Duration) observation {
			return observation{heartbeat: working(n * time.Second), state: runnable}
		}, 301, "seems to loop"},
		"looping on a loaded machine": {
			func(n time.Duration) observation { return observation{heartbeat: working(n * time.Second / 100)} }, 30_001, "seems to loop",
		},
		"silent since the bus came back": {func(n time.Duration) observation { return observation{cutOff: n <= 500} }, 530, "hung"},

		"starved":            {func(time.Duration) observation { return observation{state: runnable} }, forEver, ""},
		"all but starved":    {func(n time.Duration) observation { return observation{heartbeat: working(n), state: runnable} }, forEver, ""},
		"cut off":            {func(time.Duration) observation { return observation{cutOff: true} }, forEver, ""},
		"missing its rounds": {func(time.Duration) observation { return observation{heartbeat: &heartbeat{}} }, forEver, ""},
		"stopped by turns": {
			func(n time.Duration) observation { return observation{state: []state{stopped, stopped, runnable}[n%3]} }, forEver, "",
		},
	} {
		check, beat, verdict := livenessCheck{Patience: Patience{}.orDefault()}, time.Duration(0), ""
		for verdict == "" && beat < forEver {
			beat++
			if err := check.observe(c.observe(beat)); err != nil {
				verdict = err.Error()
			}
		}
		if beat != c.beats || !strings.Contains(verdict, c.verdict) {
			t.Errorf("%s: %q after %d beats, want %q after %d", name, verdict, beat, c.verdict, c.beats)
		}
	}
}
