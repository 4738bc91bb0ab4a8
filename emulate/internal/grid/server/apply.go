package server

import (
	"context"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
	"github.com/gridstage/gridstage/emulate/internal/grid/state"
)

// apply gives the state an event that cannot fail, and does what follows from it. The
// caller holds g.mu.
func (g *grid) apply(event state.Event) state.Ready {
	ready, _ := g.state.Apply(api.Now(), event)
	g.carryOut(ready)
	return ready
}

// lockAndApply is apply for a caller that does not hold g.mu.
func (g *grid) lockAndApply(event state.Event) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.apply(event)
}

// carryOut queues a change for the journal, and wakes those who wait for news. They
// commit before they answer.
func (g *grid) carryOut(ready state.Ready) {
	if ready.Store != nil {
		g.unsaved.add(ready.Store)
		for _, j := range ready.Store.Jobs {
			g.ledger.Claim(j.Chunks())
		}
	}
	for _, worker := range ready.Alert {
		if news := g.orders[worker]; news != nil {
			news.raise()
			delete(g.orders, worker)
		}
	}
	for _, notice := range ready.Notices {
		if notice.Warning {
			g.Log.Warn(notice.Text)
		}
		g.events.add(notice.Job, notice.Text)
	}
	if g.standIn != nil {
		g.standIn.carryOut(&ready)
	}
	if ready.Ended {
		g.ended.raise()
	}
	if ready.Dirty {
		g.dirty = true
		g.wakeEpoch()
	}
}

// wakeEpoch interrupts the epoch's wait for its next instant.
func (g *grid) wakeEpoch() {
	select {
	case g.wake <- struct{}{}:
	default:
	}
}

// unsaved joins the changes that wait for the next write of the journal into one.
type unsaved struct {
	change *ledger.Change
	// places has the index of each of its jobs, once there is a second change.
	places map[api.ID]int
}

func (u *unsaved) add(next *ledger.Change) {
	c := u.change
	if c == nil {
		u.change = next
		return
	}
	if u.places == nil {
		u.places = make(map[api.ID]int, len(c.Jobs))
		for i, j := range c.Jobs {
			u.places[j.ID] = i
		}
	}
	for _, j := range next.Jobs {
		if i, found := u.places[j.ID]; found {
			c.Jobs[i] = j
		} else {
			u.places[j.ID], c.Jobs = len(c.Jobs), append(c.Jobs, j)
		}
	}
	c.Epoch, c.LastID, c.Date = next.Epoch, next.LastID, next.Date
	c.Batches, c.Receipts = append(c.Batches, next.Batches...), append(c.Receipts, next.Receipts...)
	c.Studies, c.Observations = append(c.Studies, next.Studies...), append(c.Observations, next.Observations...)
	c.Usage, c.Drains = append(c.Usage, next.Usage...), append(c.Drains, next.Drains...)
}

// take returns what has changed since it was last called, or nil.
func (u *unsaved) take() *ledger.Change {
	change := u.change
	*u = unsaved{}
	return change
}

// A signal wakes all who wait for it. The grid's lock guards it.
type signal struct{ c chan struct{} }

func (s *signal) next() <-chan struct{} {
	if s.c == nil {
		s.c = make(chan struct{})
	}
	return s.c
}

func (s *signal) raise() {
	if s.c != nil {
		close(s.c)
		s.c = nil
	}
}

// await gives up the lock until a signal is raised, and returns false if ctx ends first.
func (g *grid) await(ctx context.Context, s *signal) bool {
	raised := s.next()
	g.mu.Unlock()
	defer g.mu.Lock()
	select {
	case <-raised:
		return true
	case <-ctx.Done():
		return false
	}
}
