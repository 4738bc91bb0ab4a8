// Package sweepcmd holds the sweep command.
package sweepcmd

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/cli/option"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/client"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/sweep"
)

type sweepFlags struct {
	scenario option.Scenario
	vary     []string
	repeat   int
	grid     string
	baseline string
	options  sweep.Options
}

// Sweep returns the sweep command.
func Sweep(a *app.App) *cobra.Command {
	var f sweepFlags
	cmd := &cobra.Command{
		Use:   "sweep [SCENARIO] --vary KEY=A,B,... --out DIR",
		Short: "Run a scenario under every combination of some settings",
		Long: "Run a scenario under every combination of some settings, on all cores, and write one table.\n" +
			"The same command resumes a sweep that was interrupted, and tries its failed points again.",
		Example: `  gridstage sweep grid5000 --vary batch.policy=fcfs,easy,conservative --repeat 10 --out policies
  gridstage sweep --workload KTH-SP2.swf.gz --vary platform.sites.0.nodes=100,120 --nodes 100 --out sizes`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return runSweep(a, cmd, args, &f) },
	}
	f.scenario.Register(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.vary, "vary", nil, "a setting and its values, as `KEY=A,B,...`; may be repeated")
	flags.StringVar(&f.baseline, "baseline", "", "take differences from this varied value, as `KEY=VALUE` (default: the first policy, else the first value)")
	flags.IntVar(&f.repeat, "repeat", 1, "run each combination with `N` consecutive seeds")
	flags.StringVar(&f.options.Out, "out", "", "the `folder` for the results (default: a new one under runs/)")
	flags.BoolVar(&f.options.Force, "force", false, "start again, and replace the results in that folder")
	flags.BoolVar(&f.options.Keep, "keep", false, "keep each point's own files and trace, under points/")
	flags.IntVar(&f.options.Parallel, "parallel", 0, "run `N` points at once (default: one for each core)")
	flags.StringVar(&f.grid, "grid", "", "run the points on the workers of a standing `grid`: its folder, a token, or @FILE of one")
	cmd.MarkFlagsMutuallyExclusive("grid", "parallel")
	_ = flags.MarkHidden("speed") // a sweep is never paced
	return cmd
}

func runSweep(a *app.App, cmd *cobra.Command, args []string, f *sweepFlags) error {
	plan, err := planSweep(a, cmd, args, f)
	if err != nil {
		return err
	}
	f.options.Warn = func(text string) { terminal.Say(cmd.ErrOrStderr(), "%s", text) }
	for _, note := range plan.Notes {
		f.options.Warn(note)
	}
	if cmd.Flags().Changed("grid") {
		conn, err := client.Dial(cmd.Context(), f.grid)
		if err != nil {
			return err
		}
		defer conn.Close()
		f.options.Grid = standingGrid{conn}
	}
	if f.options.Out == "" {
		if f.options.Out, err = results.Fresh(plan.Name + "-sweep"); err != nil {
			return err
		}
	}
	collectLessOften()
	bar := terminal.NewProgress(plan.Name, "points", len(plan.Points))
	f.options.Progress = bar.Set
	tally, err := plan.Run(cmd.Context(), f.options)
	bar.Close()
	if errors.Is(err, app.ErrInterrupted) {
		return fmt.Errorf("%w after %d of %d points; run it again with --out %s to resume", err, tally.Done, len(plan.Points), terminal.ShellWord(f.options.Out))
	} else if err != nil {
		return err
	}

	done := units.Count(tally.Done, "point")
	if tally.Resumed > 0 {
		done += fmt.Sprintf(", %d of them from before", tally.Resumed)
	}
	terminal.Say(cmd.OutOrStdout(), "%s: %s\n  table      %s\n  intervals  %s", plan.Name, done,
		filepath.Join(f.options.Out, sweep.TableFile), filepath.Join(f.options.Out, sweep.IntervalsFile))
	printResult(cmd.OutOrStdout(), plan)
	for _, point := range plan.Points {
		if _, err := point.Summary(); err != nil {
			return fmt.Errorf("%s failed, as the table's error column says; the first is %w", units.Count(tally.Failed, "point"), err)
		}
	}
	return nil
}

func planSweep(a *app.App, cmd *cobra.Command, args []string, f *sweepFlags) (*sweep.Plan, error) {
	if f.options.Parallel < 0 {
		return nil, badinput.Errorf("--parallel", 0, "give 1 or more, not %d", f.options.Parallel)
	}
	request, err := f.scenario.Parse(cmd, args)
	if err != nil {
		return nil, err
	}
	axes := make([]sweep.Axis, len(f.vary))
	for i, text := range f.vary {
		if axes[i], err = sweep.ParseAxis(text); err != nil {
			return nil, err
		}
	}
	plan, err := sweep.NewPlan(request, axes, f.repeat, a.Registry)
	if err == nil && cmd.Flags().Changed("baseline") {
		err = plan.SetBaseline(f.baseline)
	}
	return plan, err
}

// collectLessOften trades memory for time. A sweep keeps only a few megabytes, so
// by default it would collect garbage all the time, and it has no core to spare.
func collectLessOften() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
}
