package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/emulate/internal/base/disk"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
)

// Results may use half of MinFree. The rest of the disk, within these bounds, is
// kept for the ledger and the trace.
const leastKept, mostKept = 4_000_000, 100_000_000

// roomForChunk returns ledger.ErrFull if the store must take no more files.
func (g *grid) roomForChunk(ctx context.Context) error {
	if g.Bus.URL != "" {
		return g.ledger.HoldReserve(ctx)
	}
	kept := min(max(g.MinFree/2, leastKept), mostKept)
	if disk.Free(g.Dir)-g.arriving.Load() < kept {
		return fmt.Errorf("%w: the disk of %s is down to the %d MB that are kept for the ledger; free some space, or prune the grid",
			ledger.ErrFull, g.Dir, kept/1e6)
	}
	return nil
}

// roomForJobs returns an error while the journal can store no change.
func (g *grid) roomForJobs() error {
	if err := g.journal.fullness(); err != nil {
		return fmt.Errorf("the grid takes no jobs just now, because %w", err)
	}
	return nil
}

// shortage says why no command should be dispatched, or returns "". It does not wait.
func (g *grid) shortage() string {
	if low := disk.Low(g.Dir, g.MinFree); low != "" {
		return low
	}
	var reserve error
	if err := g.reserveMissing.Load(); err != nil {
		reserve = *err
	}
	err := cmp.Or(g.storeFullness(), g.uploads.shortage(time.Now()), reserve)
	if err != nil {
		return err.Error()
	}
	return ""
}

// tendStore frees what refused results have left, and takes the reserve back when it fits.
func (g *grid) tendStore() {
	var refused []ledger.Sender
	for {
		g.mu.Lock()
		refused = append(refused, g.uploads.expire(g.isRunning, time.Now())...)
		g.mu.Unlock()
		var err error
		for len(refused) > 0 && err == nil {
			if err = g.ledger.Discard(g.life, refused[0]); err == nil {
				refused = refused[1:]
			} else if errors.Is(err, ledger.ErrFull) {
				g.access.ReopenStore(err)
			}
		}
		reserve := g.ledger.HoldReserve(g.life)
		g.reserveMissing.Store(&reserve)
		if err := cmp.Or(err, reserve); err != nil && !errors.Is(err, ledger.ErrFull) {
			g.stop(err)
		}
		if api.Sleep(g.life, time.Second) != nil {
			return
		}
	}
}

// isRunning reports whether the attempt that sends files is not over. The caller holds g.mu.
func (g *grid) isRunning(from ledger.Sender) bool {
	j := g.state.Job(from.Job)
	return j != nil && j.State == api.Running && j.Pending == nil && j.Attempt == from.Attempt
}

// awaitDisk reports whether an epoch has ended because its trace found the disk
// full, which is nobody's crash. If so, it returns when there is some space.
func (g *grid) awaitDisk(cause error) bool {
	if !errors.Is(cause, syscall.ENOSPC) {
		return false
	}
	g.Log.Warn("the trace is cut short, and the next epoch waits for disk space", zap.Error(cause))
	for api.Sleep(g.life, time.Second) == nil {
		if disk.Free(g.Dir) >= leastKept/4 {
			break
		}
	}
	return true
}
