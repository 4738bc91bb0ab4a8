package runcmd

import (
	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/spec/schema"
)

// Schema returns the schema command.
func Schema(a *app.App) *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of scenario files",
		Long: `Print the JSON Schema of scenario files, with which an editor completes and checks their keys.
Editors that use the YAML language server find it by a first line such as

  # yaml-language-server: $schema=scenario.schema.json`,
		Example: "  gridstage schema > scenario.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return terminal.PrintJSON(cmd.OutOrStdout(), schema.Scenario(a.Registry))
		},
	}
}
