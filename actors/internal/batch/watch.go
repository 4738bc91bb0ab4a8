package batch

import (
	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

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
}

// addWatch begins the watch of a scheduler, or changes the one that it has.
func (b *batch) addWatch(watcher protocol.Address, every protocol.Duration) {
	for _, w := range b.watches {
		if w.watcher == watcher {
			w.every, w.urgent = every, true
			return
		}
	}
	b.watches = append(b.watches, &watch{watcher: watcher, every: every, urgent: true})
}

// report tells the watchers of a change in the nodes that the site's own jobs leave.
func (b *batch) report(ctx actors.Context) {
	if len(b.watches) == 0 {
		return
	}
	var a protocol.Availability
	if !b.config.LocalFirst || len(b.view.Queue) == 0 {
		a.Idle = b.view.Free.Len()
	}
	for _, h := range b.holdings {
		a.Claimed += h.Nodes
	}
	for _, w := range b.watches {
		w.report(ctx, a)
	}
}

func (w *watch) report(ctx actors.Context, a protocol.Availability) {
	if a.Idle+a.Claimed == w.last && !w.urgent {
		return
	}
	at := ctx.Now()
	if !w.urgent && w.every > 0 {
		at = at.Add((w.every - protocol.Duration(at)%w.every) % w.every)
	}
	ctx.Withdraw(w.pending)
	w.last, w.urgent, w.pending = a.Idle+a.Claimed, false, ctx.SendAt(at, w.watcher, new(a))
}
