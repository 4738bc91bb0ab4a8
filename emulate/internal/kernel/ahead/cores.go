package ahead

import (
	"context"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/kernel/host"
	"github.com/gridstage/gridstage/protocol"
)

const (
	// leastShared is how many messages make a window worth handing to other cores.
	leastShared = 64
	// longestRest is the most steps between two looks for such a window.
	longestRest = 1024
)

// Cores is a clock.Stage for the actors of one host, which has closed pairs play ahead
// on several cores while their work is worth it. All else is played by the host as usual.
// No input may come unasked.
type Cores struct {
	host  *host.Host
	stage *Stage
	cores []*core
	least int
	gauge gauge
	pairs int // that have been given a core

	// After a look that has found no window, rest steps pass until the next.
	rest, lastRest int
	promises       []host.Promised
}

// NewCores returns a stage that uses n cores. Close it.
func NewCores(h *host.Host, n int) *Cores {
	c := &Cores{host: h, stage: NewStage(Config{LookAhead: true}), least: leastShared, gauge: gauge{cores: n}}
	for range n {
		c.cores = append(c.cores, newCore(h.Sibling()))
	}
	return c
}

// Play implements clock.Stage.
func (c *Cores) Play(ctx context.Context, round *clock.Round, effects *clock.Effects) error {
	if c.stage.closed != nil && round.Envelopes[0].Time >= c.stage.closed.horizon {
		if err := c.leave(ctx, round.Envelopes[0].Time); err != nil {
			return err
		}
	}
	c.gauge.count(len(round.Envelopes))
	switch {
	case c.stage.closed == nil && c.gauge.isDue():
		began := time.Now()
		c.host.Deliver(round.Envelopes, effects)
		c.gauge.add(len(round.Envelopes), time.Since(began))
	case c.stage.closed != nil || c.gauge.heavy && c.enter(ctx, round):
		return c.stage.play(ctx, round, effects)
	default:
		c.host.Deliver(round.Envelopes, effects)
	}
	return nil
}

// enter reports whether it has begun a closed window at this round.
func (c *Cores) enter(ctx context.Context, round *clock.Round) bool {
	c.rest--
	if c.rest >= 0 || round.Rest == nil {
		return false
	}
	c.seatPromisers()
	if c.stage.enterClosed(ctx, round, c.least) {
		c.lastRest = 0
		return true
	}
	c.rest, c.lastRest = c.lastRest, min(c.lastRest+c.lastRest/4+1, longestRest)
	return false
}

// seatPromisers brings the seats up to date. An actor that promises nothing needs none.
func (c *Cores) seatPromisers() {
	seats := c.stage.seats
	c.promises = c.host.AppendPromises(c.promises[:0])
	for _, p := range c.promises {
		switch {
		case p.Partner == "" && len(p.Absorbs) == 0 && !p.Gathers:
			if seats[p.Actor] != nil {
				c.stage.unseat(p.Actor)
			}
			continue
		case seats[p.Actor] != nil:
		case seats[p.Partner] != nil:
			c.stage.seat(p.Actor, seats[p.Partner].place.Place)
		default:
			c.stage.seat(p.Actor, c.cores[c.pairs%len(c.cores)])
			c.pairs++
		}
		c.stage.setPromise(p.Actor, p.Promise)
		c.host.Share(p.Actor, seats[p.Actor].place.Place.(*core).host)
	}
}

// leave ends the closed window, and leaves no message waiting that the host would miss.
func (c *Cores) leave(ctx context.Context, now protocol.Time) error {
	if err := c.stage.leaveClosed(ctx, now); err != nil {
		return err
	}
	for _, p := range c.stage.places {
		if len(p.absorbed) > 0 {
			p.window = Window{Absorbed: p.absorbed}
			if err := p.playWindow(ctx); err != nil {
				return err
			}
			c.stage.notePromises(p.script.reply.Promises)
		}
	}
	return nil
}

// Close waits until no actor is at work.
func (c *Cores) Close() { c.stage.Close() }
