package network

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gridstage/gridstage/protocol"
)

// randomAmount is below most. It has from 1 to 53 significant bits, so that some end in
// half a unit of what they are taken from.
func randomAmount(r *rand.Rand, most float64) float64 {
	fraction, exponent := math.Frexp(most * (1 - r.Float64()))
	bits := 1 + r.IntN(53)
	return math.Ldexp(math.Floor(math.Ldexp(fraction, bits)), exponent-bits)
}

func TestSubtractingOftenRoundsAsALoopDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 20_000 {
		x, times := randomAmount(r, 1e10), 1+r.IntN(1000)
		amount := randomAmount(r, x/float64(times)*[]float64{2, 1, 1e-3, 1e-12}[r.IntN(4)])
		want := x
		for range times {
			want -= amount
		}
		if got := subtractOften(x, amount, times); got != want {
			t.Fatalf("%x less %d times %x is %x, and not %x", x, times, amount, got, want)
		}
	}
}

// An arrival shows a wrong last bit too seldom, so this looks at the bytes themselves.
func TestBandsRoundAsSingleFlowsDo(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		s, want := new(stream), map[*flow]float64{}
		for number := range 300 {
			f := &flow{Copy: protocol.Copy{Bytes: 1 + int64(randomAmount(r, 1e9))}, number: number}
			s.add(f)
			want[f] = float64(f.Bytes)
			bytes := randomAmount(r, 1e7)
			for f := range want {
				want[f] -= bytes
				if want[f] <= 0 || r.IntN(500) == 0 {
					s.remove(f)
					delete(want, f)
				}
			}
			s.move(bytes)
			checkBands(t, s, want)
		}
	}
}

func checkBands(t *testing.T, s *stream, want map[*flow]float64) {
	t.Helper()
	flows, before := 0, 0.0
	for _, b := range s.bands {
		for _, f := range b.flows {
			left := b.left(f)
			if left != want[f] || left < before {
				t.Fatalf("flow %d has %x bytes left and follows one with %x, but should have %x", f.number, left, before, want[f])
			}
			flows, before = flows+1, left
		}
	}
	if flows != len(want) {
		t.Fatalf("the bands have %d flows, and not %d", flows, len(want))
	}
}
