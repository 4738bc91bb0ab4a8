package network

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// TestSharesAreMaxMinFair checks the definition: no lane is overfull, and every flow
// crosses a full lane on which no other flow is faster.
func TestSharesAreMaxMinFair(t *testing.T) {
	const slack = 1e-9
	for seed := range uint64(1000) {
		r := rand.New(rand.NewPCG(seed, 0))
		lanes := make([]*lane, 1+r.IntN(6))
		for i := range lanes {
			lanes[i] = &lane{bandwidth: float64(1 + r.IntN(10))}
		}
		streams := make([]*stream, 1+r.IntN(10))
		for i := range streams {
			streams[i] = &stream{flows: make([]*flow, 1+r.IntN(3))}
			for _, l := range r.Perm(len(lanes))[:1+r.IntN(len(lanes))] {
				streams[i].lanes = append(streams[i].lanes, lanes[l])
			}
		}
		share(slices.Clone(streams))

		load, fastest := map[*lane]float64{}, map[*lane]float64{}
		for _, s := range streams {
			for _, l := range s.lanes {
				load[l] += s.rate * float64(len(s.flows))
				fastest[l] = max(fastest[l], s.rate)
			}
		}
		for i, s := range streams {
			overfull := func(l *lane) bool { return load[l] > l.bandwidth+slack }
			bottleneck := func(l *lane) bool { return load[l] > l.bandwidth-slack && s.rate > fastest[l]-slack }
			if slices.ContainsFunc(s.lanes, overfull) || !slices.ContainsFunc(s.lanes, bottleneck) {
				t.Fatalf("seed %d: the rate %v of stream %d is not fair", seed, s.rate, i)
			}
		}
	}
}
