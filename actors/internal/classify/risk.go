package classify

import (
	"math"
	"math/big"
)

// evidence holds the arguments of the paper's Equation 1.
type evidence struct {
	unseen    int // N'
	accidents int // n
	shared    int // N
}

// factors returns Equation 1 as count fractions: top/bottom, and those with
// both one less each time. The binomials cancel in two ways, into n+1 fractions
// or into N', and this is the shorter.
func (e evidence) factors() (top, bottom, count int) {
	bottom = e.shared + e.unseen + 1
	if e.accidents < e.unseen {
		return e.shared + 1, bottom, e.accidents + 1
	}
	return bottom - e.accidents - 1, bottom, e.unseen
}

// p returns the probability of no accident among the unseen tasks.
//
// It only multiplies and divides, which every machine rounds alike, and it
// loses no digits to cancellation as a difference of log-gammas would. A long
// product soon underflows, so N = 10^9 takes at most about a million steps.
func (e evidence) p() float64 {
	const tiny = 1e-300
	top, bottom, count := e.factors()
	p := 1.0
	for i := range count {
		p *= float64(top-i) / float64(bottom-i)
		if p < tiny {
			return 0
		}
	}
	return p
}

// reaches reports whether p, which is e.p(), is at least alpha. Where rounding
// could decide, it takes the exact fraction, so that a tie is compatible.
func (e evidence) reaches(p, alpha float64) bool {
	if math.Abs(p/alpha-1) < 1e-9 {
		p, _ = e.exact().Float64()
	}
	return p >= alpha
}

func (e evidence) exact() *big.Rat {
	top, bottom, count := e.factors()
	product := func(from int) *big.Int { return new(big.Int).MulRange(int64(from-count+1), int64(from)) }
	return new(big.Rat).SetFrac(product(top), product(bottom))
}
