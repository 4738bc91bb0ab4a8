package hostcmd

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/cli/option"
	"github.com/gridstage/gridstage/emulate/internal/grid/compose"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
)

// Compose returns the compose command.
func Compose(a *app.App) *cobra.Command {
	var f option.Scenario
	var options compose.Options
	cmd := &cobra.Command{
		Use:   "compose [SCENARIO]",
		Short: "Print a Compose file that spreads a scenario's actors over containers",
		Long: "Print a Compose file that runs a scenario to its end, with a process for each actor and a container for each domain.\n" +
			"It builds its image from the checkout of Gridstage that it is saved in, or from $GRIDSTAGE_SOURCE.",
		Example: `  gridstage compose grid5000 >grid5000.yaml && docker compose -f grid5000.yaml up --exit-code-from clock
  gridstage compose --live my.yaml >compose.yaml && docker compose up`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			request, err := f.Parse(cmd, args)
			if err != nil {
				return err
			}
			s, err := load.Scenario(request, a.Registry)
			if err != nil {
				return err
			}
			options.Args = slices.Concat(args, givenFlags(cmd, "live", "containers"))
			return compose.Write(cmd.OutOrStdout(), s, options)
		},
	}
	f.Register(cmd)
	cmd.Flags().BoolVar(&options.Live, "live", false, "make a standing grid with a real worker, which takes jobs until it is stopped")
	cmd.Flags().StringVar(&options.Containers, "containers", compose.PerDomain, "give a container to each `domain`, to each actor, or share N")
	return cmd
}

// givenFlags returns the flags of the command line, but for some, to pass them on.
func givenFlags(cmd *cobra.Command, except ...string) (args []string) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if slices.Contains(except, flag.Name) {
			return
		}
		for _, value := range option.Values(flag) {
			args = append(args, "--"+flag.Name+"="+value)
		}
	})
	return args
}
