package pool

import (
	"context"
	"sync"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/kernel/ahead"
	"github.com/gridstage/gridstage/emulate/internal/kernel/host"
	"github.com/gridstage/gridstage/protocol"
)

// A process whose windows have busyWindow messages would spend a tenth of its time on
// collecting its small heap. Memory that is never touched makes that rarer by headroom.
const (
	busyWindow = 64
	headroom   = 8 << 20
)

// serve hosts the actors that a pool sends to this process, until ctx is done.
func serve(ctx context.Context, conn *bus.Conn, a Assignment, registry *actors.Registry, log *zap.Logger) error {
	ctx, stop := context.WithCancelCause(ctx)
	var (
		wg      sync.WaitGroup
		current activity
	)
	defer wg.Wait()
	defer stop(nil)
	wg.Go(func() {
		stop(conn.Serve(ctx, heartbeatSubject(a.Subject), func([]byte) ([]byte, error) { return protocol.Encode(current.heartbeat()) }))
	})

	h := host.New(host.Config{Registry: registry, Seed: a.Seed, Log: log})
	performer := ahead.NewPerformer(h)
	var reply ahead.Reply
	var ballast []byte
	return conn.Serve(ctx, a.Subject, func(data []byte) ([]byte, error) {
		current.edges.Add(1)
		defer current.edges.Add(1)
		var r request
		if err := protocol.Decode(data, &r); err != nil {
			return nil, err
		}
		if ballast == nil && len(r.PostDated) >= busyWindow {
			ballast = make([]byte, headroom)
		}
		h.SetQuiet(r.Past)
		reply.Reset()
		performer.Play(&r.Window, &reply)
		return protocol.Encode(&reply)
	})
}
