package pool

import (
	"context"
	"fmt"
	"time"

	"github.com/gridstage/gridstage/bus"
)

// A worker is one process, from its launch to its death.
type worker struct {
	process        Process
	rounds, pulses *bus.Peer
	patience       Patience

	life context.Context // done, with a *death, when the process is gone or given up
	end  context.CancelCauseFunc
	gone chan struct{}
}

type death struct{ cause error }

func (d *death) Error() string { return fmt.Sprintf("its process died (%v)", d.cause) }

func (d *death) Unwrap() error { return d.cause }

func (p *Pool) launch(ctx context.Context, a Assignment) (w *worker, err error) {
	// Each process has a subject of its own, so a late reply of a dead one
	// reaches nobody.
	a.Subject = fmt.Sprintf("%s.%d", p.prefix, p.launches.Add(1))
	w = &worker{patience: p.config.Patience.orDefault(), gone: make(chan struct{})}
	if w.rounds, err = p.config.Conn.Dial(a.Subject); err != nil {
		return nil, err
	}
	if w.pulses, err = p.config.Conn.Dial(pulseSubject(a.Subject)); err != nil {
		w.rounds.Close()
		return nil, err
	}
	if w.process, err = p.config.Launcher.Launch(ctx, a); err != nil {
		w.hangUp()
		return nil, err
	}
	w.life, w.end = context.WithCancelCause(context.Background())
	go func() {
		w.end(&death{w.process.Wait()})
		close(w.gone)
	}()
	return w, nil
}

// call sends a request and returns its reply. A quick reply costs no watch.
func (w *worker) call(ctx context.Context, request []byte) ([]byte, error) {
	// A round that is given up leaves the process in an unknown state.
	defer context.AfterFunc(ctx, w.process.Kill)()

	pending, answered := context.WithCancel(context.Background())
	watched := make(chan struct{})
	slow := time.AfterFunc(w.patience.Beat, func() {
		defer close(watched)
		if err := w.watch(pending, w.patience); err != nil {
			w.end(&death{err})
		}
	})
	reply, err := w.rounds.Call(w.life, request)
	if answered(); !slow.Stop() {
		<-watched
	}
	return reply, err
}

// retire ends the process, and waits until it is gone.
func (w *worker) retire() {
	w.process.Kill()
	<-w.gone
	w.hangUp()
}

func (w *worker) hangUp() {
	w.rounds.Close()
	w.pulses.Close()
}
