package jobcmd

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/cli/connect"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/bundle"
	"github.com/gridstage/gridstage/emulate/internal/grid/client"
	"github.com/gridstage/gridstage/protocol"
)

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

// byClass reports whether the results of tasks need a folder for each class.
func byClass(jobs []api.Job) bool {
	var first []string
	for i := range jobs {
		for _, f := range jobs[i].Findings {
			if first == nil {
				first = f.Sites
			}
			if f.Goal == protocol.AllResults || !slices.ContainsFunc(f.Sites, func(site string) bool { return slices.Contains(first, site) }) {
				return true
			}
		}
	}
	return false
}

// fetchFindings writes a task's results in dir/folder, or with apart in dir/class-NAME/folder.
func fetchFindings(conn connect.Connection, task *api.Job, dir, folder string, apart, force bool) error {
	runs, err := withRuns(conn, []api.Job{*task})
	if err != nil {
		return err
	}
	var errs []error
	for i, f := range task.Findings {
		into := filepath.Join(dir, folder)
		if apart {
			into = filepath.Join(dir, "class-"+filepath.Base(f.Class), folder)
		}
		errs = append(errs, fetch(conn, &runs[i], into, force))
		if f.Doubt != "" {
			terminal.Say(conn.Err, "the result of job %s in class %s is IN DOUBT because %s", jobTitle(task), f.Class, f.Doubt)
		}
	}
	return errors.Join(errs...)
}
