package runcmd

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
)

// Init returns the init command.
func Init() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:       "init NAME",
		Short:     "Write a built-in scenario, commented, to start from",
		Long:      "Write the built-in scenario NAME to NAME.yaml. NAME is one of " + strings.Join(load.Builtins(), ", ") + ".",
		Example:   "  gridstage init grid5000 && gridstage run grid5000.yaml",
		Args:      cobra.ExactArgs(1),
		ValidArgs: load.Builtins(),
		RunE: func(cmd *cobra.Command, args []string) error {
			text, ok := load.Builtin(args[0])
			if !ok {
				return badinput.Errorf("", 0, "%s", badinput.Unknown("built-in scenario", args[0], load.Builtins()))
			}
			path := args[0] + ".yaml"
			if _, err := os.Lstat(path); !force && !errors.Is(err, fs.ErrNotExist) {
				return badinput.Errorf(path, 0, "it exists; move it away, or give --force to replace it")
			}
			if err := os.WriteFile(path, text, 0o666); err != nil {
				return err
			}
			terminal.Say(cmd.OutOrStdout(), "Wrote %s. Run it with: gridstage %s", path, commandFor(args[0], path))
			return nil
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace the file if it exists")
	return cmd
}

// commandFor returns the command that suits a built-in scenario. Some have no jobs, or no end.
func commandFor(name, path string) string {
	switch name {
	case "standing", "endless":
		return "up " + path + " --dir grid"
	case "cluster":
		return "slurm up " + path + " --dir slurm"
	}
	return "run " + path
}
