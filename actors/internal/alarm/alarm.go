// Package alarm gives an actor one timer that it can move.
package alarm

import (
	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// Ring is the message that an Alarm sends to its actor. An alarm that was moved
// at the very instant it was due still rings, so a Ring is only a hint to look
// at the time.
type Ring struct{}

// Kind implements protocol.Message.
func (*Ring) Kind() string { return "alarm" }

// Alarm rings at one time. The zero Alarm is off.
type Alarm struct{ ticket actors.Ticket }

// Set moves the alarm. A time that is not ahead, or Never, turns it off.
func (a *Alarm) Set(ctx actors.Context, at protocol.Time) {
	if at == a.ticket.At {
		return
	}
	ctx.Withdraw(a.ticket)
	a.ticket = actors.Ticket{}
	if at > ctx.Now() && at != protocol.Never {
		a.ticket = ctx.SendAt(at, ctx.Self(), &Ring{})
	}
}
