// Package terminal prints for a person: lines, columns, JSON and progress bars.
package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/gridstage/gridstage/emulate/internal/base/shell"
)

// Printable escapes the characters by which a name from a user's file could
// drive the terminal.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// Say prints a line for a person. A terminal that is gone is no reason to fail.
func Say(w io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintln(w, Printable(fmt.Sprintf(format, args...)))
}

// PrintJSON prints a value as indented JSON.
func PrintJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// ShellWord quotes text, if it needs that to be one word for a shell.
func ShellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./:=@+-"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return shell.Quote(text)
}
