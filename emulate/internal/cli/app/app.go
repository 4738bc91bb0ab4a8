// Package app holds what every command is given, and the errors by which a
// command chooses its exit status.
package app

import (
	"errors"
	"fmt"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/actors"
)

// An App is what all commands share.
type App struct {
	Registry *actors.Registry
	Log      *zap.Logger
	// Accepted is set once the flags and arguments have been found valid. An error
	// before that is a usage error.
	Accepted bool
}

// ExitStatus ends a command that has said all there is to say.
type ExitStatus int

func (s ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// ErrInterrupted is why a command's context ends at a signal to stop.
var ErrInterrupted = errors.New("interrupted")
