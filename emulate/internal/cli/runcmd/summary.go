package runcmd

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/reportcmd"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/protocol"
)

// Conclude sums up a run or a replay whose results are in dir.
func Conclude(w io.Writer, result *engine.Result, dir string, noReport bool) (err error) {
	printSummary(w, result, dir)
	if !noReport {
		err = reportcmd.Write(w, dir)
	}
	printClassification(w, result.Classification)
	return err
}

func seconds(s float64) string { return units.Human(protocol.Seconds(s)) }

func printSummary(w io.Writer, r *engine.Result, dir string) {
	printHeadline(w, r.Summary)
	if r.Jobs > 0 || !r.Partial {
		printFigures(w, r.Summary)
	}
	printRuntime(w, r.Runtime)
	if r.Digest != "" {
		terminal.Say(w, "  digest       %s", r.Digest)
	}
	terminal.Say(w, "  results      %s", dir)
}

func printHeadline(w io.Writer, s *results.Summary) {
	what := fmt.Sprintf("%s: %s on %s (%s)", s.Scenario, units.Count(s.Jobs+s.Unfinished, "job"), units.Count(s.Sites, "site"), units.Count(s.Nodes, "node"))
	if !s.Partial {
		terminal.Say(w, "%s, %s of virtual time", what, seconds(s.Makespan))
		return
	}
	terminal.Say(w, "%s, stopped after %s of virtual time", what, seconds(s.StoppedAt))
	counted := "the figures below count only those that ended"
	if s.Jobs == 0 {
		counted = "no job ended"
	}
	terminal.Say(w, "  PARTIAL      the run did not come to its end, and left %s unfinished; %s", units.Count(s.Unfinished, "job"), counted)
}

func printFigures(w io.Writer, r *results.Summary) {
	states := []string{fmt.Sprintf("%d succeeded", r.Succeeded)}
	for _, s := range []struct {
		n    int
		what string
	}{{r.WalltimeReached, "reached their walltime"}, {r.Failed, "failed"}, {r.Killed, "killed"}, {r.Rejected, "rejected"}} {
		if s.n > 0 {
			states = append(states, fmt.Sprintf("%d %s", s.n, s.what))
		}
	}
	terminal.Say(w, "  jobs         %s", strings.Join(states, ", "))
	printWaits(w, r)
	printUtilization(w, r)
	printWorkflows(w, r.Workflows)
	printRecorded(w, r.Recorded)
}

func printRuntime(w io.Writer, r engine.Runtime) {
	took := fmt.Sprintf("%.2fs in %s", r.WallSeconds, units.Count(r.Processes, "process"))
	if r.Restarts > 0 {
		took += ", " + units.Count(r.Restarts, "restart")
	}
	if r.MaxLagSeconds > 0 {
		took += fmt.Sprintf(", at most %.3fs behind the pace", r.MaxLagSeconds)
	}
	terminal.Say(w, "  took         %s", took)
}

func printWaits(w io.Writer, s *results.Summary) {
	switch {
	case s.OverNoJob() && s.WarmUpJobs > 0:
		terminal.Say(w, "  wait         unknown: no job started but those of the warm-up (%s), which do not count", units.Count(s.WarmUpJobs, "job"))
		return
	case s.OverNoJob():
		terminal.Say(w, "  wait         unknown: no job started")
		return
	}
	terminal.Say(w, "  wait         mean %s, longest %s; median %s, 90%% within %s",
		seconds(s.MeanWait), seconds(s.MaxWait), seconds(s.MedianWait), seconds(s.P90Wait))
	if s.WarmUpJobs > 0 {
		terminal.Say(w, "               these leave out a warm-up of %s", units.Count(s.WarmUpJobs, "job"))
	}
}

func printUtilization(w io.Writer, s *results.Summary) {
	var each []string
	for name, use := range s.Resources.All() {
		each = append(each, fmt.Sprintf("%s %.1f%%", name, 100*use.Utilization))
	}
	detail := ""
	if each != nil {
		detail = " (" + strings.Join(each, ", ") + ")"
	}
	terminal.Say(w, "  utilization  %.1f%%%s", 100*s.Utilization, detail)
}

func printWorkflows(w io.Writer, workflows []results.Workflow) {
	const shown = 10
	for _, f := range workflows[:min(len(workflows), shown)] {
		if f.Unfinished > 0 {
			terminal.Say(w, "  workflow     %s: not finished; %d of its %s did not succeed", f.Name, f.Unfinished, units.Count(f.Tasks, "task"))
			continue
		}
		terminal.Say(w, "  workflow     %s: %s in %s, critical path %s", f.Name, units.Count(f.Tasks, "task"), seconds(f.Makespan), seconds(f.CriticalPath))
	}
	if len(workflows) > shown {
		terminal.Say(w, "               %s has %d more", results.SummaryFile, len(workflows)-shown)
	}
}

// printRecorded sets the log's waits beside the run's. Where they are far apart it
// also says for which jobs, and why that may be.
func printRecorded(w io.Writer, r *results.Recorded) {
	if r == nil || r.Jobs == 0 {
		return
	}
	text := fmt.Sprintf("mean wait %s in the log, %s here", seconds(r.MeanWait), seconds(r.EmulatedMeanWait))
	if r.WaitError != nil {
		text += fmt.Sprintf(" (%+.1f%%)", 100**r.WaitError)
	}
	if r.Correlation != nil {
		text += fmt.Sprintf("; correlation %.2f", *r.Correlation)
	}
	terminal.Say(w, "  recorded     %s", text)
	if r.LikelyCauses == nil {
		return
	}
	label := "widest gap"
	for _, by := range []struct {
		what   string
		groups []results.WaitGroup
	}{{"submitted", r.ByTime}, {"partition", r.ByPartition}, {"user", r.ByUser}, {"jobs of", r.BySize}} {
		if len(by.groups) > 0 {
			g := slices.MaxFunc(by.groups, func(a, b results.WaitGroup) int { return cmp.Compare(math.Abs(a.Gap()), math.Abs(b.Gap())) })
			terminal.Say(w, "  %-12s %s %s: %s in the log, %s here", label, by.what, g.Name, seconds(g.MeanWait), seconds(g.EmulatedMeanWait))
			label = ""
		}
	}
	label = "likely cause"
	for _, cause := range r.LikelyCauses {
		terminal.Say(w, "  %-12s %s", label, cause)
		label = "or"
	}
}
