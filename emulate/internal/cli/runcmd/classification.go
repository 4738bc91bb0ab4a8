package runcmd

import (
	"io"
	"math"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
)

func printClassification(w io.Writer, c *results.Classification) {
	if c == nil || c.Iterations == 0 {
		return
	}
	terminal.Say(w, "%s by the %s method at alpha %v and rho %v: %s, %.1f classes on average",
		strings.ToUpper(string(c.Goal)), c.Method, c.Alpha, c.Rho, units.Count(c.Iterations, "iteration"), c.MeanClasses)
	terminal.Say(w, "  makespan     mean %s, baseline %s", seconds(c.MeanMakespan), seconds(c.BaselineMakespan))
	terminal.Say(w, "  speed-up     %.2fx in all, at most %.2fx; faster in %s", c.Speedup, c.MaxSpeedup, units.Count(c.FasterIterations, "iteration"))
	terminal.Say(w, "  copies       %s, %s", units.Count(c.Copies, "run"), units.Count(int(math.Round(c.CopyNodeHours)), "node-hour"))
	terminal.Say(w, "  accidents    %d unnoticed inside a class", c.UnnoticedAccidents)
	if c.FailedTasks > 0 {
		terminal.Say(w, "  missing      %s, whose runs failed", units.Count(c.FailedTasks, "result"))
	}
	if c.Doubts > 0 {
		terminal.Say(w, "  in doubt     %s, listed in %s", units.Count(c.Doubts, "result"), results.DoubtsFile)
	}
	if c.Unstable {
		terminal.Say(w, "  UNSTABLE     the application differs from itself on one site, so no site is blamed")
	}
}
