package cli

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/client"
	"github.com/gridstage/gridstage/protocol"
)

type submitFlags struct {
	job             protocol.Job
	command         protocol.Command
	to, each, batch string
	walltime        wallTime
	wait            bool
	study           studyFlags
}

// commandFlags describe a command. A file says all that for each of its jobs.
var commandFlags = []string{"to", "nodes", "walltime", "retries", "env", "input", "output", "each"}

func (a *app) submitCommand() *cobra.Command {
	var f submitFlags
	cmd := &cobra.Command{
		Use:   "submit (FILE | -- COMMAND...)",
		Short: "Submit a command, a YAML list of jobs, or RSL",
		Long: "Submit jobs to a standing grid, and print their ids once they are on its disk. A command runs on a real " +
			"worker, in a fresh folder, and passes through no shell.",
		Example: `  gridstage submit --wait --input data.csv --output sorted.csv -- sort -o sorted.csv data.csv
  gridstage submit --each subjects.txt --name study --input in/{} --output out/{} -- analyse in/{} out/{}
  gridstage submit --each subjects.txt --name all --goal c1 --output out/{} -- analyse {} out/{}
  gridstage submit jobs.yaml`,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash == 0 && len(args) > 0 || dash < 0 && len(args) == 1 {
				return nil
			}
			return errors.New("give one file of jobs, or a command after --")
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.to, "to", "meta", "the `scheduler`: meta, koala, or a real site's name")
	flags.IntVar(&f.job.Nodes, "nodes", 1, "start `N` processes, each in a slot of its own")
	flags.Var(&f.walltime, "walltime", "kill the command after this long (default: never, and plan with 1h)")
	flags.IntVar(&f.job.Retries, "retries", 0, "run a command that fails up to `N` more times")
	flags.StringArrayVar(&f.command.Env, "env", nil, "give the job `KEY=VALUE`, or KEY as it is here; may be repeated")
	flags.StringArrayVar(&f.command.Inputs, "input", nil, "a file or folder to copy into the job's, by its `path`; may be repeated")
	flags.StringArrayVar(&f.command.Outputs, "output", nil, "a file or folder that the job must leave, by its `path`; may be repeated")
	flags.StringVar(&f.each, "each", "", "run the command for each line of this `file` (- for standard input), with the line in place of {}")
	flags.StringVar(&f.batch, "name", "", "make the jobs a `batch`; submitted again, it runs only what has not succeeded")
	flags.BoolVar(&f.wait, "wait", false, "wait for the end, and exit with the status of the first job that did not succeed")
	f.study.register(cmd)
	return onGrid(cmd, func(s session, args []string) (err error) {
		var submission client.Submission
		if cmd.ArgsLenAtDash() == 0 {
			submission.Jobs, err = f.commandJobs(cmd, args)
		} else if i := slices.IndexFunc(commandFlags, flags.Changed); i >= 0 {
			err = badinput.Errorf("--"+commandFlags[i], 0, "this flag is for a command after --; a file says it for each job")
		} else {
			var notes []string
			submission, notes, err = s.ReadJobs(s.ctx, args[0], a.registry)
			for _, note := range notes {
				say(s.err, "%s", note)
			}
		}
		if err != nil {
			return err
		}
		submission.Batch = f.batch
		if submission.Plan, err = f.study.parse(cmd, args); err != nil {
			return err
		}
		if f.study.dryRun {
			return s.predict(submission)
		}
		return s.submit(submission, f.wait)
	})
}

func (f *submitFlags) commandJobs(cmd *cobra.Command, args []string) (_ []client.Job, err error) {
	switch {
	case f.job.Nodes < 1 || f.job.Nodes > units.MaxNodes:
		return nil, badinput.Errorf("--nodes", 0, "give from 1 to %d, not %d", units.MaxNodes, f.job.Nodes)
	case f.job.Retries < 0:
		return nil, badinput.Errorf("--retries", 0, "give 0 or more, not %d", f.job.Retries)
	case cmd.Flags().Changed("walltime") && f.walltime == 0:
		return nil, badinput.Errorf("--walltime", 0, "a walltime of 0 would kill the job at once; leave it out for no limit")
	case f.each != "" && f.batch == "":
		return nil, badinput.Errorf("--each", 0, "give the batch a --name, by which you can fetch it and submit it again")
	}
	if f.command.Env, err = completeEnv(f.command.Env); err != nil {
		return nil, err
	}
	job := f.job
	f.command.Args, job.Command, job.Walltime = args, &f.command, f.walltime.duration()
	if job.To = protocol.Address(f.to); job.To != protocol.Meta && job.To != protocol.Koala {
		job.To = protocol.BatchAddress(f.to)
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

func (s session) submit(submission client.Submission, wait bool) error {
	accepted, err := s.Submit(s.ctx, submission)
	if err != nil {
		return err
	}
	for _, id := range accepted.Jobs {
		say(s.out, "%v", id)
	}
	if submission.Batch != "" {
		say(s.err, "batch %s: %s submitted, %d already succeeded or under way",
			submission.Batch, units.Count(accepted.New, "job"), len(accepted.Jobs)-accepted.New)
	}
	if accepted.Changed > 0 {
		say(s.err, "%d of those had another command or other inputs; to run them again, use a new --name", accepted.Changed)
	}
	s.warn(accepted.Notes)
	if !wait {
		return nil
	}
	jobs, err := s.Wait(s.ctx, accepted.Jobs)
	if errors.Is(err, errInterrupted) {
		say(s.err, "the jobs go on; gridstage cancel ends them")
	}
	s.summarize(jobs)
	return cmp.Or(err, s.verdict(jobs))
}

// verdict names the jobs that did not succeed, and returns the exit status of the first.
func (s session) verdict(jobs []api.Job) error {
	const named = 10
	failed := slices.DeleteFunc(slices.Clone(jobs), func(j api.Job) bool { return j.State == protocol.Succeeded })
	for _, j := range failed[:min(named, len(failed))] {
		say(s.err, "job %s is %s because %s", jobTitle(&j), j.State, j.Reason)
	}
	if len(failed) > named {
		say(s.err, "and %s did not succeed", units.Count(len(failed)-named, "other job"))
	}
	if len(failed) > 0 {
		return exitStatus(failed[0].ExitCode)
	}
	return nil
}

func jobTitle(j *api.Job) string {
	if j.Name == "" {
		return j.ID.String()
	}
	return j.ID.String() + " (" + j.Name + ")"
}
