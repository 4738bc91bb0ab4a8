package option

import (
	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/process/remote"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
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

// NoteUnmatched says which patterns name none of a scenario's actors. That is no error,
// since a real site may join later.
func (f *Remote) NoteUnmatched(cmd *cobra.Command, s *scenario.Scenario, o compile.Options) {
	if len(f.Actors) == 0 {
		return
	}
	var cast []protocol.Address
	for _, member := range compile.Scenario(s, o).Cast() {
		cast = append(cast, member.Address)
	}
	for _, pattern := range remote.Actors(f.Actors).Unmatched(cast) {
		terminal.Say(cmd.ErrOrStderr(), "--remote %s matches none of the actors that the scenario begins with", pattern)
	}
}
