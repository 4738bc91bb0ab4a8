package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
)

// sayReplacedFlags tells of each flag that takes one text and was given several, since
// many flags like it may be repeated. It prints no value, which may be a token.
func sayReplacedFlags(cmd *cobra.Command, args []string) {
	again := pflag.NewFlagSet("", pflag.ContinueOnError)
	again.AddFlagSet(cmd.Flags())
	said := map[string]bool{}
	// The arguments have been parsed once, so this finds no fault. It sets no flag.
	_ = again.ParseAll(args, func(flag *pflag.Flag, value string) error {
		if flag.Value.Type() == "string" && value != flag.Value.String() && !said[flag.Name] {
			said[flag.Name] = true
			terminal.Say(cmd.ErrOrStderr(), "--%s takes one value, so all but the last are ignored", flag.Name)
		}
		return nil
	})
}
