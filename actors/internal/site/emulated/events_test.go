package emulated

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/protocol"
)

func TestTheSweepFindsTheNodesThatAreDown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		upTo := func(n int) int { return rapid.IntRange(0, n).Draw(t, "n") }
		var s site
		for range upTo(12) {
			at := protocol.Time(upTo(20))
			nodes := protocol.NodeRange(upTo(6), 1+upTo(2)).Union(protocol.NodeRange(upTo(8), 1))
			s.failures = append(s.failures, protocol.Failure{Nodes: nodes, At: at, Until: at + protocol.Time(1+upTo(8))})
		}
		sweep := newOutages(s.failures)
		for now := protocol.Time(upTo(10)); now < 32; now += protocol.Time(1 + upTo(2)) {
			got, want := sweep.advance(now), s.downAt(now)
			if !slices.Equal(got, want) {
				t.Fatalf("at %d the nodes %v are down; want %v", now, got, want)
			}
		}
	})
}
