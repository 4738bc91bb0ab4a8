package option

import (
	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/process/remote"
)

// Remote is --remote: the actors that wait for a host.
type Remote struct{ Actors []string }

// Register adds the flag to a command.
func (f *Remote) Register(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.Actors, "remote", nil, "leave the `actors` that match to gridstage host: an address, a glob, or spawned; may be repeated")
}

// Check returns bad input unless the actors are well named, and each actor has a process.
func (f *Remote) Check(processEach bool) error {
	if len(f.Actors) > 0 && !processEach {
		return badinput.Errorf("--remote", 0, "a host gives each actor a process; leave out --processes")
	}
	return remote.Actors(f.Actors).Check("--remote")
}
