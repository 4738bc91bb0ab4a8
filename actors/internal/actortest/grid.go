package actortest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// A grid delivers messages by their time, and then in the order of their sending.
type grid struct {
	registry *actors.Registry
	cells    map[protocol.Address]*cell
	now      protocol.Time
	sent     uint64
	pending  []delivery
	settling []*cell
	// heard sees each message that an actor has sent, and failed the error of an actor.
	heard  func(*protocol.Envelope)
	failed func(protocol.Address, error)
}

type delivery struct {
	protocol.Envelope
	// scripted says that the script has the message already.
	scripted bool
}

func (g *grid) input(e protocol.Envelope, body string) error {
	e.Time, e.Message = g.now, g.registry.NewMessage(e.Kind)
	if e.Message == nil {
		return fmt.Errorf("no message is of the kind %q", e.Kind)
	}
	g.post(delivery{e, true})
	return parse(body, e.Message)
}

func (g *grid) post(d delivery) actors.Ticket {
	g.sent++
	d.Seq = g.sent
	i := sort.Search(len(g.pending), func(i int) bool { return g.pending[i].Time > d.Time })
	g.pending = slices.Insert(g.pending, i, d)
	return actors.Ticket{At: d.Time, Seq: d.Seq}
}

// playThrough plays the instants up to a time, each until it has settled.
func (g *grid) playThrough(last protocol.Time) {
	for g.now <= last {
		switch {
		case len(g.pending) > 0 && g.pending[0].Time <= g.now:
			d := g.pending[0]
			g.pending = g.pending[1:]
			g.deliver(d)
		case len(g.settling) > 0:
			g.wakeLowest()
		case len(g.pending) > 0 && g.pending[0].Time <= last:
			g.now = g.pending[0].Time
		default:
			return
		}
	}
}

func (g *grid) wakeLowest() {
	lowest := slices.MinFunc(g.settling, func(a, b *cell) int { return cmp.Compare(a.level, b.level) }).level
	g.settling = slices.DeleteFunc(g.settling, func(c *cell) bool {
		if c.level == lowest {
			g.post(delivery{protocol.Envelope{Time: g.now, From: protocol.Clock, To: c.self, Message: &protocol.Settled{}}, true})
		}
		return c.level == lowest
	})
}

func (g *grid) deliver(d delivery) {
	if !d.scripted {
		g.heard(&d.Envelope)
	}
	var err error
	if d.Spawn {
		c := &cell{grid: g, self: d.To, rand: rand.New(rand.NewPCG(1, 1))}
		g.cells[d.To] = c
		c.actor, err = g.registry.Build(c, d.Message)
	} else if c := g.cells[d.To]; c != nil {
		err = c.actor.Receive(c, d.From, d.Message)
	}
	if err != nil {
		g.failed(d.To, err)
		delete(g.cells, d.To)
	}
}

// A cell is an actor and its actors.Context.
type cell struct {
	grid  *grid
	self  protocol.Address
	actor actors.Actor
	rand  *rand.Rand
	level actors.Level
}

func (c *cell) Self() protocol.Address { return c.self }
func (c *cell) Now() protocol.Time     { return c.grid.now }
func (c *cell) Rand() *rand.Rand       { return c.rand }
func (*cell) Log() *zap.Logger         { return zap.NewNop() }
func (c *cell) Stop()                  { delete(c.grid.cells, c.self) }

func (c *cell) Send(to protocol.Address, msg protocol.Message) { c.SendAt(0, to, msg) }

func (c *cell) SendAt(at protocol.Time, to protocol.Address, msg protocol.Message) actors.Ticket {
	return c.grid.post(delivery{Envelope: protocol.Envelope{Time: max(at, c.Now()), From: c.self, To: to, Message: msg}})
}

func (c *cell) Withdraw(t actors.Ticket) {
	c.grid.pending = slices.DeleteFunc(c.grid.pending, func(d delivery) bool { return d.Seq == t.Seq && t.At > c.Now() })
}

func (c *cell) Settle(level actors.Level) {
	if !slices.Contains(c.grid.settling, c) {
		c.level, c.grid.settling = level, append(c.grid.settling, c)
	}
}

func (c *cell) Spawn(name string, config protocol.Message) protocol.Address {
	child := c.self.Child(name)
	c.grid.post(delivery{Envelope: protocol.Envelope{Time: c.Now(), From: c.self, To: child, Spawn: true, Message: config}})
	return child
}
