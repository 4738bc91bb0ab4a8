package view

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRangesNameJustTheirIndexes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		indexes := []int{rapid.IntRange(0, 3).Draw(t, "first")}
		least := rapid.IntRange(1, 3).Draw(t, "least step")
		steps := rapid.IntRange(least, least+rapid.IntRange(0, 2).Draw(t, "spread"))
		for _, step := range rapid.SliceOfN(steps, 0, 20).Draw(t, "steps") {
			indexes = append(indexes, indexes[len(indexes)-1]+step)
		}
		text := indexRanges(indexes)
		var named []int
		for part := range strings.SplitSeq(text, ",") {
			var numbers []int // the first, and maybe the last and the step
			for _, digits := range strings.FieldsFunc(part, func(r rune) bool { return r == '-' || r == ':' }) {
				n, _ := strconv.Atoi(digits)
				numbers = append(numbers, n)
			}
			numbers = append(numbers, []int{numbers[0], 1}[len(numbers)-1:]...)
			for n := numbers[0]; n <= numbers[1]; n += numbers[2] {
				named = append(named, n)
			}
		}
		if !slices.Equal(named, indexes) {
			t.Fatalf("%v is printed as %s", indexes, text)
		}
	})
}
