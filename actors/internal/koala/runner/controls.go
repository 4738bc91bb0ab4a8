package runner

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors/dynaco"
	"github.com/gridstage/gridstage/actors/internal/koala/vector"
	"github.com/gridstage/gridstage/protocol"
)

// controls implements dynaco.Controls. It trusts no size that it is given.
type controls struct{ a *adapter }

func (c controls) Ask(sizes []int) error {
	a := c.a
	if err := a.check("ask for", sizes, a.sizes(func(p *part) int { return p.Max })); err != nil {
		return err
	}
	a.ctx.Send(protocol.Koala, &protocol.Ask{Job: a.job.ID, To: slices.Clone(sizes)})
	return nil
}

func (c controls) Claim(sizes []int) error {
	a, s := c.a, c.a.state()
	if err := a.check("claim", sizes, vector.Plus(s.Held, s.Offered)); err != nil {
		return err
	}
	missing := vector.Minus(sizes, vector.Min(sizes, s.Held))
	until := a.expectedEnd(sizes).Add(a.job.Request.Malleable.ResizeCost)
	for i, n := range missing {
		if n > 0 {
			a.claim(i, n, 0, until)
		}
	}
	a.handBack(vector.Minus(s.Offered, missing), a.reason)
	a.offered = nil
	if a.then == "" {
		a.then = dynaco.Obtained
	}
	return nil
}

func (c controls) Agree() { c.a.app.agree(c.a.ctx) }

func (c controls) Redistribute(sizes []int) error {
	a := c.a
	if err := a.check("run on", sizes, a.sizes(holding)); err != nil {
		return err
	}
	from := a.sizes(using)
	change := vector.Sum(sizes) - vector.Sum(from)
	if change > 0 {
		a.past.Tally.Grows++
	} else if change < 0 {
		a.past.Tally.Shrinks++
	}
	until, done := a.app.resize(a.ctx, a.layout(sizes))
	for i, p := range a.parts {
		p.used = p.pick(sizes[i])
	}
	a.halted = false
	a.ctx.Send(protocol.Record, &protocol.Resized{
		Job: a.job.ID, From: from, To: slices.Clone(sizes), Until: until, Done: done, Why: a.cause.Why,
	})
	return nil
}

func (c controls) Release() {
	c.a.giveUp(func(p *part) protocol.NodeSet { return p.held.Minus(p.used) }, c.a.cause.Why)
}

// check returns an error unless sizes are within limits and the job's bounds.
func (a *adapter) check(verb string, sizes, limits []int) error {
	m := a.job.Request.Malleable
	switch {
	case len(sizes) != len(limits) || slices.Min(sizes) < 0 || !vector.Within(sizes, limits):
		return fmt.Errorf("it cannot %s %v nodes: its components can have up to %v", verb, sizes, limits)
	case vector.Sum(sizes) < m.Min || vector.Sum(sizes) > m.Max:
		return fmt.Errorf("it cannot %s %d nodes: it needs from %d to %d", verb, vector.Sum(sizes), m.Min, m.Max)
	}
	return nil
}
