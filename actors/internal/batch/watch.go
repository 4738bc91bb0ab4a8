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

func (b *batch) report(ctx actors.Context) {
	w := &b.watch
	if w.watcher == "" {
		return
	}
	var a protocol.Availability
	if !b.config.LocalFirst || len(b.view.Queue) == 0 {
		a.Idle = b.view.Free.Len()
	}
	for _, h := range b.holdings {
		a.Claimed += h.Nodes
	}
	if a.Idle+a.Claimed == w.last && !w.urgent {
		return
	}
	at := ctx.Now()
	if !w.urgent && w.every > 0 {
		at = at.Add((w.every - protocol.Duration(at)%w.every) % w.every)
	}
	ctx.Withdraw(w.pending)
	w.last, w.urgent, w.pending = a.Idle+a.Claimed, false, ctx.SendAt(at, w.watcher, &a)
}
