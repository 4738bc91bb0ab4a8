package jobcmd

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/cli/connect"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// Choosing among the rows of jobs, and summing them up.

// stateWords are short for the states, in the same order.
var (
	stateWords = []string{"queued", "running", "succeeded", "failed", "walltime", "killed", "rejected"}
	states     = []protocol.State{api.Queued, api.Running, protocol.Succeeded, protocol.Failed, protocol.WalltimeReached, protocol.Killed, protocol.Rejected}
)

// parseState takes a state's word or its name, in either case. It returns "" for any other.
func parseState(text string) protocol.State {
	for i, state := range states {
		if strings.EqualFold(text, stateWords[i]) || strings.EqualFold(text, string(state)) {
			return state
		}
	}
	return ""
}

// A filter with an empty list lets all through.
type filter struct{ states, users []string }

func (f *filter) check() error {
	for _, text := range f.states {
		if parseState(text) == "" {
			return badinput.Errorf("--state", 0, "%s", badinput.Unknown("state", text, stateWords))
		}
	}
	return nil
}

func (f *filter) leavesOut(r jobRow) bool {
	inState := len(f.states) == 0 || slices.ContainsFunc(f.states, func(text string) bool { return parseState(text) == r.State })
	return !inState || len(f.users) > 0 && !slices.Contains(f.users, r.User)
}

// A total is an object of `jobs --summary --json`. A user's jobs outside any batch have one too.
type total struct {
	Batch      string                 `json:"batch"`
	User       string                 `json:"user"`
	Jobs       int                    `json:"jobs"`
	States     map[protocol.State]int `json:"states"`
	CPUSeconds float64                `json:"cpu_seconds"`
	PeakMemory int64                  `json:"peak_memory"`
	fullBatch  string
}

// withoutReplaced leaves each batch the latest job of each of its items, as its name would.
// The rows ascend by id.
func withoutReplaced(rows []jobRow) []jobRow {
	isItem := func(r jobRow) bool { return r.fullBatch != "" && r.Task == "" }
	latest := map[[2]string]string{}
	for _, r := range rows {
		if isItem(r) {
			latest[[2]string{r.fullBatch, r.Name}] = r.ID
		}
	}
	return slices.DeleteFunc(rows, func(r jobRow) bool { return isItem(r) && latest[[2]string{r.fullBatch, r.Name}] != r.ID })
}

// totalsOf counts a task and not its runs, but adds up what the runs have used.
func totalsOf(rows []jobRow) []*total {
	totals, byName := []*total{}, map[[2]string]*total{}
	for _, r := range rows {
		key := [2]string{r.fullBatch, r.User}
		t := byName[key]
		if t == nil {
			t = &total{Batch: r.Batch, User: r.User, States: map[protocol.State]int{}, fullBatch: r.fullBatch}
			totals, byName[key] = append(totals, t), t
		}
		if r.Task == "" {
			t.Jobs++
			t.States[r.State]++
		}
		t.CPUSeconds, t.PeakMemory = t.CPUSeconds+r.CPUSeconds, max(t.PeakMemory, r.PeakMemory)
	}
	return totals
}

func (t *total) counts() string {
	var counts []string
	for i, state := range states {
		if t.States[state] > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", t.States[state], stateWords[i]))
		}
	}
	return strings.Join(counts, ", ")
}

func printTotals(conn connect.Connection, totals []*total, asJSON bool) error {
	if asJSON {
		return terminal.PrintJSON(conn.Out, totals)
	}
	table := terminal.NewColumns(conn.Out, "BATCH", "USER", "JOBS", "CPU", "MEMORY", "STATES")
	for _, t := range totals {
		table.Row(cmp.Or(t.fullBatch, "-"), cmp.Or(t.User, "-"), strconv.Itoa(t.Jobs), cpuTime(t.CPUSeconds), memory(t.PeakMemory), t.counts())
	}
	return table.Flush()
}

// sayTotals sums up the batches that are among some names.
func sayTotals(conn connect.Connection, totals []*total, names []string) {
	for _, t := range totals {
		if !slices.Contains(names, t.fullBatch) {
			continue
		}
		line := fmt.Sprintf("batch %s: %s", t.fullBatch, t.counts())
		if t.PeakMemory > 0 {
			line += fmt.Sprintf("; %s of processor time, and a peak of %s", cpuTime(t.CPUSeconds), memory(t.PeakMemory))
		}
		terminal.Say(conn.Err, "%s", line)
	}
}

func cpuTime(seconds float64) string {
	if seconds == 0 {
		return "-"
	}
	return terminal.HumanTime(time.Duration(seconds * float64(time.Second)).Round(time.Millisecond))
}

func memory(bytes int64) string {
	if bytes == 0 {
		return "-"
	}
	return api.HumanBytes(bytes)
}
