package cli

import "github.com/gridstage/gridstage/emulate/internal/engine"

// withReplayHint adds to an actor's failure the command that reproduces it.
func withReplayHint(err error, _ engine.Options) error { return err }
