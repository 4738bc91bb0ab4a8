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
		flows := make([]*flow, 1+r.IntN(10))
		for i := range flows {
			flows[i] = new(flow)
			for _, lane := range r.Perm(len(lanes))[:1+r.IntN(len(lanes))] {
				flows[i].lanes = append(flows[i].lanes, lanes[lane])
			}
		}
		share(slices.Clone(flows))

		load, fastest := map[*topology.Lane]float64{}, map[*topology.Lane]float64{}
		for _, f := range flows {
			for _, lane := range f.lanes {
				load[lane] += f.rate
				fastest[lane] = max(fastest[lane], f.rate)
			}
		}
		for i, f := range flows {
			overfull := func(l *topology.Lane) bool { return load[l] > l.Bandwidth+slack }
			bottleneck := func(l *topology.Lane) bool { return load[l] > l.Bandwidth-slack && f.rate > fastest[l]-slack }
			if slices.ContainsFunc(f.lanes, overfull) || !slices.ContainsFunc(f.lanes, bottleneck) {
				t.Fatalf("seed %d: the rate %v of flow %d is not fair", seed, f.rate, i)
			}
		}
	}
}
