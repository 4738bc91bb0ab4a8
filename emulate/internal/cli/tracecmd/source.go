package tracecmd

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/connect"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/client"
)

// traceSource is where a command finds its messages.
type traceSource struct {
	grid string
	// live is the running grid while the source is open, and nil for a file.
	live *client.Client
}

func (s *traceSource) register(cmd *cobra.Command) { connect.Flag(cmd, &s.grid) }

// open returns the trace that args names, or else the segments of a running grid.
func (s *traceSource) open(cmd *cobra.Command, args []string) (paths []string, release func(), err error) {
	if len(args) > 0 && s.grid == "" {
		return args, func() {}, nil
	}
	if len(args) > 0 || !connect.Named(cmd) {
		return nil, nil, badinput.Errorf("", 0, "an argument is missing, or both a trace and --grid are given: %s", cmd.UseLine())
	}
	s.live, err = client.Dial(cmd.Context(), s.grid)
	if err != nil {
		return nil, nil, err
	}
	paths, remove, err := s.live.Segments(cmd.Context())
	if err != nil {
		s.live.Close()
		return nil, nil, err
	}
	return paths, func() {
		remove()
		s.live.Close()
	}, nil
}

// record returns what the running grid has stored of the one job that a name stands for.
// It returns nil if there is none, as for an array or a job of the scenario's own workloads.
func (s *traceSource) record(ctx context.Context, name string) (*api.Job, error) {
	if strings.Contains(name, "!") {
		return nil, nil
	}
	var jobs []api.Job
	ids, err := s.live.Find(ctx, name)
	if len(ids) > 1 {
		return nil, badinput.Errorf("", 0, "%q stands for %s; name one of them, such as %v", name, units.Count(len(ids), "job"), ids[0])
	}
	if len(ids) == 1 {
		jobs, err = s.live.Get(ctx, ids...)
	}
	switch {
	case len(jobs) == 1 && !namesArray(name, &jobs[0]):
		return &jobs[0], nil
	case badinput.Is(err):
		return nil, nil
	}
	return nil, err
}

// namesArray reports whether a name is the number of a job's array, which its first job has too.
func namesArray(name string, j *api.Job) bool {
	return j.Slurm != nil && j.Slurm.Job.Array != 0 && name == api.ID(j.Slurm.Job.Array).String()
}

// sayCut tells of traces that are cut short. That of a running grid always is.
func (s *traceSource) sayCut(cmd *cobra.Command, cuts []string) {
	if s.live == nil && cuts != nil {
		terminal.Say(cmd.ErrOrStderr(), "%s", strings.Join(cuts, "\n"))
	}
}
