package host

import (
	"fmt"
	"math/rand/v2"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/base/seed"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/protocol"
)

// A cell holds one actor, and is its actors.Context.
type cell struct {
	host     *Host // the last that has run it
	self     protocol.Address
	actor    actors.Actor
	seq      uint64
	settling bool
	stopped  bool
	rand     *rand.Rand
	// foreign says that the actor is a user's own. Where messages have bytes it shares
	// none, so that changing one by mistake cannot make the run differ from its trace.
	foreign bool

	promiser actors.Promiser // nil if the actor is none
	// promise is the last that was reported, and changed says that it may not hold any more.
	promise actors.Promise
	changed bool
}

func (c *cell) Self() protocol.Address { return c.self }

func (c *cell) Now() protocol.Time { return c.host.now }

func (c *cell) Send(to protocol.Address, msg protocol.Message) { c.post(c.host.now, to, msg, false) }

func (c *cell) SendAt(at protocol.Time, to protocol.Address, msg protocol.Message) actors.Ticket {
	return c.post(max(at, c.host.now), to, msg, false)
}

func (c *cell) Spawn(name string, config protocol.Message) protocol.Address {
	child := c.self.Child(name)
	c.post(c.host.now, child, config, true)
	return child
}

func (c *cell) post(at protocol.Time, to protocol.Address, msg protocol.Message, spawn bool) actors.Ticket {
	c.seq++
	kind := msg.Kind()
	var body []byte
	if !c.host.config.ByReference {
		var err error
		if body, err = protocol.Encode(msg); err != nil {
			panic(fmt.Sprintf("message %q cannot be encoded: %v", kind, err))
		}
		if c.foreign {
			msg = nil
		}
	}
	effects := c.host.effects
	effects.Sends = append(effects.Sends, protocol.Envelope{
		Time: at, From: c.self, Seq: c.seq, To: to, Kind: kind, Spawn: spawn, Body: body, Message: msg,
	})
	return actors.Ticket{At: at, Seq: c.seq}
}

func (c *cell) Withdraw(t actors.Ticket) {
	if t.At > c.host.now {
		effects := c.host.effects
		effects.Withdrawn = append(effects.Withdrawn, clock.Withdrawal{From: c.self, At: t.At, Seq: t.Seq})
	}
}

func (c *cell) Settle(level actors.Level) {
	if !c.settling {
		c.settling = true
		effects := c.host.effects
		effects.Settling = append(effects.Settling, clock.Settling{Actor: c.self, Level: level})
	}
}

func (c *cell) Stop() {
	if !c.stopped {
		c.stopped = true
		h := c.host
		delete(h.cells, c.self)
		h.effects.Stopped = append(h.effects.Stopped, c.self)
	}
}

func (c *cell) Rand() *rand.Rand {
	if c.rand == nil {
		c.rand = seed.Rand(c.host.config.Seed, string(c.self))
	}
	return c.rand
}

func (c *cell) Log() *zap.Logger {
	if c.host.quiet {
		return zap.NewNop()
	}
	return c.host.config.Log.With(zap.String("actor", string(c.self)), zap.Stringer("at", c.host.now))
}
