// Package vector computes with a job's sizes: one number for each of its
// components. Its functions never change their arguments, which are of one length.
package vector

import "slices"

// Sum adds up the sizes.
func Sum(sizes []int) (total int) {
	for _, n := range sizes {
		total += n
	}
	return total
}

// Plus returns a + b.
func Plus(a, b []int) []int { return zip(a, b, func(a, b int) int { return a + b }) }

// Minus returns a - b.
func Minus(a, b []int) []int { return zip(a, b, func(a, b int) int { return a - b }) }

// Min returns the lesser of each pair.
func Min(a, b []int) []int { return zip(a, b, func(a, b int) int { return min(a, b) }) }

// Within reports whether no size exceeds its limit.
func Within(sizes, limits []int) bool { return slices.Equal(Min(sizes, limits), sizes) }

func zip(a, b []int, combine func(a, b int) int) []int {
	c := make([]int, len(a))
	for i := range c {
		c[i] = combine(a[i], b[i])
	}
	return c
}
