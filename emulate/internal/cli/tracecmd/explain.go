package tracecmd

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/cli/option"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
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
On a standing grid, the id that submit printed is enough, or the job's name. The id of a job array
gives a summary of its jobs. TRACE may also be the folder of a standing grid that is down.`,
		Example: `  gridstage explain runs/KTH-SP2-1 4711
  gridstage explain trace.gst 'grid!17'
  gridstage explain --grid mygrid 17`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			story, err := source.story(cmd, args[:len(args)-1], option.JobName(args[len(args)-1]))
			if err != nil {
				return err
			}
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

// story explains a job by the trace that args names, or else by a running grid.
func (s *traceSource) story(cmd *cobra.Command, args []string, name string) (*explain.Story, error) {
	paths, release, err := s.open(cmd, args)
	if err != nil {
		return nil, err
	}
	defer release()
	if s.live != nil {
		return s.liveStory(cmd.Context(), paths, name)
	}
	story, err := explain.Job(cmd.Context(), name, epochsIn(paths[0])...)
	if err == nil {
		s.sayCut(cmd, story.Cut)
	}
	return story, err
}

// epochsIn returns the traces in a standing grid's folder, oldest first, or else the path itself.
func epochsIn(path string) []string {
	epochs, _ := fs.Glob(os.DirFS(path), "traces/epoch-*.gst") // the pattern is sound
	if _, err := os.Stat(filepath.Join(path, trace.File)); err == nil || epochs == nil {
		return []string{path}
	}
	for i, epoch := range epochs {
		epochs[i] = filepath.Join(path, epoch)
	}
	return epochs
}

func (s *traceSource) liveStory(ctx context.Context, paths []string, name string) (*explain.Story, error) {
	record, err := s.record(ctx, name)
	if err != nil {
		return nil, err
	}
	id := name
	if record != nil {
		id = string(record.ID.InTrace())
	}
	story, err := explain.Job(ctx, id, paths...)
	if _, unknown := errors.AsType[explain.NoJobError](err); unknown {
		return nil, badinput.Errorf("", 0, "the traces that the grid keeps have no job %q; `gridstage jobs` lists its jobs, "+
			"also those that are too old or still wait to be let in", name)
	}
	if err != nil {
		return nil, err
	}
	story.Cut = nil // it would name our copy of a trace that is still growing
	if record != nil {
		story.Dates = dates(record)
	}
	return story, nil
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
