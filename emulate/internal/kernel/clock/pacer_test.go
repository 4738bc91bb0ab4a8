package clock_test

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/protocol"
)

// In these tests the wall clock is synctest's, so sleeps take no time and waits are exact.

func second(s float64) protocol.Time { return protocol.Time(protocol.Seconds(s)) }

func mustWait(t *testing.T, p *clock.Pacer, until float64, want time.Duration) {
	t.Helper()
	began := time.Now()
	if !p.Wait(t.Context(), second(until), nil) || (time.Since(began)-want).Abs() > time.Microsecond {
		t.Errorf("the wait for %vs took %v, want %v", until, time.Since(began), want)
	}
}

func TestPacerScalesTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := clock.NewPacer(10)
		mustWait(t, p, 50, 5*time.Second)
		mustWait(t, p, 50, 0)
		mustWait(t, p, 360_050, 10*time.Hour)
		p.SetSpeed(math.Inf(1))
		mustWait(t, p, 1e9, 0)
		p.SetSpeed(1)
		mustWait(t, p, 1e9+2, 2*time.Second)
	})
}

func TestPacerChangesSpeedDuringAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := clock.NewPacer(1)
		time.AfterFunc(40*time.Second, func() {
			if got := p.Pace().Time; got != second(40) {
				t.Errorf("between instants the time is %v, want 40s", got)
			}
			p.SetSpeed(10)
		})
		mustWait(t, p, 100, 46*time.Second)
	})
}

func TestPacerPausesAndSteps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := clock.NewPacer(1)
		time.AfterFunc(3*time.Second, func() { p.SetPaused(true) })
		time.AfterFunc(time.Minute, func() { p.SetPaused(false) })
		mustWait(t, p, 10, 67*time.Second)

		p.Step()
		mustWait(t, p, 500, 0)
		time.AfterFunc(2*time.Hour, p.Step)
		mustWait(t, p, 501, 2*time.Hour)
		if got, want := p.Pace(), (clock.Pace{Speed: 1, Paused: true, Time: second(501)}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
		p.Step() // which resuming forgets
		p.SetPaused(false)
		mustWait(t, p, 503, 2*time.Second)
	})
}

func TestPacerReportsLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := clock.NewPacer(1)
		time.Sleep(5 * time.Second)
		mustWait(t, p, 1, 0)
		if got, want := p.Pace(), (clock.Pace{Speed: 1, Time: second(1), Lag: 4 * time.Second, MaxLag: 4 * time.Second}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
		// A new pace counts from where the run is, and does not rush to make up for the old.
		p.SetSpeed(2)
		mustWait(t, p, 3, time.Second)
		if got := p.Pace(); got.Lag != 0 || got.MaxLag != 4*time.Second {
			t.Errorf("once it has caught up, the pace is %+v", got)
		}
	})
}

func TestPacerIsInterrupted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, interrupt := clock.NewPacer(math.Inf(1)), make(chan struct{})
		time.AfterFunc(3*time.Hour, func() { close(interrupt) })
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Hour)
		defer cancel()
		if p.Wait(ctx, protocol.Never, interrupt) || ctx.Err() != nil || p.Wait(ctx, protocol.Never, nil) {
			t.Error("Never came, or the interrupt did not")
		}
	})
}

func TestRealTimeSlowsOnlyFullSpeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := clock.NewPacer(10)
		p.SetRealTime(true)
		mustWait(t, p, 10, time.Second)
		p.SetSpeed(math.Inf(1))
		mustWait(t, p, 20, 10*time.Second)
		p.SetRealTime(false)
		mustWait(t, p, 1000, 0)
	})
}
