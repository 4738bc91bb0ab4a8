package batch

import (
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/tidings"
	"github.com/gridstage/gridstage/protocol"
)

// awaited counts the jobs that are not actors.Routine.
type awaited struct {
	jobs int
	// owner is set if it has had all those jobs, and nobody else waits for one.
	owner protocol.Address
}

func (a *awaited) add(job *protocol.Job) {
	if a.jobs == 0 {
		a.owner = job.Owner
	}
	if job.Owner != a.owner || job.Return != "" || job.Script != nil {
		a.owner = ""
	}
	a.jobs++
}

// Promise implements actors.Promiser. A batch system keeps to its site while nobody
// else waits to hear from it.
func (b *batch) Promise() actors.Promise {
	if b.hasListeners() {
		return actors.Promise{}
	}
	promise := actors.Promise{Partner: b.site}
	for _, scheduler := range b.informed {
		promise.Notices = append(promise.Notices, actors.Notice{To: scheduler.address, Kind: new(protocol.Outdated).Kind()})
		if scheduler.outlooks > 0 {
			promise.Notices = append(promise.Notices, actors.Notice{To: scheduler.address, Kind: new(tidings.Outlook).Kind()})
		}
	}
	for _, w := range b.watches {
		promise.Notices = append(promise.Notices, actors.Notice{To: w.watcher, Kind: new(tidings.QuietAvailability).Kind()})
	}
	if b.awaited.jobs > 0 {
		promise.Notices = append(promise.Notices, actors.Notice{To: b.awaited.owner, Kind: new(protocol.Ended).Kind()})
	}
	return promise
}

// hasListeners reports whether a decision might send something that is answered.
func (b *batch) hasListeners() bool {
	in := &b.inbox
	return b.awaited.jobs > 0 && b.awaited.owner == "" || slices.ContainsFunc(in.submits, bringsAwaited) ||
		slices.ContainsFunc(b.watches, func(w *watch) bool { return !w.quiet }) ||
		len(b.followers)+len(b.holdings.byRunner)+len(b.reservations)+len(in.claims)+len(in.recalls)+len(in.amends) > 0 ||
		len(b.outcomes)+len(b.returns) > 0
}

func bringsAwaited(m *protocol.Submit) bool {
	for i := range m.Jobs {
		if !actors.Routine(&m.Jobs[i]) {
			return true
		}
	}
	return false
}
