package jobcmd

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/cli/connect"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/client"
	"github.com/gridstage/gridstage/protocol"
)

// jobRow is an object of `jobs --json`.
type jobRow struct {
	ID        string         `json:"id"`
	State     protocol.State `json:"state"`
	Site      string         `json:"site"`
	Reason    string         `json:"reason"`
	ExitCode  *int           `json:"exit_code"`
	Batch     string         `json:"batch,omitempty"`
	Name      string         `json:"name,omitempty"`
	Command   []string       `json:"command,omitempty"`
	Nodes     int            `json:"nodes"`
	Hosts     []string       `json:"hosts,omitempty"`
	Attempts  int            `json:"attempts"`
	Submitted api.Stamp      `json:"submitted"`
	Started   api.Stamp      `json:"started,omitzero"`
	Finished  api.Stamp      `json:"finished,omitzero"`
	User      string         `json:"user"`
	// Cores, Memory and GPUs are what each process asks for. CPUSeconds is what all
	// of the last attempt have used, and PeakMemory the most that one has.
	Cores       int     `json:"cores"`
	Memory      int64   `json:"memory,omitzero"`
	GPUs        int     `json:"gpus,omitzero"`
	CPUSeconds  float64 `json:"cpu_seconds"`
	PeakMemory  int64   `json:"peak_memory"`
	ImageDigest string  `json:"image_digest,omitempty"`
	Fingerprint string  `json:"fingerprint,omitempty"`
	// fullBatch is the name by which the caller can name the batch.
	fullBatch string
	// LeftOut describes what lay among the outputs and was not returned.
	LeftOut []string `json:"left_out,omitempty"`
	// A run has its Task and Role, and a task its Results.
	Task    string        `json:"task,omitempty"`
	Role    string        `json:"role,omitempty"`
	Results []api.Finding `json:"results,omitempty"`
	// Background marks a job of the scenario's own workloads.
	Background bool `json:"background,omitempty"`
}

func rowOf(j *api.Job) jobRow {
	row := jobRow{
		ID: j.ID.String(), State: j.State, Site: j.Site, Reason: j.Reason, Batch: api.PlainBatch(j.Batch), Name: j.Name, Nodes: max(j.Spec.Nodes, len(j.Parts)),
		Attempts: j.Attempt, Submitted: j.Submitted, Started: j.Started, Finished: j.Finished, Role: j.Role, Results: j.Findings,
		LeftOut: client.LeftOut(j), fullBatch: j.Batch, User: j.User(), Cores: j.Each().Cores, Memory: j.Each().Memory, GPUs: j.Each().GPUs,
	}
	if j.Task != 0 {
		row.Task = j.Task.String()
	}
	if j.Ended() {
		row.ExitCode = new(j.ExitCode)
	}
	if j.Real() {
		row.Command = j.Spec.Command.Args
	}
	for _, part := range j.Parts {
		row.Hosts, row.Fingerprint = append(row.Hosts, part.Host), cmp.Or(row.Fingerprint, part.Fingerprint)
		if r := part.Result; r != nil {
			row.CPUSeconds, row.PeakMemory = row.CPUSeconds+r.CPUSeconds, max(row.PeakMemory, r.PeakMemory)
			row.ImageDigest = cmp.Or(row.ImageDigest, r.ImageDigest)
		}
	}
	return row
}

type jobsFlags struct {
	asJSON, open, wait, all, summary bool
	only                             filter
}

// Jobs returns the jobs command.
func Jobs() *cobra.Command {
	var f jobsFlags
	cmd := &cobra.Command{Use: "jobs [JOB|BATCH]...", Short: "List a grid's jobs, and say why each waits"}
	flags := cmd.Flags()
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	flags.BoolVar(&f.all, "all", false, "with no JOB, also list the open jobs of the scenario's own workloads")
	flags.BoolVar(&f.open, "open", false, "leave out the jobs that have ended")
	flags.StringSliceVar(&f.only.states, "state", nil, "list only the jobs in these `states`: "+strings.Join(stateWords, ", "))
	flags.StringSliceVar(&f.only.users, "user", nil, "list only the jobs of these `users`")
	flags.BoolVar(&f.summary, "summary", false, "print a line for each batch, and none for each job")
	flags.BoolVar(&f.wait, "wait", false, "wait for the named jobs to end, and exit as submit --wait does")
	return connect.OnGrid(cmd, f.run)
}

func (f *jobsFlags) run(conn connect.Connection, names []string) error {
	if f.wait && len(names) == 0 {
		return badinput.Errorf("--wait", 0, "name the jobs or batches to wait for")
	}
	if err := f.only.check(); err != nil {
		return err
	}
	rows, named, err := f.fetchRows(conn, names)
	if err != nil {
		return err
	}
	if f.summary && len(names) == 0 {
		rows = withoutReplaced(rows)
	}
	unfiltered := totalsOf(rows)
	rows = slices.DeleteFunc(rows, f.only.leavesOut)
	switch {
	case f.summary:
		err = printTotals(conn, totalsOf(rows), f.asJSON)
	case f.asJSON:
		err = terminal.PrintJSON(conn.Out, rows)
	default:
		err = printJobs(conn, rows)
		sayTotals(conn, unfiltered, names)
		summarize(conn, named)
	}
	if err != nil || !f.wait {
		return err
	}
	return verdict(conn, named)
}

// fetchRows returns the rows of the named jobs and their records, or without names the rows of all.
func (f *jobsFlags) fetchRows(conn connect.Connection, names []string) (rows []jobRow, named []api.Job, err error) {
	if len(names) == 0 {
		if rows, err = allRows(conn, f.open); err != nil {
			return nil, nil, err
		}
		rows, err = withBackground(conn, rows, f.all, f.asJSON)
		return rows, nil, err
	}
	named, err = namedJobs(conn, names, f.wait)
	rows = []jobRow{} // JSON must not have null
	for i := range named {
		if !f.open || !named[i].Ended() {
			rows = append(rows, rowOf(&named[i]))
		}
	}
	return rows, named, err
}

// namedJobs returns the jobs that ids and names of batches stand for.
func namedJobs(conn connect.Connection, names []string, wait bool) ([]api.Job, error) {
	ids, err := conn.Find(conn.Ctx, names...)
	switch {
	case err != nil:
		return nil, err
	case wait:
		return waitFor(conn, ids)
	}
	return conn.Get(conn.Ctx, ids...)
}

func allRows(conn connect.Connection, open bool) ([]jobRow, error) {
	rows := []jobRow{}
	for j, err := range conn.List(conn.Ctx, open) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, rowOf(j))
	}
	return rows, nil
}

// why is the last column of the list. It names only the first thing that was left out.
func (r *jobRow) why() string {
	if len(r.LeftOut) == 0 {
		return r.remark()
	}
	note := "left out of its outputs: " + r.LeftOut[0]
	if len(r.LeftOut) > 1 {
		note += ", and more that fetch lists"
	}
	return strings.TrimPrefix(r.remark()+"; "+note, "; ")
}

func printJobs(conn connect.Connection, rows []jobRow) error {
	const widest = 40
	table := terminal.NewColumns(conn.Out, "ID", "STATE", "SITE", "NODES", "TIME", "CPU", "MEMORY", "USER", "JOB", "WHY")
	for _, r := range rows {
		command := []rune(strings.Join(r.Command, " "))
		if len(command) > widest {
			command = append(command[:widest-3], []rune("...")...)
		}
		what := cmp.Or(r.fullBatch, r.Name, string(command)) // a name is never cut, since other commands take it
		if r.fullBatch != "" && r.Name != "" {
			what += "/" + r.Name
		}
		took := cmp.Or(r.Finished, api.Now()).Time().Sub(cmp.Or(r.Started, r.Submitted).Time())
		table.Row(r.ID, string(r.State), cmp.Or(r.Site, "-"), strconv.Itoa(r.Nodes), terminal.HumanTime(max(took, 0).Round(time.Second)),
			cpuTime(r.CPUSeconds), memory(r.PeakMemory), cmp.Or(r.User, "-"), what, r.why())
	}
	return table.Flush()
}
