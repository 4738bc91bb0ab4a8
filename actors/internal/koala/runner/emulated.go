package runner

import (
	"cmp"
	"math"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// An emulated application only takes time. A rigid one is a malleable one that is
// never resized.
//
// Its state is that of an adaptation point, the last at which it began to compute.
// All else follows from the time that has passed since.
type emulated struct {
	job *protocol.Job
	protocol.Malleable
	slowdown float64
	past     *protocol.Past // whose Done and Tally it keeps up

	// whole and left are the work, in flop or in seconds of Runtime. allowed is what
	// is left of the walltime, in seconds.
	whole, left, allowed float64
	// since is when it computes from, or Never before its start and while it is halted.
	since protocol.Time
	pace  pace
	// point is the adaptation point that was agreed on last.
	point protocol.Time
	// nodes are those that it is on, and leaving those that it is moving from.
	nodes, leaving protocol.NodeSet
}

// A pace says how much work and walltime go in a second.
type pace struct{ work, walltime float64 }

func newEmulated(job *protocol.Job, settings protocol.RunnerSettings, past *protocol.Past) *emulated {
	e := &emulated{job: job, slowdown: settings.Slowdown, past: past, since: protocol.Never, allowed: math.Inf(1)}
	r := job.Request
	if r != nil {
		e.slowdown = cmp.Or(r.Slowdown, e.slowdown)
		if r.Malleable != nil {
			e.Malleable = *r.Malleable
		}
	}
	e.whole = cmp.Or(job.Flop, job.Runtime.Seconds())
	e.left = e.whole * (1 - past.Done)
	if job.Walltime > 0 {
		e.allowed = job.Walltime.Seconds()
	}
	return e
}

// paceOn returns the pace on a layout, where the slowest site sets it.
func (e *emulated) paceOn(l layout) pace {
	size, speed, slowdown := 0, math.Inf(1), 1.0
	for _, g := range l {
		size, speed = size+g.size, min(speed, g.speed)
		if g.site != l[0].site {
			slowdown = max(1, e.slowdown)
		}
	}
	p, speedup := pace{work: 1, walltime: 1}, e.job.Speedup.On(size)
	if e.Width > 0 {
		p.walltime = speedup / e.job.Speedup.On(e.Width)
	}
	if e.job.Flop > 0 {
		p.work = speed * speedup
	} else if e.Min > 0 {
		p.work = speedup / e.job.Speedup.On(cmp.Or(e.Width, e.Min))
	}
	p.work /= slowdown
	return p
}

// computed returns for how long it has computed since it last began to.
func (e *emulated) computed(now protocol.Time) protocol.Duration { return max(0, now.Sub(e.since)) }

// after returns the work and the walltime that are left after computing for d.
func (e *emulated) after(d protocol.Duration) (left, allowed float64) {
	return max(0, e.left-float64(e.pace.work*d.Seconds())), max(0, e.allowed-float64(e.pace.walltime*d.Seconds()))
}

func (e *emulated) remaining(now protocol.Time, l layout) protocol.Duration {
	left, _ := e.after(e.computed(now))
	if left == 0 {
		return 0
	}
	return protocol.Seconds(left / e.paceOn(l).work)
}

func (e *emulated) estimate(now protocol.Time, l layout) protocol.Duration {
	if e.job.Walltime == 0 {
		return e.remaining(now, l)
	}
	_, allowed := e.after(e.computed(now))
	return protocol.Seconds(allowed / e.paceOn(l).walltime)
}

func (e *emulated) start(ctx actors.Context, _ int, l layout) {
	e.since, e.pace, e.nodes = ctx.Now(), e.paceOn(l), l.nodes("")
}

func (*emulated) receive(_ protocol.Address, msg protocol.Message) error {
	return actors.Unexpected(msg)
}

// end returns when and how it ends if nothing changes.
func (e *emulated) end() (protocol.Time, protocol.State) {
	needed, allowed := protocol.Seconds(e.left/e.pace.work), protocol.Seconds(e.allowed/e.pace.walltime)
	if needed > allowed {
		return e.since.Add(allowed), protocol.WalltimeReached
	}
	return e.since.Add(needed), protocol.Succeeded
}

func (e *emulated) next(now protocol.Time) protocol.Time {
	end, _ := e.end()
	if e.busy(now) {
		return min(end, max(e.point, e.since))
	}
	return end
}

func (e *emulated) exit(now protocol.Time) (protocol.Exit, bool) {
	end, state := e.end()
	return protocol.Exit{State: state}, end <= now
}

func (e *emulated) stop(ctx actors.Context, _ string) {
	if e.since != protocol.Never {
		e.past.Tally.Paused -= max(0, e.since.Sub(ctx.Now()))
	}
}

func (e *emulated) agree(ctx actors.Context) {
	computed := e.computed(ctx.Now())
	if computed == 0 {
		return // no process has left the last point
	}
	first := computed + e.Drift
	every := e.AdaptEvery
	if every > 0 {
		first += (every - first%every) % every
	}
	e.point = e.since.Add(first)
}

func (e *emulated) busy(now protocol.Time) bool {
	return e.since != protocol.Never && now < max(e.point, e.since)
}

func (e *emulated) needs(now protocol.Time, nodes protocol.NodeSet) bool {
	return nodes.Intersect(e.nodes) != nil || now < e.since && nodes.Intersect(e.leaving) != nil
}

func (e *emulated) halt(ctx actors.Context) {
	e.stop(ctx, "")
	saved := e.computed(ctx.Now())
	if e.AdaptEvery > 0 {
		e.past.Tally.Redone += saved % e.AdaptEvery
		saved -= saved % e.AdaptEvery
	}
	e.left, e.allowed = e.after(saved)
	if e.whole > 0 {
		e.past.Done = 1 - e.left/e.whole
	}
	e.since, e.point = protocol.Never, 0
}

func (*emulated) carryOn(actors.Context) {}

func (e *emulated) resize(ctx actors.Context, l layout) (protocol.Time, float64) {
	e.halt(ctx)
	e.since, e.pace = ctx.Now().Add(e.ResizeCost), e.paceOn(l)
	e.leaving, e.nodes = e.nodes, l.nodes("")
	e.past.Tally.Paused += e.ResizeCost
	return e.since, e.past.Done
}
