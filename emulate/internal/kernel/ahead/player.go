package ahead

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/protocol"
)

// A player orders the steps of a window, and brings the horizon nearer when a message
// leaves. It delivers nothing itself.
type player struct {
	// promise returns nil for an actor that is elsewhere.
	promise func(protocol.Address) *actors.Promise

	agenda          clock.Agenda
	first           []protocol.Envelope
	now, horizon    protocol.Time
	closed, latency bool
}

func (p *player) begin(w *Window) {
	p.first, p.now, p.horizon, p.closed, p.latency = w.Step, w.Now, w.Horizon, w.Closed, w.Latency
	p.agenda.Restart(w.Now)
	for i := range w.PostDated {
		p.agenda.Post(&w.PostDated[i])
	}
	p.agenda.Settle(w.Settling)
}

// more reports whether a step is left before the horizon.
func (p *player) more() bool {
	next, _ := p.agenda.Next()
	return len(p.first) > 0 || next < p.horizon
}

// take returns the next step, or none at the horizon.
func (p *player) take() []protocol.Envelope {
	step := p.first
	if len(step) > 0 {
		p.first = nil
		return step
	}
	if !p.more() {
		return nil
	}
	step = p.agenda.Take()
	p.now = step[0].Time
	isElsewhere := func(e protocol.Envelope) bool { return p.promise(e.To) == nil }
	if step[0].From == protocol.Clock && slices.ContainsFunc(step, isElsewhere) {
		p.horizon = p.now
		return slices.DeleteFunc(step, isElsewhere)
	}
	return step
}

// apply takes the effects of the last step. It returns a broken promise, if there is one.
func (p *player) apply(effects *clock.Effects) (breach string) {
	if effects.Failure != nil || len(effects.Stopped) > 0 {
		p.horizon = p.now
		if p.closed && effects.Failure == nil {
			return fmt.Sprintf("%s has stopped", effects.Stopped[0])
		}
		return ""
	}
	for i := range effects.Sends {
		e := &effects.Sends[i]
		stays, allowed := p.route(e)
		switch {
		case !allowed:
			return fmt.Sprintf("%s has sent %q to %s", e.From, e.Kind, e.To)
		case stays && e.Time < p.horizon:
			p.agenda.Post(e)
		}
	}
	for _, w := range effects.Withdrawn {
		if w.At < p.horizon {
			p.agenda.Withdraw(w)
		}
	}
	p.agenda.Settle(effects.Settling)
	return ""
}

// route reports whether a message is the player's to deliver, and whether its sender's
// promise allows it. One that may come back in another form ends the window at its time.
func (p *player) route(e *protocol.Envelope) (stays, allowed bool) {
	if e.To == protocol.Record {
		return false, true
	}
	if e.To == e.From {
		return true, true
	}
	promise := p.promise(e.From)
	toPartner := e.To == promise.Partner && !e.Spawn
	if p.closed && !toPartner {
		return false, slices.Contains(promise.Notices, actors.Notice{To: e.To, Kind: e.Kind})
	}
	if e.Spawn || p.latency && !toPartner || p.promise(e.To) == nil {
		p.horizon = min(p.horizon, e.Time)
		return false, true
	}
	return true, true
}
