// Package shell writes text for a POSIX shell. It runs none.
package shell

import "strings"

// Quote returns a word that a shell reads as exactly text.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
