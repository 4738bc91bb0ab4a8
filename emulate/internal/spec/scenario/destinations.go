package scenario

import (
	"maps"

	"github.com/gridstage/gridstage/protocol"
)

// AlsoSubmittingTo returns a copy of s whose jobs go to one more grid scheduler. A
// restored scenario lacks its logs, whose rows may have named one.
func (s *Scenario) AlsoSubmittingTo(scheduler protocol.Address) *Scenario {
	wider := *s
	wider.destinations = maps.Clone(s.destinations)
	wider.destinations[scheduler] = true
	return &wider
}
