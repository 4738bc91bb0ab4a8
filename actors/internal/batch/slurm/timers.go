package slurm

import "github.com/gridstage/gridstage/protocol"

// reaction is how long an event goes unnoticed. Slurm's controller looks for work once
// a second, so this is the mean.
const reaction = protocol.Second / 2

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
	// stirred is set when something has happened since the last backfilling pass.
	stirred bool
	// resting is set while no queued job has room, so that passes would be in vain.
	resting bool
}

func newTimers(settings *protocol.Slurm) timers {
	t := timers{settings: settings, quick: protocol.Never, backfill: protocol.Never, stirred: true}
	t.full = protocol.Time(reaction + settings.Interval)
	if settings.Backfill.Interval > 0 {
		t.backfill = protocol.Time(reaction + settings.Backfill.Interval)
	}
	return t
}

// notice asks for a quick pass after an event. If the queue was empty, and a whole
// interval has gone by without an event, backfilling is overdue and follows at once.
func (t *timers) notice(now protocol.Time, wasEmpty bool) {
	seen := now.Add(reaction)
	t.quick = min(t.quick, max(seen, t.quiet))
	if wasEmpty && t.backfill < now {
		if t.stirred {
			t.backfill = t.backfill.Add(t.settings.Backfill.Interval)
		}
		if t.backfill < now {
			t.backfill = seen
		}
	}
	t.stirred, t.resting = true, false
}

// ring returns the passes that are due now, and sets the timers for the next.
func (t *timers) ring(now protocol.Time) passes {
	due := passes{
		quick:    t.quick <= now,
		full:     beat(&t.full, t.settings.Interval, now),
		backfill: beat(&t.backfill, t.settings.Backfill.Interval, now),
	}
	if due.quick || due.full {
		t.quick, t.quiet = protocol.Never, now.Add(t.settings.Delay)
	}
	if due.backfill {
		t.stirred = false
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
