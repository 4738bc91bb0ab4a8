package koala

import (
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/external"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// RegisterNaive replaces KOALA by one that takes no shortcut. It hears every report,
// decides after every message, serves every queued job, and knows nothing of its policies.
func RegisterNaive(r *actors.Registry) {
	actors.Register(r, func(ctx actors.Context, config *protocol.KoalaConfig) (actors.Actor, error) {
		loud := *config
		loud.NoLatency = false
		k := newKoala(ctx, &loud, external.NewLine(ctx, r))
		k.placement, k.resize = struct{ policy.Placement }{k.placement}, struct{ policy.Resize }{k.resize}
		return naive{k}, nil
	})
}

type naive struct{ *koala }

func (n naive) Receive(ctx actors.Context, from protocol.Address, msg protocol.Message) error {
	n.restless, n.queue.fresh = true, slices.Clone(n.queue.jobs)
	return n.koala.Receive(ctx, from, msg)
}
