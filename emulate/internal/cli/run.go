package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

type runFlags struct {
	scenario  scenarioFlags
	output    outputFlags
	http      httpFlags
	processes processes
	bus       busFlags
	remote    remoteFlag
	noTrace   bool
	noReport  bool
	profile   string
}

func (a *app) runCommand() *cobra.Command {
	f := runFlags{processes: engine.Each}
	cmd := &cobra.Command{
		Use:   "run [SCENARIO]",
		Short: "Emulate a scenario and write its results",
		Long:  "Emulate a scenario, which is a file or one of " + strings.Join(scenario.Builtins(), ", ") + ", and write its results.",
		Example: `  gridstage run
  gridstage run --workload KTH-SP2.swf.gz --policy easy
  gridstage run my.yaml --set batch.policy=fcfs --speed 1000 --out fcfs`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.run(cmd, args, &f) },
	}
	f.scenario.register(cmd)
	f.output.register(cmd)
	f.http.register(cmd)
	f.bus.register(cmd)
	f.remote.register(cmd)
	flags := cmd.Flags()
	flags.Var(&f.processes, "processes", "give each actor a process, or pack them into N; 1 needs no bus")
	flags.BoolVar(&f.noTrace, "no-trace", false, "write no trace; a dead process then fails the run")
	flags.BoolVar(&f.noReport, "no-report", false, "write no report.html")
	flags.StringVar(&f.profile, "cpu-profile", "", "write a CPU profile of this process to a `file`")
	return cmd
}

func (a *app) run(cmd *cobra.Command, args []string, f *runFlags) error {
	endpoint, err := f.parseBus()
	if err != nil {
		return err
	}
	stopProfile, err := startProfile(f.profile)
	if err != nil {
		return err
	}
	defer stopProfile()
	request, err := f.scenario.parse(cmd, args)
	if err != nil {
		return err
	}
	s, err := scenario.Load(request, a.registry)
	if err != nil {
		return err
	}
	for _, note := range s.Notes {
		say(cmd.ErrOrStderr(), "%s", note)
	}
	options := engine.Options{
		Trace: !f.noTrace, Processes: int(f.processes), Bus: endpoint, Remote: f.remote.actors,
		Pacer: clock.NewPacer(s.Pace()), Log: a.log,
	}
	// The dashboard comes first, so that a port in use costs no earlier results.
	stopWatching, err := f.http.watchRun(cmd, s, &options)
	if err != nil {
		return err
	}
	defer stopWatching()
	var logs []string
	for _, w := range s.Workloads {
		if w.Log != nil {
			logs = append(logs, w.Log.Path)
		}
	}
	if options.Out, err = f.output.prepare(s.Name, logs...); err != nil {
		return err
	}

	if f.processes != 1 {
		leaveCoresToActors()
	}
	bar := newProgress(s.Name, "jobs", s.ExpectedJobs())
	options.Progress = bar.atTime
	result, err := engine.Run(cmd.Context(), s, options)
	bar.close()
	if result != nil {
		err = errors.Join(err, conclude(cmd.OutOrStdout(), result, options.Out, f.noReport))
	}
	return withReplayHint(err, options)
}

// parseBus returns the bus to use, once it is known to suit the other flags.
func (f *runFlags) parseBus() (bus.Endpoint, error) {
	endpoint, err := f.bus.parse()
	switch {
	case err != nil:
	case endpoint.URL != "" && f.processes == 1:
		err = badinput.Errorf("--bus", 0, "one process uses no bus; leave out --bus or --processes 1")
	case endpoint.URL == "" && len(f.remote.actors) > 0:
		err = badinput.Errorf("--remote", 0, "hosts need a bus that they can reach; start one with gridstage bus, and give --bus")
	default:
		err = f.remote.check(f.processes == engine.Each)
	}
	return endpoint, err
}

// conclude sums up a run or a replay whose results are in dir.
func conclude(w io.Writer, result *engine.Result, dir string, noReport bool) (err error) {
	printSummary(w, result, dir)
	if !noReport {
		err = writeReport(w, dir)
	}
	printClassification(w, result.Classification)
	return err
}

func printSummary(w io.Writer, r *engine.Result, dir string) {
	seconds := func(s float64) string { return units.Human(protocol.Seconds(s)) }
	say(w, "%s: %s on %s (%s), %s of virtual time", r.Scenario,
		units.Count(r.Jobs, "job"), units.Count(r.Sites, "site"), units.Count(r.Nodes, "node"), seconds(r.Makespan))
	if r.Partial {
		say(w, "  PARTIAL      the run did not come to its end, and left %s unfinished", units.Count(r.Unfinished, "job"))
	}
	states := []string{fmt.Sprintf("%d succeeded", r.Succeeded)}
	for _, s := range []struct {
		n    int
		what string
	}{{r.WalltimeReached, "reached their walltime"}, {r.Failed, "failed"}, {r.Killed, "killed"}, {r.Rejected, "rejected"}} {
		if s.n > 0 {
			states = append(states, fmt.Sprintf("%d %s", s.n, s.what))
		}
	}
	say(w, "  jobs         %s", strings.Join(states, ", "))
	say(w, "  wait         mean %s, longest %s", seconds(r.MeanWait), seconds(r.MaxWait))
	say(w, "  utilization  %.1f%%", 100*r.Utilization)
	took := fmt.Sprintf("%.2fs in %s", r.Runtime.WallSeconds, units.Count(r.Runtime.Processes, "process"))
	if r.Runtime.Restarts > 0 {
		took += ", " + units.Count(r.Runtime.Restarts, "restart")
	}
	if r.Runtime.MaxLagSeconds > 0 {
		took += fmt.Sprintf(", at most %.3fs behind the pace", r.Runtime.MaxLagSeconds)
	}
	say(w, "  took         %s", took)
	if r.Digest != "" {
		say(w, "  digest       %s", r.Digest)
	}
	say(w, "  results      %s", dir)
}
