package host

import (
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// Promised is what one actor promises from now on.
type Promised struct {
	Actor protocol.Address `msgpack:"actor"`
	actors.Promise
}

// noteChange remembers to ask an actor for its promise again.
func (h *Host) noteChange(c *cell) {
	if c.promiser == nil || c.changed {
		return
	}
	// A host that is never asked must not keep the actors that have stopped.
	if len(h.changed) > 2*len(h.cells) {
		h.changed = slices.DeleteFunc(h.changed, func(old *cell) bool { return old.stopped && isSame(&old.promise, new(actors.Promise)) })
	}
	c.changed, h.changed = true, append(h.changed, c)
}

// AppendPromises appends the promises that have changed since the last call. An actor
// that has stopped promises nothing.
func (h *Host) AppendPromises(promises []Promised) []Promised {
	for _, c := range h.changed {
		var promise actors.Promise
		if !c.stopped {
			promise = c.promiser.Promise()
		}
		if !isSame(&promise, &c.promise) {
			promises = append(promises, Promised{c.self, promise})
		}
		c.promise, c.changed = promise, false
	}
	clear(h.changed)
	h.changed = h.changed[:0]
	return promises
}

// Promise returns the last promise that AppendPromises has had of an actor, or nil if
// the actor does not live here.
func (h *Host) Promise(a protocol.Address) *actors.Promise {
	if c := h.living(a); c != nil {
		return &c.promise
	}
	return nil
}

func isSame(p, q *actors.Promise) bool {
	return p.Partner == q.Partner && p.Gathers == q.Gathers && slices.Equal(p.Notices, q.Notices) && slices.Equal(p.Absorbs, q.Absorbs)
}
