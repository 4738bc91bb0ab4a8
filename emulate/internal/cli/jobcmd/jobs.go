package jobcmd

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/connect"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/bundle"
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

// Jobs returns the jobs command.
func Jobs() *cobra.Command {
	var asJSON, open, wait, all bool
	var only filter
	var summary bool
	cmd := connect.OnGrid(&cobra.Command{
		Use:   "jobs [JOB|BATCH]...",
		Short: "List a grid's jobs, and say why each waits",
	}, func(conn connect.Connection, names []string) error {
		if wait && len(names) == 0 {
			return badinput.Errorf("--wait", 0, "name the jobs or batches to wait for")
		}
		if err := only.check(); err != nil {
			return err
		}
		rows, named := []jobRow{}, []api.Job(nil)
		var err error
		if len(names) > 0 {
			named, err = namedJobs(conn, names, wait)
		} else {
			rows, err = allRows(conn, open)
			if err == nil {
				rows, err = withBackground(conn, rows, all, asJSON)
			}
		}
		if err != nil {
			return err
		}
		for i := range named {
			if !open || !named[i].Ended() {
				rows = append(rows, rowOf(&named[i]))
			}
		}
		totals := totalsOf(rows)
		rows = slices.DeleteFunc(rows, only.leavesOut)
		switch {
		case summary:
			err = printTotals(conn, totalsOf(rows), asJSON)
		case asJSON:
			err = terminal.PrintJSON(conn.Out, rows)
		default:
			err = printJobs(conn, rows)
			sayTotals(conn, totals, names)
			summarize(conn, named)
		}
		if err != nil || !wait {
			return err
		}
		return verdict(conn, named)
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&all, "all", false, "with no JOB, also list the open jobs of the scenario's own workloads")
	cmd.Flags().BoolVar(&open, "open", false, "leave out the jobs that have ended")
	cmd.Flags().StringSliceVar(&only.states, "state", nil, "list only the jobs in these `states`: "+strings.Join(stateWords, ", "))
	cmd.Flags().StringSliceVar(&only.users, "user", nil, "list only the jobs of these `users`")
	cmd.Flags().BoolVar(&summary, "summary", false, "print a line for each batch, and none for each job")
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for the named jobs to end, and exit as submit --wait does")
	return cmd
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

// Logs returns the logs command.
func Logs() *cobra.Command {
	var options client.LogOptions
	var rank int
	cmd := &cobra.Command{
		Use:   "logs JOB|BATCH...",
		Short: "Print what jobs have printed",
		Long:  "Print what jobs have printed so far: their standard output on ours, and their standard error on ours.",
		Args:  cobra.MinimumNArgs(1),
	}
	cmd.Flags().BoolVarP(&options.Follow, "follow", "f", false, "go on until the jobs have ended")
	cmd.Flags().IntVar(&rank, "rank", 0, "print only process `N` of a job of several nodes")
	return connect.OnGrid(cmd, func(conn connect.Connection, names []string) error {
		if cmd.Flags().Changed("rank") {
			options.Rank = &rank
		}
		options.Waiting = func(j *api.Job) { terminal.Say(conn.Err, "job %v waits because %s", j.ID, j.Reason) }
		jobs, err := namedJobs(conn, names, false)
		if err == nil {
			jobs, err = withRuns(conn, jobs)
		}
		for i := 0; i < len(jobs) && err == nil; i++ {
			j := &jobs[i]
			if len(jobs) > 1 {
				terminal.Say(conn.Err, "==> job %s <==", jobTitle(j))
			}
			options.Restarted = func(attempt int) { terminal.Say(conn.Err, "job %v has begun again, for attempt %d", j.ID, attempt) }
			err = conn.Logs(conn.Ctx, j.ID, options, conn.Out, conn.Err)
		}
		return err
	})
}

// Fetch returns the fetch command.
func Fetch() *cobra.Command {
	var dir string
	var force bool
	cmd := connect.OnGrid(&cobra.Command{
		Use:   "fetch JOB|BATCH...",
		Short: "Write jobs' outputs under the current folder",
		Long: "Write jobs' outputs under the current folder, and print their paths. If several of the jobs have outputs of " +
			"the same name, each job's go in a folder job-ID. With the goal c1, each class's go in a folder class-NAME.",
		Args: cobra.MinimumNArgs(1),
	}, func(conn connect.Connection, names []string) error {
		jobs, err := namedJobs(conn, names, false)
		if err != nil {
			return err
		}
		var errs []error
		apart, classes := client.Collide(jobs), byClass(jobs)
		for i := 0; i < len(jobs) && conn.Ctx.Err() == nil; i++ {
			j, folder := &jobs[i], ""
			if apart {
				folder = api.JobFolder(j.ID)
			}
			if len(j.Findings) > 0 {
				errs = append(errs, fetchFindings(conn, j, dir, folder, classes, force))
			} else {
				errs = append(errs, fetch(conn, j, filepath.Join(dir, folder), force))
			}
		}
		summarize(conn, jobs)
		return errors.Join(errs...)
	})
	cmd.Flags().StringVar(&dir, "out", ".", "the `folder` to write under")
	cmd.Flags().BoolVar(&force, "force", false, "replace files that are in the way")
	return cmd
}

func fetch(conn connect.Connection, j *api.Job, dir string, force bool) error {
	files, err := conn.Fetch(conn.Ctx, j, dir, force)
	for _, file := range files {
		terminal.Say(conn.Out, "%s", file)
	}
	for _, line := range client.LeftOut(j) {
		terminal.Say(conn.Err, "left out of the outputs of job %s: %s", jobTitle(j), line)
	}
	switch {
	case errors.Is(err, bundle.ErrExists):
		return fmt.Errorf("%w; --force replaces it", err)
	case err != nil:
		return err
	case j.State != protocol.Succeeded && len(files) == 0:
		return fmt.Errorf("job %s left no outputs: it is %s because %s", jobTitle(j), j.State, j.Reason)
	case j.State != protocol.Succeeded:
		terminal.Say(conn.Err, "these outputs may not be whole: job %s is %s because %s", jobTitle(j), j.State, j.Reason)
	case len(files) == 0:
		terminal.Say(conn.Err, "job %s has no output files; gridstage logs shows what it printed", jobTitle(j))
	}
	return nil
}

// Cancel returns the cancel command.
func Cancel() *cobra.Command {
	return connect.OnGrid(&cobra.Command{
		Use:   "cancel JOB|BATCH...",
		Short: "End jobs, and wait until they have",
		Args:  cobra.MinimumNArgs(1),
	}, func(conn connect.Connection, names []string) error {
		ids, err := conn.Find(conn.Ctx, names...)
		if err == nil {
			err = conn.Cancel(conn.Ctx, ids)
		}
		if err != nil {
			return err
		}
		jobs, err := conn.Wait(conn.Ctx, ids)
		if err == nil && !slices.ContainsFunc(jobs, func(j api.Job) bool { return j.State == protocol.Killed }) {
			terminal.Say(conn.Err, "nothing was cancelled: %s had ended already", units.Count(len(jobs), "job"))
		}
		return err
	})
}
