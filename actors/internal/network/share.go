package network

import (
	"slices"

	"github.com/gridstage/gridstage/actors/internal/network/topology"
)

// share sets max-min fair rates, by progressive filling: the lane that can give
// its flows the least fixes their rates, and the others share what those leave.
// It reorders flows.
func share(flows []*flow) {
	type load struct {
		spare float64
		flows int // whose rate is still open
	}
	loads := map[*topology.Lane]*load{}
	for _, f := range flows {
		for _, lane := range f.lanes {
			if loads[lane] == nil {
				loads[lane] = &load{spare: lane.Bandwidth}
			}
			loads[lane].flows++
		}
	}
	for len(flows) > 0 {
		var bottleneck *topology.Lane
		var rate float64
		for _, f := range flows {
			for _, lane := range f.lanes {
				if each := loads[lane].spare / float64(loads[lane].flows); bottleneck == nil || each < rate {
					bottleneck, rate = lane, each
				}
			}
		}
		flows = slices.DeleteFunc(flows, func(f *flow) bool {
			if !slices.Contains(f.lanes, bottleneck) {
				return false
			}
			f.rate = rate
			for _, lane := range f.lanes {
				loads[lane].spare -= rate
				loads[lane].flows--
			}
			return true
		})
	}
}
