package meta

import (
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
)

// mct takes the minimum completion time. Ties go to the first site.
type mct struct{}

func (mct) Choose(v *policy.MetaView) policy.MetaPlan {
	best, offers := 0, v.Offers
	for i := range offers {
		if offers[i].Completion < offers[best].Completion {
			best = i
		}
	}
	return policy.MetaPlan{Offer: best, Why: "it predicted the earliest completion"}
}

// roundRobin takes the sites in turn.
type roundRobin struct{ next int }

func (r *roundRobin) Choose(v *policy.MetaView) policy.MetaPlan {
	chosen := max(0, slices.IndexFunc(v.Offers, func(o policy.Offer) bool { return o.Rank >= r.next }))
	r.next = v.Offers[chosen].Rank + 1
	return policy.MetaPlan{Offer: chosen, Why: "it was next in turn"}
}
