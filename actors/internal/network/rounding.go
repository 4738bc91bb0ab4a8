package network

import "math"

// Arrivals must stay where every release has had them, to the microsecond. So bytes and
// bandwidth must round as if each flow were counted by itself, one subtraction at a time.
//
// Many such subtractions can still be done at once. Between two neighbouring powers of two,
// all float64 values are multiples of one unit. Taking the same amount from any of them
// therefore takes the same whole number of units, as long as the result stays in that
// range. The exception is an amount that ends in exactly half a unit, which rounds to
// whichever result is even.

// unitsPerFloor is the ratio of a power of two to the distance to the next float64 above it.
const unitsPerFloor = 1 << 52

// floorOf returns the largest power of two that is at most x, which must be positive.
func floorOf(x float64) float64 {
	_, exponent := math.Frexp(x)
	return math.Ldexp(1, exponent-1)
}

// subtractOften returns what is left of x after x -= amount has been done so many times.
func subtractOften(x, amount float64, times int) float64 {
	const few = 16 // are quicker one by one
	for times > few && x > 0 {
		floor := floorOf(x)
		once := x - amount // which is even if that matters, and so are all that follow
		x, times = once-amount, times-2
		step := once - x
		if step == 0 {
			return x
		}
		if x > floor {
			// One step short of the floor, no result has left the range before it was rounded.
			steps := max(0, min(times, int((x-floor)/step)-1))
			x, times = x-float64(float64(steps)*step), times-steps
		}
	}
	for range times {
		x -= amount
	}
	return x
}
