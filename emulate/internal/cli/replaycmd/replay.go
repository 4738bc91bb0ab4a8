// Package replaycmd holds the replay command.
package replaycmd

import (
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/base/version"
	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/cli/option"
	"github.com/gridstage/gridstage/emulate/internal/cli/runcmd"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/cli/tracecmd"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/emulate/internal/observe/show"
	"github.com/gridstage/gridstage/emulate/internal/run/replay"
	"github.com/gridstage/gridstage/protocol"
)

type replayFlags struct {
	output   option.Output
	http     option.HTTP
	noReport bool
	actor    string
	until    option.Time
	stop     show.Filter
	at       option.Time
	step     bool
	speed    string
	quiet    bool
	sets     []string
}

// Replay returns the replay command.
func Replay(a *app.App) *cobra.Command {
	f := replayFlags{until: option.Time(protocol.Never)}
	cmd := &cobra.Command{
		Use:   "replay TRACE",
		Short: "Run a recorded scenario again, and check every message",
		Long: "Run a recorded scenario again in this process, check every message against the record, and write the same results.\n" +
			"At the first difference, show both messages and exit with 1.\n" +
			"For a trace of a release whose actors exchanged other messages, check when and where each job ran and how it ended.",
		Example: `  gridstage replay runs/grid5000-1
  gridstage replay trace.gst --actor batch/edel --until 2d
  gridstage replay trace.gst --until-job 17 --until-kind start
  gridstage replay trace.gst --set batch.policy=easy --out easy
  gridstage replay trace.gst --at 2d --set batch.policy=easy --out fork`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return replayTrace(a, cmd, args[0], &f) },
	}
	f.output.Register(cmd)
	f.http.Register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.noReport, "no-report", false, "write no report.html")
	flags.StringVar(&f.actor, "actor", "", "run only the actor at this `address`, on the messages that it got")
	flags.Var(&f.until, "until", "stop after this virtual time, and print the actors' state")
	flags.StringVar(&f.stop.Job, "until-job", "", "stop at the first message about the job with this `id`, or WORKLOAD!ID")
	flags.StringVar(&f.stop.Kind, "until-kind", "", "stop at the first message of one of these `kinds`, such as kill,requeue; with --until-job, both must hold")
	flags.Var(&f.at, "at", "with --set, keep the recorded past, and apply the settings from this virtual time on")
	flags.BoolVar(&f.step, "step", false, "stop after each step, from the start or from where it first stops; "+replay.ConsoleHelp)
	flags.StringVar(&f.speed, "speed", "max", "print the messages at this pace, in virtual seconds per wall second: a `number`, or max")
	flags.BoolVar(&f.quiet, "quiet", false, "with --speed, print no messages")
	flags.StringArrayVar(&f.sets, "set", nil, "run the same submissions with a value of the scenario changed, as `KEY=VALUE`; may be repeated")
	for _, other := range []string{"actor", "until", "until-job", "until-kind", "step"} {
		cmd.MarkFlagsMutuallyExclusive("set", other)
	}
	cmd.MarkFlagsMutuallyExclusive("actor", "out")
	cmd.MarkFlagsMutuallyExclusive("actor", "http")
	cmd.MarkFlagsMutuallyExclusive("step", "speed")
	return cmd
}

// inspects reports whether the user wants to look at actors, and not for results.
func (f *replayFlags) inspects() bool {
	return f.actor != "" || f.step || f.until != option.Time(protocol.Never) || f.stop.Job != "" || f.stop.Kind != ""
}

// prepare returns the folder for the results, if there are to be any.
func (f *replayFlags) prepare(r *replay.Recording) (string, error) {
	if f.output.Dir == "" && f.inspects() {
		return "", nil
	}
	// The trace may be anyone's, and its name must not lead out of runs/.
	return f.output.Prepare(filepath.Base(r.Scenario.Name), r.Path())
}

func replayTrace(a *app.App, cmd *cobra.Command, path string, f *replayFlags) error {
	var pace units.Pace
	if err := pace.UnmarshalText([]byte(f.speed)); err != nil {
		return badinput.Errorf("--speed", 0, "%v", err)
	}
	if cmd.Flags().Changed("at") && f.sets == nil {
		return badinput.Errorf("--at", 0, "say with --set what changes at that time; to stop there, give --until")
	}
	f.stop.Job = option.JobName(f.stop.Job)
	tracecmd.SayUnknownKinds(a, cmd, "--until-kind", f.stop.Kind)
	recording, err := replay.Open(path, a.Registry)
	if err != nil {
		return err
	}
	defer recording.Close()
	if f.sets != nil {
		return whatIf(a, cmd, recording, f, clock.NewPacer(float64(pace)))
	}

	options := replay.Options{Actor: protocol.Address(f.actor), Pacer: clock.NewPacer(float64(pace)), Log: a.Log}
	stopWatching, err := f.http.WatchReplay(cmd, recording.Scenario, recording.Path(), options.Pacer, &options.Observers)
	if err != nil {
		return err
	}
	defer stopWatching()
	if options.Out, err = f.prepare(recording); err != nil {
		return err
	}
	console := &replay.Console{
		Printer: show.Printer{Registry: a.Registry},
		Stop:    f.stop,
		Say:     func(text string) { terminal.Say(cmd.OutOrStdout(), "%s", text) },
		Prompt:  func() { _, _ = fmt.Fprint(cmd.ErrOrStderr(), "(replay) ") },
	}
	if !math.IsInf(float64(pace), 1) && !f.quiet && f.http.Address == "" {
		options.Observers = append(options.Observers, console)
	}
	if console.Player, err = recording.Start(options); err != nil {
		return err
	}
	if !recording.Exact() {
		terminal.Say(cmd.ErrOrStderr(), "The trace is of release %s, whose actors exchanged other messages (revision %d, and this is %d). "+
			"So all of today's actors run on its inputs, and the jobs are compared.", recording.Header.Release, recording.Header.Revision, trace.Revision)
	}
	result, err := console.Player.Close(play(cmd, console, f))
	if difference, differs := errors.AsType[*replay.Difference](err); differs {
		if release := recording.Header.Release; release != version.String() {
			terminal.Say(cmd.ErrOrStderr(), "The trace was written by release %s, and this is %s.", release, version.String())
		}
		if options.Out != "" {
			terminal.Say(cmd.ErrOrStderr(), "The results up to the difference are in %s.", options.Out)
		}
		return tracecmd.PrintDifference(a, cmd, "The replay and the record", difference)
	}
	if result.Note != "" {
		terminal.Say(cmd.ErrOrStderr(), "%s", result.Note)
	}
	if options.Out != "" {
		err = errors.Join(err, runcmd.Conclude(cmd.OutOrStdout(), result.Result, options.Out, f.noReport))
	}
	if recording.Exact() && err == nil {
		terminal.Say(cmd.OutOrStdout(), "The replay agrees with the record in %s.", units.Count(int(result.Messages), "message"))
	} else if !recording.Exact() {
		sayCompared(cmd.OutOrStdout(), result, options.Out != "", err)
	}
	return err
}

// sayCompared ends the replay of another revision's trace, whose error is err.
func sayCompared(w io.Writer, result *replay.Result, wroteResults bool, err error) {
	if err == nil {
		terminal.Say(w, "The replay agrees with the record in when, where and how %s ran.", units.Count(result.Jobs, "job"))
	}
	if wroteResults {
		terminal.Say(w, "  The results are those of the record.")
	}
	for _, sentence := range result.Unchecked {
		terminal.Say(w, "  %s", sentence)
	}
}

// play takes a replay as far as the flags say.
func play(cmd *cobra.Command, console *replay.Console, f *replayFlags) (err error) {
	until, found := protocol.Time(f.until), false
	if console.HasStop() {
		found, err = console.Seek(cmd.Context(), until)
	} else if until != protocol.Never || !f.step {
		err = console.Player.Run(cmd.Context(), until)
	}
	if err != nil {
		return err
	}
	if console.HasStop() && !found {
		terminal.Say(cmd.ErrOrStderr(), "no message matches")
	}
	if until != protocol.Never && !found {
		console.Say(fmt.Sprintf("At %v:", min(until, console.Player.End())))
		console.PrintStates()
	}
	if f.step {
		terminal.Say(cmd.ErrOrStderr(), "%s", replay.ConsoleHelp)
		return console.Run(cmd.Context(), cmd.InOrStdin())
	}
	return nil
}
