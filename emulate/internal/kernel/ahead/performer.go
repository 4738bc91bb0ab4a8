package ahead

import (
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/kernel/host"
)

// stepsPerReply bounds a reply, so that the clock can take one while the next is played.
const stepsPerReply = 512

// A Performer is the far end of a Place: it plays windows on a host.
type Performer struct {
	host   *host.Host
	player player
}

// NewPerformer returns the performer of a host's actors.
func NewPerformer(h *host.Host) *Performer {
	return &Performer{host: h, player: player{promise: h.Promise}}
}

// Play plays a window, or the first part of it, into an empty reply.
func (p *Performer) Play(w *Window, reply *Reply) {
	for i := range w.Absorbed {
		p.host.Deliver(w.Absorbed[i:i+1], &reply.Effects)
		if reply.Failure != nil {
			reply.Breach = reply.Failure
			return
		}
		if len(reply.Sends)+len(reply.Withdrawn)+len(reply.Settling)+len(reply.Stopped) > 0 {
			reply.Breach = failureAt(&w.Absorbed[i], "it has promised to absorb that kind of message, and has acted on it")
			return
		}
	}
	if !w.Resume {
		p.player.begin(w)
	}
	var effects clock.Effects
	for len(reply.Steps) < stepsPerReply {
		step := p.player.take()
		if len(step) == 0 {
			break
		}
		p.host.Deliver(step, &reply.Effects)
		reply.EndStep(step)
		reply.effectsOf(len(reply.Steps)-1, &effects)
		breach := p.player.apply(&effects)
		if breach != "" {
			reply.Breach = failureAt(&step[0], "against its promise, "+breach)
			return
		}
	}
	reply.More = p.player.more()
	if reply.Failure == nil { // or the actor may be in no state to promise
		reply.Promises = p.host.AppendPromises(reply.Promises)
	}
}
