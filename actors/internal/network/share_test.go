package network

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gridstage/gridstage/actors/internal/network/topology"
)

// TestSharesAreMaxMinFair checks the definition: no lane is overfull, and every flow
// crosses a full lane on which no other flow is faster.
func TestSharesAreMaxMinFair(t *testing.T) {
	const slack = 1e-9
	for seed := range uint64(1000) {
		r := rand.New(rand.NewPCG(seed, 0))
		lanes := make([]*topology.Lane, 1+r.IntN(6))
		for i := range lanes {
			lanes[i] = &topology.Lane{Bandwidth: float64(1 + r.IntN(10))}
		}
		streams := make([]*stream, 1+r.IntN(10))
		for i := range streams {
			streams[i] = &stream{flows: make([]*flow, 1+r.IntN(3))}
			for _, lane := range r.Perm(len(lanes))[:1+r.IntN(len(lanes))] {
				streams[i].Lanes = append(streams[i].Lanes, lanes[lane])
			}
		}
		share(slices.Clone(streams))

		load, fastest := map[*topology.Lane]float64{}, map[*topology.Lane]float64{}
		for _, s := range streams {
			for _, lane := range s.Lanes {
				load[lane] += s.rate * float64(len(s.flows))
				fastest[lane] = max(fastest[lane], s.rate)
			}
		}
		for i, s := range streams {
			overfull := func(l *topology.Lane) bool { return load[l] > l.Bandwidth+slack }
			bottleneck := func(l *topology.Lane) bool { return load[l] > l.Bandwidth-slack && s.rate > fastest[l]-slack }
			if slices.ContainsFunc(s.Lanes, overfull) || !slices.ContainsFunc(s.Lanes, bottleneck) {
				t.Fatalf("seed %d: the rate %v of stream %d is not fair", seed, s.rate, i)
			}
		}
	}
}
