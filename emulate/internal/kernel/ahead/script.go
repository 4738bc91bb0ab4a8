package ahead

import (
	"context"

	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
)

// repliesAhead is how many replies of a place may wait for the clock.
const repliesAhead = 8

// An answer is a reply or the error that came in its place.
type answer struct {
	reply *Reply
	err   error
	// rounds counts the requests, one after another, that the run has taken up to it.
	rounds int
}

// A script holds the steps that a place has played and the clock has not taken.
type script struct {
	reply *Reply
	taken int
	// coming carries the replies of a closed window. It is nil once that has ended.
	coming chan answer
}

// ready reports whether a step is at hand.
func (s *script) ready() bool { return s.reply != nil && s.taken < len(s.reply.Steps) }

func (s *script) load(reply *Reply) { s.reply, s.taken = reply, 0 }

// take returns the mark of the step at hand and sets effects to the step's.
func (s *script) take(effects *clock.Effects) uint64 {
	s.reply.effectsOf(s.taken, effects)
	s.taken++
	return s.reply.Steps[s.taken-1].Mark
}

// send hands an answer to the clock, and reports whether more may follow.
func send(ctx context.Context, to chan<- answer, a answer) bool {
	sound := a.err == nil && a.reply.Breach == nil
	select {
	case to <- a:
		return sound
	case <-ctx.Done():
		return false
	}
}
