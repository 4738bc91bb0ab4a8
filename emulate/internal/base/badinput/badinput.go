// Package badinput is the error for a fault in what the user gave us: a file, a
// flag or a setting. The command exits with 2 for it.
package badinput

import (
	"errors"
	"fmt"
	"io/fs"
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
