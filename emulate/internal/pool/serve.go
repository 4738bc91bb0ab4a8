package pool

import (
	"context"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/clock"
	"github.com/gridstage/gridstage/emulate/internal/host"
	"github.com/gridstage/gridstage/protocol"
)

// Serve hosts the actors that a pool sends to this process, until ctx is done.
func Serve(ctx context.Context, conn *bus.Conn, a Assignment, registry *actors.Registry, log *zap.Logger) error {
	h := host.New(host.Config{Registry: registry, Seed: a.Seed, Log: log})
	var effects clock.Effects
	return conn.Serve(ctx, a.Subject, func(data []byte) ([]byte, error) {
		var r request
		if err := protocol.Decode(data, &r); err != nil {
			return nil, err
		}
		h.SetQuiet(r.Past)
		effects.Reset()
		if err := h.Play(ctx, &r.Round, &effects); err != nil {
			return nil, err
		}
		return protocol.Encode(&effects)
	})
}
