// Package seed derives every random number of a grid from the scenario's seed.
package seed

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
)

// Rand returns the generator that a seed gives to a name. Generators of
// different names are independent, so adding one changes no other.
func Rand(seed uint64, name string) *rand.Rand {
	return rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Appendf(nil, "%d %s", seed, name))))
}

// Exponential draws with mean 1, by von Neumann's method: a uniform number is
// kept if it begins a falling run of odd length, and each miss adds 1. Unlike
// a logarithm, that gives the same bits on every processor.
func Exponential(r *rand.Rand) float64 {
	for whole := 0.0; ; whole++ {
		first, odd := r.Float64(), true
		for last, next := first, r.Float64(); next < last; last, next = next, r.Float64() {
			odd = !odd
		}
		if odd {
			return whole + first
		}
	}
}
