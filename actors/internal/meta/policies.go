package meta

import (
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// mct takes the minimum completion time. Ties go to the first site.
type mct struct{}

func (mct) Why() string { return "it predicted the earliest completion" }

func (mct) Choose(_ *protocol.Job, offers []policy.Offer) int {
	best := 0
	for i := range offers {
		if offers[i].Completion < offers[best].Completion {
			best = i
		}
	}
	return best
}

// roundRobin takes the sites in turn.
type roundRobin struct{ next int }

func (*roundRobin) Why() string { return "it was next in turn" }

func (r *roundRobin) Choose(_ *protocol.Job, offers []policy.Offer) int {
	chosen := max(0, slices.IndexFunc(offers, func(o policy.Offer) bool { return o.Rank >= r.next }))
	r.next = offers[chosen].Rank + 1
	return chosen
}
