package meta

import (
	"math/rand/v2"
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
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

// leastLoaded takes the site with the least work for each node, and if it can one with
// enough nodes working. Ties go to the first site.
type leastLoaded struct{}

func (leastLoaded) Choose(v *policy.MetaView) policy.MetaPlan {
	best, least := 0, protocol.Duration(protocol.Never)
	for i, offer := range v.Offers {
		if offer.Completion == protocol.Never {
			continue
		}
		load := v.Load(offer)
		if load < least {
			best, least = i, load
		}
	}
	return policy.MetaPlan{Offer: best, Why: "it had the least work for each node"}
}

// random gives each site the same chance.
type random struct{ rand *rand.Rand }

func (r random) Choose(v *policy.MetaView) policy.MetaPlan {
	return policy.MetaPlan{Offer: r.rand.IntN(len(v.Offers)), Why: "it was drawn at random"}
}
