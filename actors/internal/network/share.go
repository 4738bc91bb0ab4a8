package network

import (
	"slices"

	"github.com/gridstage/gridstage/actors/internal/network/topology"
)

// A load is what is still to be shared of a lane.
type load struct {
	spare float64
	flows int // whose rate is still open
}

// share sets max-min fair rates, by progressive filling: the lane that can give
// its flows the least fixes their rates, and the others share what those leave.
// It overwrites the list.
func share(streams []*stream) {
	loads := map[*topology.Lane]*load{}
	for _, s := range streams {
		for _, lane := range s.Lanes {
			if loads[lane] == nil {
				loads[lane] = &load{spare: lane.Bandwidth}
			}
			loads[lane].flows += len(s.flows)
		}
	}
	for len(streams) > 0 {
		var bottleneck *topology.Lane
		var rate float64
		for _, s := range streams {
			for _, lane := range s.Lanes {
				each := loads[lane].spare / float64(loads[lane].flows)
				if bottleneck == nil || each < rate {
					bottleneck, rate = lane, each
				}
			}
		}
		streams = slices.DeleteFunc(streams, func(s *stream) bool {
			if !slices.Contains(s.Lanes, bottleneck) {
				return false
			}
			s.rate = rate
			for _, lane := range s.Lanes {
				if lane != bottleneck {
					loads[lane].take(len(s.flows), rate)
				}
			}
			return true
		})
	}
}

// take fixes the rate of some flows. It subtracts one by one, since a product would round
// differently: see stream.advance.
func (l *load) take(flows int, rate float64) {
	l.flows -= flows
	if l.flows == 0 {
		return
	}
	spare := l.spare
	for range flows {
		spare -= rate
	}
	l.spare = spare
}
