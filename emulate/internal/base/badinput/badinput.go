// Package badinput is the error for a fault in what the user gave us: a file, a
// flag or a setting. The command exits with 2 for it.
package badinput

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
)

// Error names the place of a fault, its cause, and if possible the cure.
type Error struct {
	// File may also be the flag that gave the value. It may be empty, and Line 0.
	File  string
	Line  int
	Cause string
}

func (e *Error) Error() string {
	switch {
	case e.File == "":
		return e.Cause
	case e.Line == 0:
		return e.File + ": " + e.Cause
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Cause)
}

// Errorf returns an *Error.
func Errorf(file string, line int, format string, args ...any) error {
	return &Error{File: file, Line: line, Cause: fmt.Sprintf(format, args...)}
}

// Wrap marks err, such as that of a missing file, as the user's to mend. It
// returns nil for nil.
func Wrap(err error) error {
	if err == nil || Is(err) {
		return err
	}
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return &Error{File: path.Path, Cause: path.Err.Error()}
	}
	return &Error{Cause: err.Error()}
}

// Is reports whether err is or wraps an *Error.
func Is(err error) bool {
	_, ok := errors.AsType[*Error](err)
	return ok
}

// Unknown describes a name that is not among the known ones, and suggests the
// nearest. What is a noun such as "site".
func Unknown(what, name string, known []string) string {
	const listed = 12
	best, bestDistance := "", len(name)/3+2
	for _, k := range known {
		if d := distance(strings.ToLower(name), strings.ToLower(k)); d < bestDistance && d < len(k) {
			best, bestDistance = k, d
		}
	}
	text := fmt.Sprintf("unknown %s %q", what, name)
	switch {
	case best != "":
		return fmt.Sprintf("%s; did you mean %q?", text, best)
	case len(known) == 0:
		return text + "; there is none"
	case len(known) > listed:
		return fmt.Sprintf("%s; use one of %s and %d more", text, strings.Join(known[:listed], ", "), len(known)-listed)
	}
	return text + "; use one of " + strings.Join(known, ", ")
}

// distance is Levenshtein's, over bytes.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
