package runcmd

import (
	"fmt"
	"io"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/reportcmd"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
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

func printSummary(w io.Writer, r *engine.Result, dir string) {
	seconds := func(s float64) string { return units.Human(protocol.Seconds(s)) }
	terminal.Say(w, "%s: %s on %s (%s), %s of virtual time", r.Scenario,
		units.Count(r.Jobs, "job"), units.Count(r.Sites, "site"), units.Count(r.Nodes, "node"), seconds(r.Makespan))
	if r.Partial {
		terminal.Say(w, "  PARTIAL      the run did not come to its end, and left %s unfinished", units.Count(r.Unfinished, "job"))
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
	terminal.Say(w, "  jobs         %s", strings.Join(states, ", "))
	terminal.Say(w, "  wait         mean %s, longest %s", seconds(r.MeanWait), seconds(r.MaxWait))
	terminal.Say(w, "  utilization  %.1f%%", 100*r.Utilization)
	took := fmt.Sprintf("%.2fs in %s", r.Runtime.WallSeconds, units.Count(r.Runtime.Processes, "process"))
	if r.Runtime.Restarts > 0 {
		took += ", " + units.Count(r.Runtime.Restarts, "restart")
	}
	if r.Runtime.MaxLagSeconds > 0 {
		took += fmt.Sprintf(", at most %.3fs behind the pace", r.Runtime.MaxLagSeconds)
	}
	terminal.Say(w, "  took         %s", took)
	if r.Digest != "" {
		terminal.Say(w, "  digest       %s", r.Digest)
	}
	terminal.Say(w, "  results      %s", dir)
}
