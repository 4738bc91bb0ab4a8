package slurm

import "github.com/gridstage/gridstage/protocol"

// firstTick is when Slurm's controller first looks for work, which it does once a second. A log
// has only whole seconds, so the middle of each is the best guess.
const firstTick = protocol.Time(protocol.Second / 2)

// nextTick returns when the controller notices an event.
func nextTick(event protocol.Time) protocol.Time {
	tick := firstTick
	beat(&tick, protocol.Second, event)
	return tick
}

// passes says which passes are due. Both quick and full are main passes.
type passes struct{ quick, full, backfill bool }

// timers say when the scheduler looks at its queue.
type timers struct {
	settings *protocol.Slurm
	// quick, full and backfill are when those passes are next due, or Never. The last
	// two keep their beat while nobody waits for them.
	quick, full, backfill protocol.Time
	// quiet is the time until which no quick pass follows the last main pass.
	quiet protocol.Time
	// dirty is set when something has happened since the last backfilling pass.
	// If nothing has for a whole interval, the next pass is overdue.
	dirty, overdue bool
	// resting is set while no queued job has room, so that passes would be in vain.
	resting bool
}

func newTimers(settings *protocol.Slurm) timers {
	t := timers{settings: settings, quick: protocol.Never, backfill: protocol.Never, dirty: true}
	first := func(period protocol.Duration) protocol.Time {
		return firstTick.Add(period - settings.Uptime%period)
	}
	t.full = first(settings.Interval)
	if settings.Backfill.Interval > 0 {
		t.backfill = first(settings.Backfill.Interval)
	}
	return t
}

// notice asks for a quick pass after an event, and for backfilling if that is overdue.
func (t *timers) notice(now protocol.Time) {
	seen := nextTick(now)
	t.quick = min(t.quick, max(seen, t.quiet))
	if t.overdue {
		t.backfill = seen
	}
	t.dirty, t.resting, t.overdue = true, false, false
}

// ring returns the passes that are due now, and sets the timers for the next.
func (t *timers) ring(now protocol.Time, empty bool) passes {
	// With no job queued, backfilling keeps its beat only while something happens in each interval.
	if empty && t.backfill <= now {
		t.overdue = !t.dirty || t.backfill.Add(t.settings.Backfill.Interval) <= now
		t.dirty = false
	}
	due := passes{
		quick:    t.quick <= now,
		full:     beat(&t.full, t.settings.Interval, now),
		backfill: beat(&t.backfill, t.settings.Backfill.Interval, now),
	}
	if due.quick || due.full {
		t.quick, t.quiet = protocol.Never, now.Add(t.settings.Delay)
	}
	if due.backfill {
		t.dirty = false
	}
	if empty {
		return passes{}
	}
	return due
}

// beat moves a periodic timer past now, and reports whether it was due just then.
func beat(timer *protocol.Time, period protocol.Duration, now protocol.Time) bool {
	if *timer > now {
		return false
	}
	late := now.Sub(*timer) % period
	*timer = now.Add(period - late)
	return late == 0
}

// next returns the time of the next pass that could start a job, or Never.
func (t *timers) next(empty bool) protocol.Time {
	if empty || t.resting {
		return t.quick
	}
	return min(t.quick, t.full, t.backfill)
}
