package units

import (
	"strconv"
	"strings"
	"unicode"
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

// CutBinaryFactor removes a last letter, in either case, that stands for a power of 1024,
// as in Slurm's 4K. Letters are those allowed, in capitals and ascending from K.
func CutBinaryFactor(text, letters string) (number string, factor int) {
	if text == "" {
		return "", 1
	}
	last := len(text) - 1
	power := strings.IndexRune(letters, unicode.ToUpper(rune(text[last]))) + 1
	if power == 0 {
		return text, 1
	}
	return text[:last], 1 << (10 * power)
}
