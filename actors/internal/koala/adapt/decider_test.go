package adapt

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gridstage/gridstage/actors/internal/koala/vector"
	"github.com/gridstage/gridstage/protocol"
)

// walk takes single steps for as long as there is one and goOn holds.
func (d *decider) walk(sizes []int, direction int, allowed, goOn func([]int) bool) []int {
	for goOn(sizes) {
		next := d.step(sizes, direction, allowed)
		if next == nil {
			break
		}
		sizes = next
	}
	return sizes
}

func TestLeapsEndWhereSingleStepsDo(t *testing.T) {
	for seed := range uint64(5000) {
		r := rand.New(rand.NewPCG(seed, 0))
		d := &decider{Malleable: &protocol.Malleable{Min: 1 + r.IntN(8), InStep: r.IntN(2) == 0}}
		var sizes, limits, floors []int
		for range 1 + r.IntN(4) {
			size := r.IntN(15)
			sizes, limits, floors = append(sizes, size), append(limits, max(0, size+r.IntN(20)-1)), append(floors, min(size, 1+r.IntN(5)))
		}
		most := r.IntN(60)

		mayRise := func(next []int) bool { return vector.Sum(next) <= most && vector.Within(next, limits) }
		want := d.walk(sizes, 1, mayRise, func([]int) bool { return true })
		if got := d.climb(sizes, limits, most); !slices.Equal(got, want) {
			t.Fatalf("seed %d: %v climbs to %v, want %v", seed, sizes, got, want)
		}
		mayFall := func(next []int) bool { return vector.Sum(next) >= d.Min && vector.Within(floors, next) }
		want = d.walk(sizes, -1, mayFall, func(now []int) bool { return vector.Sum(now) > most })
		if got := d.descend(sizes, floors, most); !slices.Equal(got, want) {
			t.Fatalf("seed %d: %v descends to %v, want %v", seed, sizes, got, want)
		}
	}
}

func BenchmarkClimbOnAHugeSite(b *testing.B) {
	d := &decider{Malleable: &protocol.Malleable{}}
	for b.Loop() {
		d.climb([]int{1, 5}, []int{100_000_000, 1000}, 50_000_000)
	}
}
