package clock

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/gridstage/gridstage/protocol"
)

// Pacer holds instants back until the wall clock reaches them. It decides when
// an instant is played, never what happens in it. It is safe for concurrent use.
type Pacer struct {
	mu       sync.Mutex
	speed    float64 // virtual seconds per wall second; +Inf does not wait
	paused   bool
	realTime bool
	steps    int // instants that may pass although paused
	changed  chan struct{}

	// The virtual time was origin at the wall time started.
	origin  protocol.Time
	started time.Time

	last        protocol.Time // the last instant let through
	next        protocol.Time // the instant waited for, or else last
	lag, maxLag time.Duration
}

// Pace is a Pacer's state.
type Pace struct {
	Speed  float64
	Paused bool
	// Time is how far the run has come: the paced time, but not past an instant
	// that is still to be played.
	Time protocol.Time
	// Lag is how late the last instant was, until the run has to wait again.
	Lag, MaxLag time.Duration
}

// NewPacer returns a pacer that is at time 0 now.
func NewPacer(speed float64) *Pacer {
	return &Pacer{speed: speed, started: time.Now(), changed: make(chan struct{})}
}

// Restart makes it be virtual time t now.
func (p *Pacer) Restart(t protocol.Time) { p.change(func() { p.origin, p.last, p.next = t, t, t }) }

// SetSpeed changes the speed from now on.
func (p *Pacer) SetSpeed(speed float64) { p.change(func() { p.speed = speed }) }

// SetRealTime makes full speed mean 1 for as long as real commands run, whoever
// sets the speed meanwhile.
func (p *Pacer) SetRealTime(on bool) { p.change(func() { p.realTime = on }) }

func (p *Pacer) rate() float64 {
	if p.realTime && math.IsInf(p.speed, 1) {
		return 1
	}
	return p.speed
}

// SetPaused stops or resumes virtual time.
func (p *Pacer) SetPaused(paused bool) { p.change(func() { p.paused, p.steps = paused, 0 }) }

// Step pauses virtual time, and lets one more instant through.
func (p *Pacer) Step() { p.change(func() { p.paused, p.steps = true, p.steps+1 }) }

func (p *Pacer) change(apply func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A run that lags goes on from where it is, not from where it should be.
	p.origin, p.started, p.lag = p.reached(), time.Now(), 0
	apply()
	close(p.changed)
	p.changed = make(chan struct{})
}

// Now returns the paced virtual time. When nothing is paced, that is the last
// instant let through.
func (p *Pacer) Now() protocol.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.now()
}

func (p *Pacer) now() protocol.Time {
	if p.paused || math.IsInf(p.rate(), 1) {
		return max(p.origin, p.last)
	}
	return max(p.last, p.origin.Add(protocol.Seconds(time.Since(p.started).Seconds()*p.rate())))
}

func (p *Pacer) reached() protocol.Time { return max(p.last, min(p.now(), p.next)) }

// Pace returns the current state.
func (p *Pacer) Pace() Pace {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Pace{Speed: p.speed, Paused: p.paused, Time: p.reached(), Lag: p.lag, MaxLag: p.maxLag}
}

// Wait returns true when instant t is due, which Never never is. It returns
// false if ctx is done first, or if interrupt, which may be nil, delivers.
func (p *Pacer) Wait(ctx context.Context, t protocol.Time, interrupt <-chan struct{}) bool {
	for {
		wait, changed := p.admit(t)
		if wait <= 0 {
			return true
		}
		select {
		case <-time.After(wait):
		case <-changed:
		case <-interrupt:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// admit lets t through, or returns how long to wait before asking again.
func (p *Pacer) admit(t protocol.Time) (time.Duration, <-chan struct{}) {
	const longest = time.Hour
	p.mu.Lock()
	defer p.mu.Unlock()
	p.next, p.lag = t, 0
	switch {
	case t == protocol.Never, p.paused && p.steps == 0:
		return longest, p.changed
	case p.paused:
		p.steps--
	case !math.IsInf(p.rate(), 1):
		early := t.Sub(p.origin).Seconds()/p.rate() - time.Since(p.started).Seconds()
		wait := time.Duration(min(early, longest.Seconds()) * float64(time.Second))
		if wait > 0 {
			return wait, p.changed
		}
		p.lag, p.maxLag = -wait, max(p.maxLag, -wait)
	}
	p.last = t
	return 0, nil
}
