// Package runcmd holds the commands that prepare and run one scenario: run, init,
// validate and schema.
package runcmd

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/cli/option"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/process/pool"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
)

type runFlags struct {
	scenario  option.Scenario
	output    option.Output
	http      option.HTTP
	processes option.Processes
	bus       option.Bus
	remote    option.Remote
	noTrace   bool
	noReport  bool
	resume    bool
	profile   string
}

// Run returns the run command.
func Run(a *app.App) *cobra.Command {
	f := runFlags{processes: engine.Each}
	cmd := &cobra.Command{
		Use:   "run [SCENARIO]",
		Short: "Emulate a scenario and write its results",
		Long:  "Emulate a scenario, which is a file or one of " + strings.Join(load.Builtins(), ", ") + ", and write its results.",
		Example: `  gridstage run
  gridstage run --workload KTH-SP2.swf.gz --policy easy
  gridstage run my.yaml --set batch.policy=fcfs --speed 1000 --out fcfs
  gridstage run --resume --out fcfs`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return run(a, cmd, args, &f) },
	}
	f.scenario.Register(cmd)
	f.output.Register(cmd)
	f.http.Register(cmd)
	f.bus.Register(cmd)
	f.remote.Register(cmd)
	flags := cmd.Flags()
	flags.Var(&f.processes, "processes",
		fmt.Sprintf("give each actor a process, up to %d, or pack them into N; 1 needs no bus", pool.MaxEach))
	flags.BoolVar(&f.noTrace, "no-trace", false, "write no trace; a dead process then fails the run")
	flags.BoolVar(&f.noReport, "no-report", false, "write no report.html")
	flags.StringVar(&f.profile, "cpu-profile", "", "write a CPU profile of this process to a `file`")
	flags.BoolVar(&f.resume, "resume", false, "go on with the killed or interrupted run in --out")
	cmd.MarkFlagsMutuallyExclusive("resume", "force")
	cmd.MarkFlagsMutuallyExclusive("resume", "no-trace")
	return cmd
}

func run(a *app.App, cmd *cobra.Command, args []string, f *runFlags) error {
	endpoint, err := f.parseBus()
	if err != nil {
		return err
	}
	stopProfile, err := startProfile(f.profile)
	if err != nil {
		return err
	}
	defer stopProfile()
	defer runtime.KeepAlive(collectLessOften())
	if f.resume {
		var ended bool
		if args, ended, err = f.recall(cmd, args); ended || err != nil {
			return err
		}
	}
	request, err := f.scenario.Parse(cmd, args)
	if err != nil {
		return err
	}
	s, err := load.Scenario(request, a.Registry)
	if err != nil {
		return err
	}
	for _, note := range s.Notes {
		terminal.Say(cmd.ErrOrStderr(), "%s", note)
	}
	f.remote.NoteUnmatched(cmd, s, compile.Options{})
	options := engine.Options{
		Trace: !f.noTrace, Processes: int(f.processes), Cores: runtime.GOMAXPROCS(0), Bus: endpoint, Remote: f.remote.Actors,
		Pacer: clock.NewPacer(s.Pace()), Log: a.Log,
	}
	for _, setting := range request.Settings {
		options.Overrides = append(options.Overrides, setting.String())
	}
	// The dashboard comes first, so that a port in use costs no earlier results.
	stopWatching, err := f.http.WatchRun(cmd, s, &options)
	if err != nil {
		return err
	}
	defer stopWatching()
	play, err := f.prepareFolder(cmd, s, &options)
	if err != nil {
		return err
	}
	if err := remember(cmd, args, &options); err != nil {
		return err
	}

	if f.processes == engine.Each {
		leaveCoresToActors()
	}
	bar := terminal.NewProgress(s.Name, "jobs", s.ExpectedJobs())
	options.Progress = bar.AtTime
	options.Observers = append(options.Observers, newDepthAdviser(bar.Above(cmd.ErrOrStderr()), options.Pacer))
	result, err := play(cmd.Context(), s, options)
	bar.Close()
	if result != nil {
		err = errors.Join(err, Conclude(cmd.OutOrStdout(), result, options.Out, f.noReport))
	}
	if err == nil {
		return forget(options.Out)
	}
	return WithReplayHint(withResumeAdvice(a, cmd, err, &options), options)
}

// parseBus returns the bus to use, once it is known to suit the other flags.
func (f *runFlags) parseBus() (bus.Endpoint, error) {
	endpoint, err := f.bus.Parse()
	switch {
	case err != nil:
	case endpoint.URL != "" && f.processes == 1:
		err = badinput.Errorf("--bus", 0, "one process uses no bus; leave out --bus or --processes 1")
	case endpoint.URL == "" && len(f.remote.Actors) > 0:
		err = badinput.Errorf("--remote", 0, "hosts need a bus that they can reach; start one with gridstage bus, and give --bus")
	default:
		err = f.remote.Check(f.processes == engine.Each)
	}
	return endpoint, err
}
