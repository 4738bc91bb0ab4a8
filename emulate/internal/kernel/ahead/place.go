package ahead

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/protocol"
)

// A Place is where some actors run together, such as a process.
type Place interface {
	// Play has a Performer play a window. It may be called while the clock is at an
	// earlier step, and at the same time as Taken.
	Play(ctx context.Context, w *Window) (*Reply, error)
	// Recover is called after Play has failed for cause, once the clock has come to a step
	// that the place has not answered. It rebuilds the actors from all their earlier
	// messages and plays that one step, or returns why it cannot.
	Recover(ctx context.Context, step []protocol.Envelope, cause error) (*Reply, error)
	// Taken is told the effects of each step as the clock takes them.
	Taken(effects *clock.Effects)
}

// A place is a Place and what the stage knows of it.
type place struct {
	Place
	actors int
	// part is what the place gets in this step, and absorbed what it has still to get of earlier ones.
	part, absorbed []protocol.Envelope
	absorbable     int // in part
	window         Window
	script         script
	// lane is set while the place plays a closed window.
	lane *lane

	// lost is why Play has failed, until the place has recovered. It then plays some steps
	// singly, which wary counts, since one of them may be what it has failed at.
	lost error
	wary int
}

func (p *place) mayPlayAhead() bool { return p.lost == nil && p.wary == 0 }

// playWindow loads the script with the reply to p.window, or to its step alone if the place has to recover.
func (p *place) playWindow(ctx context.Context) (err error) {
	var reply *Reply
	p.wary = max(p.wary-1, 0)
	if p.lost == nil {
		reply, p.lost = p.Play(ctx, &p.window)
		if p.lost != nil && p.window.Horizon > p.window.Now {
			p.wary = maxAlone + len(p.window.PostDated)
		}
	}
	if p.lost != nil {
		if reply, err = p.Recover(ctx, p.part, p.lost); err != nil {
			return err
		}
	}
	if reply.Breach != nil {
		return reply.Breach
	}
	p.absorbed, p.lost = p.absorbed[:0], nil
	p.script.load(reply)
	return nil
}

// together calls play for all places at once. The first error ends the round, even if
// another place would never answer.
func together[P any](ctx context.Context, places []P, play func(context.Context, P) error) error {
	if len(places) == 1 {
		return play(ctx, places[0])
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, p := range places {
		group.Go(func() error { return play(ctx, p) })
	}
	return group.Wait()
}
