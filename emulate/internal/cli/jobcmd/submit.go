// Package jobcmd holds the commands for jobs on a standing grid: submit, jobs, logs,
// fetch, cancel, requeue and classes.
package jobcmd

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/cli/connect"
	"github.com/gridstage/gridstage/emulate/internal/cli/option"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/client"
	"github.com/gridstage/gridstage/protocol"
)

type submitFlags struct {
	job                protocol.Job
	command            protocol.Command
	to, each, batch    string
	walltime           option.WallTime
	wait, rerunChanged bool
	study              studyFlags

	needs                      protocol.Needs
	memory                     option.ByteSize
	after, afterAny, inputFrom []string
}

// commandFlags describe a command. A file says all that for each of its jobs.
var commandFlags = []string{"to", "nodes", "walltime", "retries", "env", "input", "output", "each",
	"cores", "memory", "gpus", "feature", "priority", "after", "after-any", "input-from", "mpi", "image"}

// Submit returns the submit command.
func Submit(a *app.App) *cobra.Command {
	var f submitFlags
	cmd := &cobra.Command{
		Use:   "submit (FILE | -- COMMAND...)",
		Short: "Submit a command, a YAML list of jobs, or RSL",
		Long: "Submit jobs to a standing grid, and print their ids once they are on its disk. A command runs on a real " +
			"worker, in a fresh folder, and passes through no shell.",
		Example: `  gridstage submit --wait --input data.csv --output sorted.csv -- sort -o sorted.csv data.csv
  gridstage submit --each subjects.txt --name study --input in/{} --output {}.out -- analyse in/{} {}.out
  gridstage submit --each subjects.txt --name all --goal c1 --output {}.out -- analyse {} {}.out
  gridstage submit --each subjects.txt --name stats --input-from study --cores 4 --memory 8GiB -- measure {}.out
  gridstage submit jobs.yaml`,
		Args: func(cmd *cobra.Command, args []string) error {
			dash := cmd.ArgsLenAtDash()
			if dash == 0 && len(args) > 0 || dash < 0 && len(args) == 1 {
				return nil
			}
			return errors.New("give one file of jobs, or a command after --")
		},
	}
	f.register(cmd)
	return connect.OnGrid(cmd, func(conn connect.Connection, args []string) error { return f.run(a, cmd, conn, args) })
}

func (f *submitFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.to, "to", "meta", "the `scheduler`: meta, koala, a real site's name, or several sites with commas")
	flags.IntVar(&f.job.Nodes, "nodes", 1, "start `N` processes, each with cores of its own")
	flags.IntVar(&f.needs.Cores, "cores", 1, "give each process `N` of a worker's slots")
	flags.Var(&f.memory, "memory", "give each process this much memory, and kill it if it uses more; 0 is no limit")
	flags.IntVar(&f.needs.GPUs, "gpus", 0, "give each process `N` GPUs")
	flags.StringArrayVar(&f.needs.Features, "feature", nil, "run only on workers with this `feature`; may be repeated")
	flags.IntVar(&f.job.Priority, "priority", 0, "queue before the jobs of a priority lower than `N`")
	flags.BoolVar(&f.command.MPI, "mpi", false, "make the processes the ranks of one MPI program")
	flags.StringVar(&f.command.Image, "image", "", "run each process in a container of this `image`")
	flags.StringArrayVar(&f.after, "after", nil, "wait until a `job` or batch has succeeded, item by item between two batches; may be repeated")
	flags.StringArrayVar(&f.afterAny, "after-any", nil, "like --after, however the `job` ends")
	flags.StringArrayVar(&f.inputFrom, "input-from", nil, "like --after, and lay the outputs of that `job` in this one's folder")
	flags.Var(&f.walltime, "walltime", "kill the command after this long (default: never, and plan with 1h)")
	flags.IntVar(&f.job.Retries, "retries", 0, "run a command that fails up to `N` more times")
	flags.StringArrayVar(&f.command.Env, "env", nil, "give the job `KEY=VALUE`, or KEY as it is here; may be repeated")
	flags.StringArrayVar(&f.command.Inputs, "input", nil, "a file or folder to copy into the job's, by its `path`; may be repeated")
	flags.StringArrayVar(&f.command.Outputs, "output", nil, "a file or folder that the job must leave, by its `path`; may be repeated")
	flags.StringVar(&f.each, "each", "", "run the command for each line of this `file` (- for standard input), with the line in place of {}")
	flags.StringVar(&f.batch, "name", "", "make the jobs a `batch`; submitted again, it runs only what has not succeeded")
	flags.BoolVar(&f.rerunChanged, "rerun-changed", false, "replace the batch's jobs whose command or inputs differ, and cancel those under way; without it they are an error")
	flags.BoolVar(&f.wait, "wait", false, "wait for the end, and exit with the status of the first job that did not succeed")
	f.study.register(cmd)
}

func (f *submitFlags) run(a *app.App, cmd *cobra.Command, conn connect.Connection, args []string) error {
	submission, err := f.submission(a, cmd, conn, args)
	if err != nil {
		return err
	}
	if f.rerunChanged && f.batch == "" {
		return badinput.Errorf("--rerun-changed", 0, "this flag is for a batch; give its --name")
	}
	submission.Batch, submission.RerunChanged = f.batch, f.rerunChanged
	if submission.Plan, err = f.study.parse(cmd, args); err != nil {
		return err
	}
	if f.study.dryRun {
		return predict(conn, submission)
	}
	return submit(conn, submission, f.wait)
}

// submission returns the jobs of the command after --, or else those of the file.
func (f *submitFlags) submission(a *app.App, cmd *cobra.Command, conn connect.Connection, args []string) (client.Submission, error) {
	if cmd.ArgsLenAtDash() == 0 {
		jobs, err := f.commandJobs(cmd, args)
		links := client.Links(f.after, f.afterAny, f.inputFrom)
		for i := range jobs {
			jobs[i].After = links
		}
		return client.Submission{Jobs: jobs, Items: f.each != ""}, err
	}
	if i := slices.IndexFunc(commandFlags, cmd.Flags().Changed); i >= 0 {
		return client.Submission{}, badinput.Errorf("--"+commandFlags[i], 0, "this flag is for a command after --; a file says it for each job")
	}
	submission, notes, err := conn.ReadJobs(conn.Ctx, args[0], a.Registry)
	for _, note := range notes {
		terminal.Say(conn.Err, "%s", note)
	}
	return submission, err
}

func (f *submitFlags) commandJobs(cmd *cobra.Command, args []string) (_ []client.Job, err error) {
	switch {
	case f.job.Nodes < 1 || f.job.Nodes > units.MaxNodes:
		return nil, badinput.Errorf("--nodes", 0, "give from 1 to %d, not %d", units.MaxNodes, f.job.Nodes)
	case f.needs.Cores < 1:
		return nil, badinput.Errorf("--cores", 0, "give 1 or more, not %d", f.needs.Cores)
	case f.job.Retries < 0:
		return nil, badinput.Errorf("--retries", 0, "give 0 or more, not %d", f.job.Retries)
	case cmd.Flags().Changed("walltime") && f.walltime == 0:
		return nil, badinput.Errorf("--walltime", 0, "a walltime of 0 would kill the job at once; leave it out for no limit")
	case f.each != "" && f.batch == "":
		return nil, badinput.Errorf("--each", 0, "give the batch a --name, by which you can fetch it and submit it again")
	}
	if f.command.Env, err = option.CompleteEnv(f.command.Env); err != nil {
		return nil, err
	}
	job := f.job
	f.command.Args, job.Command, job.Walltime = args, &f.command, f.walltime.Duration()
	job.To = protocol.Address(f.to)
	switch {
	case strings.Contains(f.to, ","):
		job.To, f.command.Sites = protocol.Meta, strings.Split(f.to, ",")
	case job.To == protocol.Koala && job.Priority != 0:
		job.Priority, job.Request = 0, &protocol.Request{Priority: job.Priority}
	case job.To != protocol.Meta && job.To != protocol.Koala:
		job.To = protocol.BatchAddress(f.to)
	}
	f.needs.Memory = int64(f.memory)
	if cmd.Flags().Changed("cores") || f.needs.Resources != (protocol.Resources{Cores: 1}) || f.needs.Features != nil {
		job.Needs = &f.needs
	}
	var list []byte
	switch f.each {
	case "":
		return []client.Job{{Job: job}}, nil
	case "-":
		list, err = io.ReadAll(cmd.InOrStdin())
	default:
		list, err = os.ReadFile(f.each)
	}
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	return client.Each(job, f.each, list)
}

func submit(conn connect.Connection, submission client.Submission, wait bool) error {
	accepted, err := conn.Submit(conn.Ctx, submission)
	if err != nil {
		return err
	}
	for _, id := range accepted.Jobs {
		terminal.Say(conn.Out, "%v", id)
	}
	if submission.Batch != "" {
		terminal.Say(conn.Err, "batch %s: %s submitted, %d already succeeded or under way",
			submission.Batch, units.Count(accepted.New, "job"), len(accepted.Jobs)-accepted.New)
	}
	if accepted.Changed > 0 {
		return badinput.Errorf("--name", 0, "%d of those had another command or other inputs, and this grid's release cannot replace them; use a new name", accepted.Changed)
	}
	warn(conn, accepted.Notes)
	if !wait {
		return nil
	}
	jobs, err := waitFor(conn, accepted.Jobs)
	if errors.Is(err, app.ErrInterrupted) {
		terminal.Say(conn.Err, "the jobs go on; gridstage cancel ends them")
	}
	summarize(conn, jobs)
	return cmp.Or(err, verdict(conn, jobs))
}

// verdict names the jobs that did not succeed, and returns the exit status of the first.
func verdict(conn connect.Connection, jobs []api.Job) error {
	const named = 10
	failed := slices.DeleteFunc(slices.Clone(jobs), func(j api.Job) bool { return j.State == protocol.Succeeded })
	for _, j := range failed[:min(named, len(failed))] {
		terminal.Say(conn.Err, "job %s is %s because %s", jobTitle(&j), j.State, j.Reason)
	}
	if len(failed) > named {
		terminal.Say(conn.Err, "and %s did not succeed", units.Count(len(failed)-named, "other job"))
	}
	if len(failed) > 0 {
		return app.ExitStatus(failed[0].ExitCode)
	}
	return nil
}

func jobTitle(j *api.Job) string {
	if j.Name == "" {
		return j.ID.String()
	}
	return j.ID.String() + " (" + j.Name + ")"
}
