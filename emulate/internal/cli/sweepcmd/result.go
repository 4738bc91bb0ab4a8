package sweepcmd

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/sweep"
	"github.com/gridstage/gridstage/protocol"
)

// maxRows bounds the combinations that are printed.
const maxRows = 50

// A column shows one figure of the summaries.
type column struct {
	head, figure string
	format       func(float64) string
}

var (
	waitColumns = []column{
		{"MEAN WAIT", "mean_wait", seconds},
		{"BOUNDED SLOWDOWN", "mean_bounded_slowdown", number},
		{"UTILIZATION", "utilization", percent},
	}
	// A task's wait is mostly for the tasks before it, and so says little of a workflow.
	workflowColumns = []column{
		{"WORKFLOW MAKESPAN", "workflows.mean_makespan", seconds},
		{"CRITICAL PATH", "workflows.mean_critical_path", seconds},
		{"UTILIZATION", "utilization", percent},
	}
	studyColumns = []column{
		{"SPEED-UP", "classification.speedup", number},
		{"CLASSES", "classification.mean_classes", number},
		{"UNNOTICED ACCIDENTS", "classification.unnoticed_accidents", number},
	}
	// lossColumns are shown if any combination has such jobs. A mean over the other
	// jobs may be low only because these are missing from it.
	lossColumns = []column{
		{"REJECTED", "rejected", number},
		{"KILLED", "killed", number},
		{"PAST WALLTIME", "walltime_reached", number},
		{"FAILED", "failed", number},
	}
)

// printResult prints the main figures of each combination, and the difference of
// the first figure from the baseline.
func printResult(w io.Writer, plan *sweep.Plan) {
	rows := slices.DeleteFunc(slices.Clone(plan.Combinations), func(c sweep.Combination) bool { return len(c.Means) == 0 })
	if len(rows) == 0 {
		return
	}
	columns, compared := columnsOf(rows), len(plan.Combinations) > 1
	var heads []string
	for _, axis := range plan.Axes {
		heads = append(heads, axis.Key)
	}
	for i, c := range columns {
		heads = append(heads, c.head)
		if i == 0 && compared {
			heads = append(heads, "DIFFERENCE")
		}
	}
	terminal.Say(w, "")
	table := terminal.NewColumns(w, heads...)
	for _, row := range rows[:min(len(rows), maxRows)] {
		cells := slices.Clone(row.Values)
		for i, c := range columns {
			cells = append(cells, c.showMean(&row))
			if i == 0 && compared {
				cells = append(cells, c.showDifference(&row))
			}
		}
		table.Row(cells...)
	}
	_ = table.Flush() // a terminal that is gone is no reason to fail
	if notes := notesOn(plan, rows); notes != nil {
		terminal.Say(w, "\n%s", strings.Join(notes, "\n"))
	}
}

func columnsOf(rows []sweep.Combination) []column {
	columns := slices.Clone(waitColumns)
	for _, special := range [][]column{workflowColumns, studyColumns} {
		if slices.ContainsFunc(rows, func(row sweep.Combination) bool { return row.Means[special[0].figure].N > 0 }) {
			columns = slices.Clone(special)
		}
	}
	for _, c := range lossColumns {
		if slices.ContainsFunc(rows, func(row sweep.Combination) bool { return row.Means[c.figure].Mean > 0 }) {
			columns = append(columns, c)
		}
	}
	return columns
}

func notesOn(plan *sweep.Plan, rows []sweep.Combination) (notes []string) {
	if len(rows) > maxRows {
		notes = append(notes, fmt.Sprintf("These are the first %d of %s.", maxRows, units.Count(len(rows), "combination")))
	}
	if len(plan.Combinations) > 1 && len(plan.Axes) > 1 {
		notes = append(notes, fmt.Sprintf("Each difference is from %s, with the other settings the same.", plan.Baseline()))
	}
	notes = append(notes, notesOnGaps(plan, rows)...)
	flat := 0
	for _, row := range rows {
		if row.NoSpread() {
			flat++
		}
	}
	if plan.Repeat > 1 && flat < len(rows) {
		notes = append(notes, fmt.Sprintf("± is a 95%% confidence interval over %d seeds, and * marks a difference whose interval excludes zero.", plan.Repeat))
	}
	if flat > 0 {
		notes = append(notes, fmt.Sprintf("There is no spread in %d of %s: the seed changes nothing there, so --repeat gives no interval.",
			flat, units.Count(len(rows), "combination")),
			"To let the seed draw the jobs, give a log `resample: weeks` (--set workloads.0.resample=weeks), or generate the workload.")
	}
	return notes
}

// notesOnGaps says which jobs the means leave out, and why a cell has no number.
func notesOnGaps(plan *sweep.Plan, rows []sweep.Combination) (notes []string) {
	if n := pointsOverNoJob(plan); n > 0 {
		notes = append(notes, fmt.Sprintf("In %d of %s no job started after the warm-up. Their waits and slowdowns count as 0, which says nothing.",
			n, units.Count(len(plan.Points), "point")))
	} else if slices.ContainsFunc(rows, func(row sweep.Combination) bool { return row.Means["warm_up_jobs"].Mean > 0 }) {
		notes = append(notes, "Waits and slowdowns leave out the jobs of the warm-up.")
	}
	if slices.ContainsFunc(rows, func(row sweep.Combination) bool { return row.Differences["jobs"].N == 0 }) {
		notes = append(notes, "Differences are taken seed by seed, so a row whose runs pair with none of its baseline's has none.")
	}
	return notes
}

func pointsOverNoJob(plan *sweep.Plan) (n int) {
	for _, point := range plan.Points {
		var means results.Means
		if summary, err := point.Summary(); err == nil && json.Unmarshal(summary, &means) == nil && means.OverNoJob() {
			n++
		}
	}
	return n
}

// isUnknown reports whether the column is a mean over jobs, and the row has none that counts.
func (c column) isUnknown(row *sweep.Combination) bool {
	return (c.figure == "mean_wait" || c.figure == "mean_bounded_slowdown") && row.Means["mean_bounded_slowdown"].Mean == 0
}

func (c column) showMean(row *sweep.Combination) string {
	if c.isUnknown(row) {
		return "-"
	}
	return c.show(row.Means[c.figure])
}

func (c column) show(e sweep.Estimate) string {
	switch {
	case e.N == 0:
		return "-"
	case e.Margin == 0:
		return c.format(e.Mean)
	}
	return c.format(e.Mean) + " ± " + c.format(e.Margin)
}

func (c column) showDifference(row *sweep.Combination) string {
	if row.IsBaseline {
		return "baseline"
	}
	if c.isUnknown(row) {
		return "-"
	}
	difference := row.Differences[c.figure]
	text := c.show(difference)
	if difference.Mean > 0 {
		text = "+" + text
	}
	if difference.ExcludesZero() {
		text += " *"
	}
	return text
}

func seconds(s float64) string {
	text := units.Human(protocol.Seconds(math.Abs(s)))
	if s < 0 {
		return "-" + text
	}
	return text
}

func number(v float64) string {
	if v == math.Trunc(v) || math.Abs(v) >= 100 {
		return fmt.Sprintf("%.0f", v)
	}
	return fmt.Sprintf("%.2f", v)
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
