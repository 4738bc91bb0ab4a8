// Package change has the stand-in's commands that change jobs: sbatch, srun, scancel and
// scontrol. Each turns options into a request of package standin, and the grid's answer
// into the lines and the exit status that Slurm would give.
package change

import (
	"context"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/client"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// badOption is the status with which sbatch and srun end at an option that they cannot read.
const badOption = 255

// failOption prints an error line about an option, and returns the Exit to end with.
func failOption(c *command.Call, format string, args ...any) error {
	c.Errorf(format, args...)
	return command.Exit(badOption)
}

// parseLeading reads the options of sbatch or srun, which end at the first other word. It
// answers --help and --version.
func parseLeading(c *command.Call, syntax command.Syntax) (options command.Given, operands []string, err error) {
	options, operands, err = syntax.Table().ParseLeading(c.Args)
	switch {
	case syntax.Answer(c, options):
		return nil, nil, command.Exit(0)
	case err != nil:
		return nil, nil, c.BadUsage(err, badOption)
	}
	return options, operands, nil
}

// A session is a command's connection to the grid.
type session struct {
	*command.Call
	grid client.Slurm
	// known is the overview, once it has been asked for.
	known *standin.Overview
}

// withSession connects to the grid for as long as do takes.
func withSession(ctx context.Context, c *command.Call, do func(*session) error) error {
	grid, err := c.Dial(ctx)
	if err != nil {
		return err
	}
	defer grid.Close()
	return do(&session{Call: c, grid: grid.Slurm()})
}

func (s *session) overview(ctx context.Context) (overview *standin.Overview, err error) {
	if s.known == nil {
		s.known, err = s.grid.Overview(ctx)
	}
	return s.known, err
}

// clusters returns the names of those that a value of --clusters stands for. Without a
// value there are none, which leaves the choice to the grid.
func (s *session) clusters(ctx context.Context, list string) (names []string, err error) {
	if list == "" {
		return nil, nil
	}
	overview, err := s.overview(ctx)
	if err != nil {
		return nil, err
	}
	clusters, err := s.Clusters(overview, strings.Split(list, ","))
	for _, cluster := range clusters {
		names = append(names, cluster.Name)
	}
	return names, err
}

// control does something to one job or array. A refusal is an error.
func (s *session) control(ctx context.Context, control standin.Control, job standin.Ref) error {
	control.Jobs = []standin.Ref{job}
	refused, err := s.grid.Control(ctx, control)
	if len(refused) == 0 {
		return err
	}
	// To Slurm, holding or releasing a job is an update.
	updating := control.Action == standin.Update || control.Action == standin.Hold || control.Action == standin.Release
	if updating && job.ID >= standin.FirstBackground && refused[0].Refusal.Code == standin.Denied {
		return refuse(notTheOwner)
	}
	return &refused[0].Refusal
}
