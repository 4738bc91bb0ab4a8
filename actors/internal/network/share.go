package network

import "slices"

// A lane is one direction of a link, with what is still to be shared of it.
type lane struct {
	bandwidth float64
	spare     float64
	open      int // the flows whose rate is not yet set
}

// share sets max-min fair rates, by progressive filling: the lane that can give
// its flows the least fixes their rates, and the others share what those leave.
// It overwrites the list.
func share(streams []*stream) {
	for _, s := range streams {
		for _, l := range s.lanes {
			l.spare = l.bandwidth
			l.open += len(s.flows) // the last call has left none
		}
	}
	for len(streams) > 0 {
		bottleneck, rate := narrowest(streams)
		streams = slices.DeleteFunc(streams, func(s *stream) bool {
			if !slices.Contains(s.lanes, bottleneck) {
				return false
			}
			s.rate = rate
			for _, l := range s.lanes {
				l.open -= len(s.flows)
				if l != bottleneck && l.open > 0 {
					l.spare = subtractOften(l.spare, rate, len(s.flows))
				}
			}
			return true
		})
	}
}

// narrowest returns the first lane that can give its open flows the least, and that rate.
func narrowest(streams []*stream) (bottleneck *lane, rate float64) {
	for _, s := range streams {
		for _, l := range s.lanes {
			each := l.spare / float64(l.open)
			if bottleneck == nil || each < rate {
				bottleneck, rate = l, each
			}
		}
	}
	return bottleneck, rate
}
