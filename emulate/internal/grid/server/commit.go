package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
	"github.com/gridstage/gridstage/emulate/internal/grid/state"
)

const (
	// fullWait is how long the writer waits before it tries a full store again,
	// and checkpointWait before it tries a checkpoint that found no room.
	fullWait       = 500 * time.Millisecond
	checkpointWait = 10 * time.Second
	// briefOutage is what an election takes, and is no news.
	briefOutage = 2 * time.Second
)

// A journal writes the state's changes to the ledger. One goroutine does so for
// everyone, and so a caller can stop waiting while the write goes on.
type journal struct {
	wanted chan struct{}

	mu sync.Mutex
	// next is closed by the first write that begins from now on.
	next signal
	// full is why the last write found no room, or nil.
	full error

	// saving is held to write, and guards the rest.
	saving sync.Mutex
	// unstored is the change that found no room. It goes before any other.
	unstored       *ledger.Change
	nextCheckpoint time.Time
}

// request returns a channel that is closed when all that has changed so far is stored.
func (j *journal) request() <-chan struct{} {
	j.mu.Lock()
	defer j.mu.Unlock()
	select {
	case j.wanted <- struct{}{}:
	default:
	}
	return j.next.next()
}

// takeRequests returns the signal of those who have asked so far.
func (j *journal) takeRequests() (requests signal) {
	j.mu.Lock()
	defer j.mu.Unlock()
	requests, j.next = j.next, signal{}
	return requests
}

func (j *journal) fullness() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.full
}

func (j *journal) setFullness(err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.full = err
}

// writeJournal serves requests until the grid stops. Those that come at about the
// same time share one write, so a result and the job that takes its slot cost a single sync.
func (g *grid) writeJournal() {
	for {
		select {
		case <-g.life.Done():
			return
		case <-g.journal.wanted:
		}
		requests := g.journal.takeRequests()
		for g.save(false) != nil {
			if api.Sleep(g.life, fullWait) != nil {
				return
			}
		}
		requests.raise()
	}
}

// commit returns when all that has changed so far is stored, or the grid stops.
func (g *grid) commit() error {
	select {
	case <-g.journal.request():
		return nil
	case <-g.life.Done():
		return context.Cause(g.life)
	}
}

// commitWithin is commit, but once patience is over it returns any trouble that
// the store is in. It goes on waiting for a store that is only slow.
func (g *grid) commitWithin(patience time.Duration) error {
	stored, began := g.journal.request(), time.Now()
	for tick := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-stored:
			return nil
		case <-g.life.Done():
			return context.Cause(g.life)
		case <-tick:
			if err := g.storeTrouble(); err != nil && time.Since(began) > patience {
				return err
			}
		}
	}
}

// storeTrouble says why changes are not being stored, or returns nil.
func (g *grid) storeTrouble() error { return cmp.Or(g.storeFullness(), g.storeOutage(briefOutage)) }

// storeOutage says why the ledger has kept failing for longer than least, or returns nil.
func (g *grid) storeOutage(least time.Duration) error {
	err := g.ledger.Outage(least)
	if err == nil || g.Bus.URL == "" {
		return err
	}
	return cmp.Or(g.busLoss(), fmt.Errorf("%w (the bus is at %s)", err, g.Bus))
}

// busLoss returns an error while there is no connection to the bus, even if nothing needs one.
func (g *grid) busLoss() error {
	if g.Bus.URL == "" || g.storeConn.NATS().IsConnected() {
		return nil
	}
	return fmt.Errorf("the bus at %s is out of reach", g.Bus)
}

// storeFullness returns the ledger.ErrFull that holds changes up, or nil.
func (g *grid) storeFullness() error {
	if err := g.access.StoreFailure(); err != nil {
		return fmt.Errorf("%w: %w", ledger.ErrFull, err)
	}
	return g.journal.fullness()
}

// save makes one try at storing what has changed, and may force a checkpoint. To
// force one, hold g.archiving. Any error but ledger.ErrFull stops the grid.
func (g *grid) save(force bool) (err error) {
	j := &g.journal
	j.saving.Lock()
	defer j.saving.Unlock()
	defer func() {
		if err != nil && !errors.Is(err, ledger.ErrFull) {
			g.stop(err)
		}
	}()
	if g.life.Err() != nil {
		return context.Cause(g.life)
	}
	if err := g.appendChange(j.unstored); err != nil {
		return err
	}
	due := !force && g.ledger.Due() && time.Now().After(j.nextCheckpoint) && g.archiving.TryLock()
	if due {
		defer g.archiving.Unlock()
	}
	var whole, past *ledger.Change
	g.mu.Lock()
	change := g.unsaved.take()
	if force || due {
		whole, past = g.state.Checkpoint()
	}
	g.mu.Unlock()
	if err := g.appendChange(change); err != nil || whole == nil {
		return err
	}
	err = g.checkpoint(whole, past)
	if due && errors.Is(err, ledger.ErrFull) {
		j.nextCheckpoint = time.Now().Add(checkpointWait)
		return nil
	}
	return err
}

// appendChange does nothing for nil, and keeps a change that it cannot store.
func (g *grid) appendChange(change *ledger.Change) error {
	if change == nil {
		return nil
	}
	err := g.ledger.Append(g.life, change)
	g.journal.setFullness(err)
	g.journal.unstored = nil
	if err != nil {
		g.journal.unstored = change
	}
	return err
}

// checkpoint archives first and forgets last, so that a job is always somewhere.
func (g *grid) checkpoint(whole, past *ledger.Change) error {
	if err := g.ledger.Archive(g.life, past.Jobs, past.Batches); err != nil {
		return err
	}
	if err := g.ledger.Append(g.life, whole); err != nil {
		return err
	}
	g.lockAndApply(state.Archived{Past: past})
	return nil
}
