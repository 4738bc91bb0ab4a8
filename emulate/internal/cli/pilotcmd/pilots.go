// Package pilotcmd holds the pilots command.
package pilotcmd

import (
	"strings"
	"time"

	"github.com/google/shlex"
	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/cli/option"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/pilots"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
)

type pilotsFlags struct {
	config            pilots.Config
	join, workerFlags string
}

// Pilots returns the pilots command.
func Pilots() *cobra.Command {
	f := pilotsFlags{config: pilots.Config{Interval: 10 * time.Second, IdleExit: time.Minute}}
	cmd := &cobra.Command{
		Use:   "pilots --join TOKEN --max N [-- SBATCH-OPTION...]",
		Short: "Keep workers in a Slurm cluster while jobs wait",
		Long: "Run this on a login node. While jobs wait for the token's site it submits pilots, each of which is a worker on " +
			"every node of its allocation. A pilot takes only jobs whose --walltime fits, and leaves when it is idle.",
		Example: `  gridstage pilots --join @cluster.token --max 20 -- --partition cpu --cpus-per-task 16 --mem 60G --time 12:00:00`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.parse(args); err != nil {
				return err
			}
			f.config.Say = func(format string, args ...any) { terminal.Say(cmd.ErrOrStderr(), format, args...) }
			return pilots.Run(cmd.Context(), f.config)
		},
	}
	c, flags := &f.config, cmd.Flags()
	flags.StringVar(&f.join, "join", "", "a worker's `token`; give it as @FILE, which other users cannot see with ps")
	flags.IntVar(&c.Max, "max", 0, "have at most `N` pilots in Slurm, waiting or running")
	flags.StringVar(&c.Dir, "dir", "gridstage-pilots", "a `folder` that the nodes see, for the pilots' token and logs")
	flags.StringVar(&f.workerFlags, "worker-flags", "", "more `flags` for each worker, as one argument")
	flags.Var((*option.WallTime)(&c.IdleExit), "idle-exit", "let a pilot go after this long with no job")
	flags.Var((*option.WallTime)(&c.Interval), "interval", "ask the grid and Slurm this often")
	return cmd
}

func (f *pilotsFlags) parse(sbatchOptions []string) (err error) {
	c := &f.config
	switch {
	case f.join == "":
		return badinput.Errorf("--join", 0, "give a worker's token, which gridstage token --site NAME prints")
	case c.Max < 1:
		return badinput.Errorf("--max", 0, "give the most pilots that Slurm may have, at least 1")
	case c.IdleExit < time.Second:
		return badinput.Errorf("--idle-exit", 0, "give at least 1s")
	case c.Interval <= 0 || c.Interval > time.Hour:
		return badinput.Errorf("--interval", 0, "give more than 0, and at most 1h")
	case len(sbatchOptions) > 0 && !strings.HasPrefix(sbatchOptions[0], "-"):
		return badinput.Errorf("", 0, "%q is no option of sbatch; pilots bring their own script", sbatchOptions[0])
	}
	c.SbatchOptions = sbatchOptions
	if c.WorkerFlags, err = shlex.Split(f.workerFlags); err != nil {
		return badinput.Errorf("--worker-flags", 0, "%v", err)
	}
	c.Token, err = token.Parse(f.join)
	return err
}
