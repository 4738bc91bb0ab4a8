package badinput

import (
	"fmt"
	"strings"
)

// Unknown describes a name that is not among the known ones. It suggests the one
// that was probably meant, or else lists them. What is a noun such as "site".
func Unknown(what, name string, known []string) string {
	const listed = 12
	text := fmt.Sprintf("unknown %s %q", what, name)
	meant := probablyMeant(name, known)
	switch {
	case meant != "":
		return fmt.Sprintf("%s; did you mean %q?", text, meant)
	case len(known) == 0:
		return text + "; there is none"
	case len(known) > listed:
		return fmt.Sprintf("%s; use one of %s and %d more", text, strings.Join(known[:listed], ", "), len(known)-listed)
	}
	return text + "; use one of " + strings.Join(known, ", ")
}

// probablyMeant returns the nearest of the known names of which name may be a
// misspelling, or "".
func probablyMeant(name string, known []string) string {
	typed := strings.ToLower(name)
	best, fewest := "", 0
	for _, candidate := range known {
		word := strings.ToLower(candidate)
		n := edits(typed, word)
		if isSlip(typed, word, n) && (best == "" || n < fewest) {
			best, fewest = candidate, n
		}
	}
	return best
}

// isSlip tells a slip of the hand from another word, given the edits between the two.
// Two edits turn "cores" into "nodes", so a short word must keep both its ends.
func isSlip(typed, word string, edits int) bool {
	longer := max(len(typed), len(word))
	switch {
	case edits >= min(len(typed), len(word)):
		return false
	case edits <= 1 || 4*edits <= longer:
		return true
	}
	return edits == 2 && longer >= 5 && typed[0] == word[0] && typed[len(typed)-1] == word[len(word)-1]
}

// edits counts the bytes to insert, delete, replace or swap with their neighbour
// that turn a into b.
func edits(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			replaced := previous[j]
			if a[i] != b[j] {
				replaced++
			}
			row[j+1] = min(replaced, row[j]+1, previous[j+1]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
