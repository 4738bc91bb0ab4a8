package cli

import (
	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/explain"
)

func init() { commands = append(commands, (*app).explainCommand) }

func (a *app) explainCommand() *cobra.Command {
	var (
		source traceSource
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "explain (TRACE | --grid G) JOB",
		Short: "Tell what happened to a job, and why",
		Long: `Tell what happened to a job, and why. JOB is its id, or WORKLOAD!ID if several workloads have that id.
On a standing grid, the id that submit printed is enough.`,
		Example: `  gridstage explain runs/KTH-SP2-1 4711
  gridstage explain trace.gst 'grid!17'
  gridstage explain --grid mygrid 17`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			last := len(args) - 1
			paths, release, err := source.open(cmd, args[:last])
			if err != nil {
				return err
			}
			defer release()
			story, err := explain.Job(cmd.Context(), args[last], paths...)
			if err != nil {
				return err
			}
			source.sayCut(cmd, story.Cut)
			if asJSON {
				return printJSON(cmd.OutOrStdout(), story)
			}
			say(cmd.OutOrStdout(), "%s", story)
			return nil
		},
	}
	source.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the story as JSON, with times in microseconds")
	return cmd
}
