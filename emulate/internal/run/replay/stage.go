package replay

import (
	"context"

	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/kernel/host"
	"github.com/gridstage/gridstage/protocol"
)

// A stage runs all actors, or only one, in this process.
//
// It never plays ahead, since the clock learns of inputs one step at a time.
type stage struct {
	host   *host.Host
	only   protocol.Address
	living map[protocol.Address]bool
	round  clock.Round
	// Messages of the kind withheld are not delivered, and didWithhold says that one came.
	withheld    string
	didWithhold bool
}

func (s *stage) Play(ctx context.Context, round *clock.Round, effects *clock.Effects) error {
	s.round.Envelopes = s.round.Envelopes[:0]
	for _, e := range round.Envelopes {
		if e.Kind == s.withheld {
			s.didWithhold = true
			continue
		}
		if e.Spawn {
			s.living[e.To] = true
		}
		if s.only == "" || e.To == s.only {
			s.round.Envelopes = append(s.round.Envelopes, e)
		} else if e.Spawn {
			effects.Stopped = append(effects.Stopped, e.To) // a child, which is not to run
		}
	}
	err := s.host.Play(ctx, &s.round, effects)
	for _, a := range effects.Stopped {
		delete(s.living, a)
	}
	if s.only != "" {
		// When an instant settles depends on the other actors, so the record says it.
		effects.Settling = effects.Settling[:0]
	}
	return err
}
