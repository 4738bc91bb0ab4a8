package jobcmd

import (
	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/cli/connect"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/client"
)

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

// withRuns puts in the place of each task the runs that stand for it.
func withRuns(conn connect.Connection, jobs []api.Job) (all []api.Job, err error) {
	for _, j := range jobs {
		if len(j.Findings) == 0 {
			all = append(all, j)
		}
		for _, f := range j.Findings {
			runs, err := conn.Get(conn.Ctx, f.Run)
			if err != nil {
				return nil, err
			}
			all = append(all, runs...)
		}
	}
	return all, nil
}
