package worker

import (
	"context"
	"syscall"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// SIGTERM to the worker alone asks it to drain. But systemd and Slurm send it to
// every process of the worker's tree, one after another, and SIGKILL a little
// later. The watchdog's copy of the signal tells the two apart. A job that ends
// from such a shutdown has neither failed nor succeeded, and is queued again.

const (
	// signalSpread is the longest that one shutdown's signals are taken to be apart.
	signalSpread = 2 * time.Second
	// exitDoubt is the longest that a result waits for a shutdown to show, if the
	// process may have caught SIGTERM and chosen its own status.
	exitDoubt = 250 * time.Millisecond
)

// A shutdown knows how far the worker has been told to stop.
type shutdown struct {
	// asked ends at the first signal to the worker or to its watchdog, and
	// settled ends signalSpread later.
	asked, settled context.Context
	// evicting ends when the jobs must go at once.
	evicting context.Context
	evict    context.CancelFunc
}

// newShutdown returns one that begins when ctx ends. It evicts the jobs
// drainTimeout later, unless that is zero.
func newShutdown(ctx context.Context, drainTimeout time.Duration) *shutdown {
	asked, ask := context.WithCancel(ctx)
	evicting, evict := context.WithCancel(context.Background())
	settled, settle := context.WithCancel(evicting)
	context.AfterFunc(evicting, ask)
	context.AfterFunc(asked, func() {
		time.AfterFunc(signalSpread, settle)
		if drainTimeout > 0 {
			time.AfterFunc(drainTimeout, evict)
		}
	})
	return &shutdown{asked: asked, settled: settled, evicting: evicting, evict: evict}
}

// caused reports whether a shutdown has ended a process that has just exited,
// after running for this long. It waits for signals that may be on their way.
func (s *shutdown) caused(v api.Verdict, ran time.Duration) bool {
	terminated := v.ExitCode == api.ExitSignal+int(syscall.SIGTERM)
	doubt := exitDoubt
	switch {
	case terminated:
		doubt = signalSpread
	case v.State == protocol.Succeeded:
		doubt = min(exitDoubt, ran/50) // so that short jobs keep their rate
	}
	select {
	case <-s.asked.Done():
	case <-time.After(doubt):
	}
	if s.asked.Err() != nil {
		if terminated {
			return true
		}
		<-s.settled.Done()
	}
	return s.evicting.Err() != nil
}
