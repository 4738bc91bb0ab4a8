package units

import (
	"strconv"
	"strings"
)

// Count returns a phrase such as "1 job" or "28,481 jobs".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return Thousands(strconv.Itoa(n)) + " " + noun
}

// Thousands puts commas into a whole number.
func Thousands(digits string) string {
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
