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
