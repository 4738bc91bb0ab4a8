package pool

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gridstage/gridstage/bus"
)

// An instance is one process, from its launch to its death.
type instance struct {
	process            Process
	rounds, heartbeats *bus.Peer
	patience           Patience

	life context.Context // done, with the reason, when the process is gone or given up
	end  context.CancelCauseFunc
	gone chan struct{}
}

// A death says why a process is gone or was given up.
type death struct{ cause error }

func (d *death) Error() string { return fmt.Sprintf("its process died (%v)", d.cause) }

func (d *death) Unwrap() error { return d.cause }

func (p *Pool) launch(ctx context.Context, a Assignment) (in *instance, err error) {
	// Each process has a subject of its own, so a late reply of a dead one
	// reaches nobody.
	a.Subject = fmt.Sprintf("%s.%d", p.prefix, p.launches.Add(1))
	in = &instance{patience: p.config.Patience.orDefault(), gone: make(chan struct{})}
	if in.rounds, err = p.config.Conn.Dial(a.Subject); err != nil {
		return nil, err
	}
	if in.heartbeats, err = p.config.Conn.Dial(heartbeatSubject(a.Subject)); err != nil {
		in.rounds.Close()
		return nil, err
	}
	ctx, stop := p.config.Conn.Watch(ctx) // a launcher may wait for a host over this bus
	defer stop()
	if in.process, err = p.config.Launcher.Launch(ctx, a); err != nil {
		in.hangUp()
		return nil, err
	}
	in.life, in.end = context.WithCancelCause(context.Background())
	go func() {
		cause := in.process.Wait()
		if !errors.Is(cause, bus.ErrRefused) { // which the next process would meet too
			cause = &death{cause}
		}
		in.end(cause)
		close(in.gone)
	}()
	return in, nil
}

// call sends a request and returns its reply. A quick reply costs no liveness check.
func (in *instance) call(ctx context.Context, request []byte) ([]byte, error) {
	// A round that is given up leaves the process in an unknown state.
	defer context.AfterFunc(ctx, in.process.Kill)()

	pending, answered := context.WithCancel(context.Background())
	watched := make(chan struct{})
	slow := time.AfterFunc(in.patience.Interval, func() {
		defer close(watched)
		if err := in.checkLiveness(pending, in.patience); err != nil {
			in.end(&death{err})
		}
	})
	reply, err := in.rounds.Call(in.life, request)
	answered()
	if !slow.Stop() {
		<-watched
	}
	return reply, err
}

// retire ends the process, and waits until it is gone.
func (in *instance) retire() {
	in.process.Kill()
	<-in.gone
	in.hangUp()
}

func (in *instance) hangUp() {
	in.rounds.Close()
	in.heartbeats.Close()
}
