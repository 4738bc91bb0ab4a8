package ahead_test

import (
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// A note carries a hash of all that its sender has heard, so any change in the order
// of an actor's messages shows in the trace.
type note struct{ Heard uint32 }

func (*note) Kind() string { return "note" }

// A role spawns an erratic actor.
type role struct {
	Partner protocol.Address
	// Fault is "", or how the actor breaks its promise.
	Fault string
	// Energy is how many messages it may send.
	Energy int
}

func (*role) Kind() string { return "role" }

const hub, owner protocol.Address = "hub", "owner"

var (
	paired   = []protocol.Address{"a1", "a2", "b1", "b2", "c1", "c2"}
	everyone = append([]protocol.Address{hub, owner, "user", "nobody", "user/child", protocol.Record}, paired...)
	outdated = new(protocol.Outdated).Kind()
)

// An erratic actor does at random all that its promise allows. The hub absorbs notices,
// and the owner gathers the ends of its jobs.
// One with a partner keeps to it, except for a while after a note from a third actor.
type erratic struct {
	role
	self    protocol.Address
	heard   uint32
	tickets []actors.Ticket
	// loud counts the messages until it keeps to its partner again.
	loud     int
	informed bool
	// jobs counts the jobs that the owner has to hear of, or that another has of it.
	jobs    int
	spawned bool
}

func newRegistry() *actors.Registry {
	r := new(actors.Registry)
	actors.Register(r, func(ctx actors.Context, config *role) (actors.Actor, error) {
		e := &erratic{role: *config, self: ctx.Self()}
		for range 6 {
			e.send(ctx, ctx.Now()+protocol.Time(ctx.Rand().IntN(200)), true)
		}
		return e, nil
	})
	return r
}

func (e *erratic) Promise() (promise actors.Promise) {
	switch {
	case e.self == hub:
		promise.Absorbs = []string{outdated}
	case e.self == owner:
		promise.Gathers = true
	case e.Partner != "" && e.loud == 0:
		promise.Partner = e.Partner
		if e.informed {
			promise.Notices = []actors.Notice{{To: hub, Kind: outdated}}
		}
		if e.jobs > 0 {
			promise.Notices = append(promise.Notices, actors.Notice{To: owner, Kind: new(protocol.Ended).Kind()})
		}
	}
	return promise
}

func (e *erratic) Receive(ctx actors.Context, from protocol.Address, msg protocol.Message) error {
	e.heard = crc32.Update(e.heard, crc32.IEEETable, fmt.Append(nil, int64(ctx.Now()), from, describe(msg)))
	r := ctx.Rand()
	if msg.Kind() == outdated && e.self == hub && e.Fault != "answers" {
		return nil
	}
	if !e.tendJobs(ctx, from, msg) {
		return nil
	}
	if !isRoutine(msg) && from != e.Partner && from != e.self {
		e.loud, e.informed = r.IntN(3), r.IntN(2) == 0
	} else {
		e.loud = max(e.loud-1, 0)
	}
	free := e.Partner == "" || e.loud > 0
	for range r.IntN(3) {
		e.send(ctx, ctx.Now()+protocol.Time(r.IntN(2)*r.IntN(20)), free || e.Fault == "strays")
	}
	if e.informed && r.IntN(3) == 0 {
		ctx.Send(hub, &protocol.Outdated{})
		e.informed = r.IntN(2) == 0
	}
	if len(e.tickets) > 0 && r.IntN(4) == 0 {
		ctx.Withdraw(e.tickets[len(e.tickets)-1-r.IntN(min(len(e.tickets), 4))])
	}
	if r.IntN(3) == 0 {
		ctx.Settle(actors.Level(1 + r.IntN(2)))
	}
	switch {
	case e.self == "user" && !e.spawned && r.IntN(4) == 0:
		e.spawned = true
		ctx.Spawn("child", &role{Energy: 12})
	case e.self == "user/child" && r.IntN(4) == 0, e.Fault == "stops" && ctx.Now() > 50:
		ctx.Stop()
	case e.Fault == "fails" && ctx.Now() > 50:
		return errors.New("as asked")
	}
	return nil
}

// tendJobs gives out, takes and ends the owner's jobs, and reports whether the actor may do more.
func (e *erratic) tendJobs(ctx actors.Context, from protocol.Address, msg protocol.Message) bool {
	r := ctx.Rand()
	switch m := msg.(type) {
	case *protocol.Ended:
		e.jobs--
		if e.jobs > 0 && e.Fault != "hurries" {
			return false
		}
	case *protocol.Submit:
		if from == owner && m.Jobs[0].Owner == owner {
			e.jobs++
		}
	}
	if e.self != owner && e.jobs > 0 && r.IntN(6) == 0 {
		e.jobs--
		ctx.Send(owner, &protocol.Ended{})
	}
	for e.self == owner && e.jobs < 5 && e.Energy > 0 {
		e.jobs, e.Energy = e.jobs+1, e.Energy-1
		ctx.Send(paired[r.IntN(len(paired))], &protocol.Submit{Jobs: []protocol.Job{{Owner: owner}}})
	}
	return true
}

func describe(msg protocol.Message) string {
	switch m := msg.(type) {
	case *note:
		return fmt.Sprint(m.Heard)
	case *protocol.Cancel:
		return "cancel " + string(m.Job)
	case *protocol.Submit:
		return "submit " + string(m.Jobs[0].ID)
	}
	return msg.Kind()
}

func isRoutine(msg protocol.Message) bool {
	switch m := msg.(type) {
	case *protocol.Submit:
		return m.Jobs[0].Owner == ""
	case *protocol.Cancel, *protocol.Settled:
		return true
	}
	return false
}

func (e *erratic) send(ctx actors.Context, at protocol.Time, toAnyone bool) {
	if e.Energy == 0 {
		return
	}
	e.Energy--
	r := ctx.Rand()
	to := []protocol.Address{e.self, e.Partner, e.Partner, protocol.Record}[r.IntN(4)]
	if toAnyone {
		to = everyone[r.IntN(len(everyone))]
	}
	id := protocol.JobID(fmt.Sprint(e.heard))
	msg := []protocol.Message{
		&note{e.heard}, &protocol.Cancel{Job: id}, &protocol.Submit{Jobs: []protocol.Job{{ID: id}}},
		&protocol.Submit{Jobs: []protocol.Job{{ID: id, Owner: hub}}},
	}[r.IntN(4)]
	ticket := ctx.SendAt(at, to, msg)
	if e.Partner == "" || to == e.self || to == e.Partner || to == hub || e.Fault == "withdraws" {
		e.tickets = append(e.tickets, ticket)
	}
}
