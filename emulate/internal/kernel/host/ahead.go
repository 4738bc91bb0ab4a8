package host

import (
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/protocol"
)

// PlayAhead follows a round that was Alone and had the effects last. It plays the
// instants of that round's Ahead for as long as they are certain to come next,
// and returns the effects of each. Every one saves a round on the bus.
func (h *Host) PlayAhead(last *clock.Effects, ahead []protocol.Envelope) (later []clock.Effects) {
	for horizon := protocol.Never; len(ahead) > 0; last = &later[len(later)-1] {
		horizon = min(horizon, undisturbedUntil(last, ahead))
		if ahead[0].Time >= horizon {
			break
		}
		n := 1
		for n < len(ahead) && ahead[n].Time == ahead[0].Time {
			n++
		}
		later = append(later, clock.Effects{})
		h.play(&clock.Round{Envelopes: ahead[:n], Alone: true}, &later[len(later)-1])
		ahead = ahead[n:]
	}
	return later
}

// undisturbedUntil returns the first time at which effects may change what is ahead.
func undisturbedUntil(effects *clock.Effects, ahead []protocol.Envelope) protocol.Time {
	if effects.Failure != nil || len(effects.Settling) > 0 || len(effects.Stopped) > 0 {
		return 0
	}
	until := protocol.Never
	for i := range effects.Sends {
		if e := &effects.Sends[i]; e.To != protocol.Record { // which never answers
			until = min(until, e.Time)
		}
	}
	for _, w := range effects.Withdrawn {
		if slices.ContainsFunc(ahead, func(e protocol.Envelope) bool { return e.From == w.From && e.Seq == w.Seq }) {
			until = min(until, w.At)
		}
	}
	return until
}
