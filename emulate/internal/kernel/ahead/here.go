package ahead

import (
	"context"

	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/kernel/host"
	"github.com/gridstage/gridstage/protocol"
)

// Here returns a Place for the actors of a host in this process.
func Here(h *host.Host) Place { return newCore(h) }

// A core is a Place in this process.
type core struct {
	*Performer
	// spare holds replies that the clock is done with.
	spare chan *Reply
}

func newCore(h *host.Host) *core { return &core{NewPerformer(h), make(chan *Reply, repliesAhead)} }

func (c *core) Play(_ context.Context, w *Window) (*Reply, error) {
	var reply *Reply
	select {
	case reply = <-c.spare:
	default:
		reply = new(Reply)
	}
	c.Performer.Play(w, reply)
	return reply, nil
}

func (c *core) recycle(reply *Reply) {
	reply.Reset()
	select {
	case c.spare <- reply:
	default:
	}
}

func (*core) Recover(_ context.Context, _ []protocol.Envelope, cause error) (*Reply, error) {
	return nil, cause
}

func (*core) Taken(*clock.Effects) {}
