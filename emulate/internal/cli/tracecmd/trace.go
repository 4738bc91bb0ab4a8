// Package tracecmd holds the commands that read a trace: trace and explain.
package tracecmd

import (
	"bufio"
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/cli/option"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/emulate/internal/observe/export"
	"github.com/gridstage/gridstage/emulate/internal/observe/show"
	"github.com/gridstage/gridstage/emulate/internal/run/replay"
	"github.com/gridstage/gridstage/protocol"
)

// Trace returns the trace command.
func Trace(a *app.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trace",
		Short: "Show, compare or export the messages of a run",
		Long:  "Show, compare or export the messages of a run. A TRACE is a trace.gst, or the folder that holds it.",
		Example: `  gridstage trace show runs/grid5000-1 --job 'local!17'
  gridstage trace diff runs/easy runs/fcfs --kind start
  gridstage trace export runs/grid5000-1 --format swf > schedule.swf`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(showCommand(a), diffCommand(a), exportCommand(a))
	return cmd
}

// SayUnknownKinds warns of what may be a slip, which would select nothing without a
// word. It is no error, since the trace may be that of another program.
func SayUnknownKinds(a *app.App, cmd *cobra.Command, flag, kinds string) {
	for kind := range strings.SplitSeq(kinds, ",") {
		if kinds != "" && a.Registry.NewMessage(kind) == nil {
			terminal.Say(cmd.ErrOrStderr(), "%s: this program has no kind of message %q", flag, kind)
		}
	}
}

// selection holds the flags that select messages.
type selection struct {
	show.Filter
	from, to option.Time
	source   traceSource
}

func (s *selection) register(cmd *cobra.Command) {
	s.to = option.Time(protocol.Never)
	flags := cmd.Flags()
	flags.StringVar(&s.Job, "job", "", "only the messages about the job with this `id`, or WORKLOAD!ID")
	flags.StringVar(&s.Actor, "actor", "", "only those from or to this `address` or below it, such as batch/edel or batch")
	flags.StringVar(&s.Kind, "kind", "", "only those of these `kinds`, such as start,done")
	flags.Var(&s.from, "from", "only those from this virtual time on, such as 90s or 2d")
	flags.Var(&s.to, "to", "only those up to this virtual time")
}

// use calls consume with the selected messages of the trace in args, and then says
// what a user should know of it.
func (s *selection) use(cmd *cobra.Command, args []string, consume func(trace.Messages) error) error {
	if s.from > s.to {
		return badinput.Errorf("--from", 0, "%v is after --to %v", protocol.Time(s.from), protocol.Time(s.to))
	}
	s.Job = option.JobName(s.Job)
	paths, release, err := s.source.open(cmd, args)
	if err != nil {
		return err
	}
	defer release()
	// A fault in the header is to be found before anything is written.
	for _, path := range paths {
		r, err := trace.Open(path)
		if err != nil {
			return err
		}
		r.Close()
	}
	series, matched := trace.Series{Paths: paths}, false
	err = consume(func(yield func(*protocol.Envelope, error) bool) {
		for e, err := range series.Between(cmd.Context(), protocol.Time(s.from), protocol.Time(s.to)) {
			if err == nil && !s.Match(e) {
				continue
			}
			matched = true
			if !yield(e, err) {
				return
			}
		}
	})
	s.source.sayCut(cmd, series.Cut)
	if err == nil && !matched {
		terminal.Say(cmd.ErrOrStderr(), "no message matches")
	}
	if jobs := s.Named(); len(jobs) > 1 {
		var ids []string
		for _, id := range jobs {
			ids = append(ids, terminal.ShellWord(string(id)))
		}
		terminal.Say(cmd.ErrOrStderr(), "--job %s matched jobs of several workloads; for just one, give one of %s", s.Job, strings.Join(ids, ", "))
	}
	return err
}

func showCommand(a *app.App) *cobra.Command {
	var (
		selected     selection
		asJSON, full bool
	)
	cmd := &cobra.Command{
		Use:   "show (TRACE | --grid G)",
		Short: "Print messages, one a line",
		Example: `  gridstage trace show runs/grid5000-1 --job 'local!17'
  gridstage trace show trace.gst --actor batch/edel --kind start,done --from 2d --to 3d`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			SayUnknownKinds(a, cmd, "--kind", selected.Kind)
			return selected.use(cmd, args, func(messages trace.Messages) error {
				if asJSON {
					return export.Write(cmd.OutOrStdout(), "jsonl", messages, nil)
				}
				return printMessages(bufio.NewWriter(cmd.OutOrStdout()), messages, show.Printer{Registry: a.Registry, Job: selected.Job, Full: full})
			})
		},
	}
	selected.source.register(cmd)
	selected.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each message whole, as a line of JSON with times in microseconds")
	cmd.Flags().BoolVar(&full, "full", false, "do not shorten long lists")
	return cmd
}

func printMessages(out *bufio.Writer, messages trace.Messages, printer show.Printer) error {
	for e, err := range messages {
		if err == nil {
			_, err = out.WriteString(printer.Line(e) + "\n")
		}
		if err != nil {
			return cmp.Or(out.Flush(), err)
		}
	}
	return out.Flush()
}

func exportCommand(a *app.App) *cobra.Command {
	var (
		selected selection
		format   string
	)
	cmd := &cobra.Command{
		Use:   "export TRACE --format " + strings.Join(export.Formats(), "|"),
		Short: "Write a trace to standard output, for another tool",
		Example: `  gridstage trace export trace.gst --format perfetto --to 1d > day.json   # for ui.perfetto.dev
  gridstage trace export trace.gst --format swf > schedule.swf`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, flag := range []string{"job", "actor", "kind", "from"} {
				if format == "swf" && cmd.Flags().Changed(flag) {
					return badinput.Errorf("--"+flag, 0, "a log is made from all the messages up to --to; leave this flag out")
				}
			}
			SayUnknownKinds(a, cmd, "--kind", selected.Kind)
			return selected.use(cmd, args, func(messages trace.Messages) error {
				return export.Write(cmd.OutOrStdout(), format, messages, a.Registry)
			})
		},
	}
	selected.register(cmd)
	cmd.Flags().StringVar(&format, "format", "", "one of "+strings.Join(export.Formats(), ", "))
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("format"),
		cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(export.Formats(), cobra.ShellCompDirectiveNoFileComp))))
	return cmd
}

func diffCommand(a *app.App) *cobra.Command {
	var kinds string
	cmd := &cobra.Command{
		Use:     "diff TRACE TRACE",
		Short:   "Find the first message in which two runs differ",
		Long:    "Find the first message in which two runs differ, and those that led to it. Exit with 0 if there is none, and else with 1.",
		Args:    cobra.ExactArgs(2),
		Example: "  gridstage trace diff runs/easy runs/fcfs --kind start",
		RunE:    func(cmd *cobra.Command, args []string) error { return diffTraces(a, cmd, args, kinds) },
	}
	cmd.Flags().StringVar(&kinds, "kind", "", "compare only the messages of these `kinds`, and not the reasons in them")
	return cmd
}

func diffTraces(a *app.App, cmd *cobra.Command, args []string, kinds string) error {
	SayUnknownKinds(a, cmd, "--kind", kinds)
	left, err := trace.Open(args[0])
	if err != nil {
		return err
	}
	defer left.Close()
	right, err := trace.Open(args[1])
	if err != nil {
		return err
	}
	defer right.Close()
	c, err := replay.Diff(cmd.Context(), left, right, kinds)
	if err != nil {
		return err
	}
	for _, r := range []*trace.Reader{left, right} {
		if cut := r.Cut(); cut != "" {
			terminal.Say(cmd.ErrOrStderr(), "%s", cut)
		}
	}
	if left.Header.Revision != right.Header.Revision && kinds == "" {
		terminal.Say(cmd.ErrOrStderr(), "The actors of these releases exchange other messages; to compare only their decisions, give --kind start.")
	}
	out := cmd.OutOrStdout()
	if c.Settings != nil {
		terminal.Say(out, "The scenarios differ:\n  %s\n", strings.Join(c.Settings, "\n  "))
	}
	if c.Difference == nil && c.Messages == 0 && kinds != "" {
		return badinput.Errorf("--kind", 0, "neither trace has a message of kind %s", kinds)
	}
	if c.Difference == nil {
		terminal.Say(out, "The traces hold the same %s.", units.Count(int(c.Messages), "message"))
		return nil
	}
	return PrintDifference(a, cmd, "The traces", c.Difference)
}

// PrintDifference shows where two sequences of messages part, and returns the exit status for that.
func PrintDifference(a *app.App, cmd *cobra.Command, subject string, d *replay.Difference) error {
	e := d.First()
	terminal.Say(cmd.OutOrStdout(), "%s differ at %v, in what %s sent, after %s:\n\n%s",
		subject, e.Time, e.From, units.Count(int(d.Agreed), "message"), d.Report(show.Printer{Registry: a.Registry}))
	return app.ExitStatus(1)
}
