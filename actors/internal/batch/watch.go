package batch

import (
	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/tidings"
	"github.com/gridstage/gridstage/protocol"
)

// quietReports is how many reports a quiet watch lasts. A few that nobody needs cost less
// than the Rewatch that would fetch the last of them.
const quietReports = 64

// watch is a grid scheduler's monitoring of the site.
//
// A poll is modelled from this end: a change is post-dated to the next poll, and
// replaced if another comes first. The scheduler sees what polling would show,
// and a site at rest costs nothing and keeps no run alive.
type watch struct {
	watcher protocol.Address
	every   protocol.Duration
	// urgent asks for a report at once, changed or not.
	urgent bool
	// last is the total of the newest report, and pending its ticket.
	last    int
	pending actors.Ticket
	// quiet says that reports wake nobody. unheeded counts those since the watch was
	// renewed, and lastAt is the time of the newest.
	quiet    bool
	unheeded int
	lastAt   protocol.Time
}

func (b *batch) watchOf(watcher protocol.Address) *watch {
	for _, w := range b.watches {
		if w.watcher == watcher {
			return w
		}
	}
	return nil
}

// addWatch begins the watch of a scheduler, or changes the one that it has.
func (b *batch) addWatch(watcher protocol.Address, m *protocol.Watch) {
	w := b.watchOf(watcher)
	if w == nil {
		w = &watch{watcher: watcher}
		b.watches = append(b.watches, w)
	}
	w.every, w.urgent, w.quiet, w.unheeded = m.Every, true, m.Quiet, 0
}

// rewatch asks for no decision, since one more could change the schedule.
func (b *batch) rewatch(ctx actors.Context, watcher protocol.Address, m *tidings.Rewatch) {
	w := b.watchOf(watcher)
	if w == nil {
		return
	}
	lapsed := w.hasLapsed(ctx.Now())
	w.quiet, w.unheeded = m.Quiet, 0
	if lapsed {
		w.report(ctx, b.availability())
	}
}

// report tells the watchers of a change in the nodes that the site's own jobs leave.
func (b *batch) report(ctx actors.Context) {
	for _, w := range b.watches {
		if !w.hasLapsed(ctx.Now()) {
			w.report(ctx, b.availability())
		}
	}
}

func (b *batch) availability() (a protocol.Availability) {
	if !b.config.LocalFirst || len(b.view.Queue) == 0 {
		a.Idle = b.view.Free.Len()
	}
	a.Claimed = b.holdings.nodes
	return a
}

// hasLapsed is false in the instant of the last report, since the watcher may be about to
// decide by it.
func (w *watch) hasLapsed(now protocol.Time) bool {
	return w.unheeded >= quietReports && now > w.lastAt
}

func (w *watch) report(ctx actors.Context, a protocol.Availability) {
	if a.Idle+a.Claimed == w.last && !w.urgent {
		return
	}
	at := ctx.Now()
	if !w.urgent && w.every > 0 {
		at = at.Add((w.every - protocol.Duration(at)%w.every) % w.every)
	}
	var report protocol.Message = &a
	if w.quiet {
		w.unheeded, w.lastAt = w.unheeded+1, at
		report = &tidings.QuietAvailability{Availability: a, Last: w.unheeded >= quietReports}
	}
	ctx.Withdraw(w.pending)
	w.last, w.urgent, w.pending = a.Idle+a.Claimed, false, ctx.SendAt(at, w.watcher, report)
}
