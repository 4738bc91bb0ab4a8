package tracecmd

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/observe/explain"
)

// Explain returns the explain command.
func Explain() *cobra.Command {
	var (
		source traceSource
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "explain (TRACE | --grid G) JOB",
		Short: "Tell what happened to a job, and why",
		Long: `Tell what happened to a job, and why. JOB is its id, or WORKLOAD!ID if several workloads have that id.
On a standing grid, the id that submit printed is enough, or the job's name.`,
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
			name := args[last]
			record, err := source.record(cmd.Context(), name)
			if err != nil {
				return err
			}
			if record != nil {
				name = string(record.ID.InTrace())
			}
			story, err := explain.Job(cmd.Context(), name, paths...)
			if _, unknown := errors.AsType[explain.NoJobError](err); unknown && source.live != nil {
				return badinput.Errorf("", 0, "the traces that the grid keeps have no job %q; `gridstage jobs` lists its jobs, "+
					"also those that are too old or still wait to be let in", args[last])
			}
			if err != nil {
				return err
			}
			if source.live != nil {
				story.Cut = nil // it would name our copy of a trace that is still growing
			}
			if record != nil {
				story.Dates = dates(record)
			}
			source.sayCut(cmd, story.Cut)
			if asJSON {
				return terminal.PrintJSON(cmd.OutOrStdout(), story)
			}
			terminal.Say(cmd.OutOrStdout(), "%s", story)
			return nil
		},
	}
	source.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the story as JSON, with times in microseconds")
	return cmd
}

// dates tells when things happened by the wall clock, which a trace does not have.
func dates(j *api.Job) string {
	date := func(s api.Stamp) string { return s.Time().UTC().Format(time.DateTime) }
	text := "In UTC, it was submitted at " + date(j.Submitted)
	if j.Started != 0 {
		text += ", started at " + date(j.Started)
	}
	if j.Finished != 0 {
		text += ", and ended at " + date(j.Finished)
	}
	return text + "."
}
