package runner

import (
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// A resumable is a real command that is malleable. It adapts by saving its state
// and exiting, and goes on as a new attempt on the nodes that it has then. The
// state itself is the world's business, and never comes among the actors.
type resumable struct {
	program
	past *protocol.Past // whose Attempts it keeps up
	on   layout
	// asked says that this attempt has been told to suspend, and saved that it has.
	asked, saved bool
}

func newResumable(job *protocol.Job, past *protocol.Past) *resumable {
	return &resumable{program: program{job: job}, past: past}
}

func (r *resumable) start(ctx actors.Context, attempt int, l layout) {
	r.on, r.asked, r.saved = l, false, false
	r.program.start(ctx, attempt, l)
}

func (r *resumable) receive(from protocol.Address, msg protocol.Message) error {
	done, ok := msg.(*protocol.Done)
	if !ok {
		return actors.Unexpected(msg)
	}
	for _, exit := range done.Exits {
		switch {
		case exit.Attempt != r.attempt || !slices.Contains(r.running, from): // it was halted
		case exit.State == protocol.Suspended:
			r.saved = true
			r.running = slices.DeleteFunc(r.running, func(site protocol.Address) bool { return site == from })
		default:
			return r.program.receive(from, msg)
		}
	}
	return nil
}

func (r *resumable) exit(now protocol.Time) (protocol.Exit, bool) {
	exit, ended := r.program.exit(now)
	paused := r.saved || r.on == nil
	return exit, ended && (!paused || exit.State != protocol.Succeeded)
}

// remaining is that of the whole run, since a program does not say how far it is.
func (r *resumable) remaining(_ protocol.Time, l layout) protocol.Duration {
	speedup := r.job.Speedup
	return protocol.Seconds(r.job.Runtime.Seconds() * speedup.On(r.job.Request.Malleable.Min) / speedup.On(l.size()))
}

func (r *resumable) agree(ctx actors.Context) {
	r.asked = true
	for _, site := range r.running {
		ctx.Send(site, &protocol.Suspend{Job: r.job.ID, Attempt: r.attempt})
	}
}

func (r *resumable) busy(protocol.Time) bool { return (r.asked || r.saved) && len(r.running) > 0 }

func (r *resumable) needs(_ protocol.Time, nodes protocol.NodeSet) bool {
	return nodes.Intersect(r.on.nodes("")) != nil
}

func (r *resumable) halt(ctx actors.Context) {
	r.stop(ctx, "it had to leave its nodes before it had saved its state")
	r.running, r.on = nil, nil
}

func (r *resumable) resize(ctx actors.Context, l layout) (protocol.Time, float64) {
	r.halt(ctx)
	r.past.Attempts++
	r.start(ctx, r.past.Attempts, l)
	return ctx.Now(), 0
}

func (r *resumable) carryOn(ctx actors.Context) {
	if r.saved && len(r.running) == 0 {
		r.resize(ctx, r.on)
	}
}
