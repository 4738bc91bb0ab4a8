package change

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// A launcher is a call of srun.
type launcher struct {
	*session
	// options are all that hold, and line those of them that no variable has set.
	options, line command.Given
	program       []string
	// interrupts gets the signals that srun itself is sent.
	interrupts chan os.Signal
	// job is the one that the step belongs to, and own says that this srun has asked for it.
	job *standin.Watched
	own bool
	// stepped is set once the grid knows of the step.
	stepped bool
}

// Srun runs tasks as a step of the job that it is called in, or else of a new job.
func Srun(ctx context.Context, c *command.Call) error {
	l, err := readSrun(c)
	if err != nil {
		return err
	}
	return withSession(ctx, c, func(s *session) error {
		l.session, l.own = s, !l.options.Has("jobid")
		l.interrupts = make(chan os.Signal, 8)
		signal.Notify(l.interrupts, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2)
		defer signal.Stop(l.interrupts)
		if l.own {
			return l.runInNewJob(ctx)
		}
		return l.runInJob(ctx, standin.ID(count(l.options, "jobid")))
	})
}

func readSrun(c *command.Call) (*launcher, error) {
	syntax := srun.syntax("PROGRAM [ARGUMENT...]", "Run a program as the tasks of a step, in this job or in a new one.")
	line, program, err := parseLeading(c, syntax)
	if err != nil {
		return nil, err
	}
	variables := syntax.FromEnvironment(c, srunVariables)
	if err := checkValues(c, slices.Concat(variables, line)); err != nil {
		return nil, err
	}
	options, err := merge(c, nil, variables, line)
	if err != nil {
		return nil, err
	}
	if options.Has("cpu-bind") {
		c.Infof("cluster configuration lacks support for cpu binding")
	}
	switch {
	case len(program) == 0 && !options.Has("test-only"):
		return nil, c.Fatalf("No command given to execute.")
	case slices.Contains(program, ":"):
		return nil, command.Unsupported("heterogeneous jobs")
	}
	return &launcher{options: options, line: line, program: program}, vet(c, syntax, options)
}

// inform prints a line that --quiet leaves out.
func (l *launcher) inform(format string, args ...any) {
	if !l.options.Has("quiet") {
		l.Infof(format, args...)
	}
}

func (l *launcher) runInJob(ctx context.Context, id standin.ID) (err error) {
	l.job, err = l.grid.Watch(ctx, standin.Watch{Job: id})
	switch {
	case err != nil && standin.CodeOf(err) == "":
		return err
	case err != nil:
		l.Errorf("Unable to confirm allocation for job %d: %s", id, sentence(err))
	case l.job.Job.State == standin.Pending:
		l.Errorf("Unable to confirm allocation for job %d: %s", id, sentences[standin.NotRunning])
	case l.job.Job.State != standin.Running:
		l.Errorf("Slurm job %d has expired", id)
	case l.options.Has("test-only"):
		return command.Unsupported("--test-only for a step")
	default:
		wish, err := l.wishInJob()
		if err != nil {
			return err
		}
		return l.runStep(ctx, wish)
	}
	l.Infof("Check SLURM_JOB_ID environment variable. Expired or invalid job %d", id)
	return command.Failed
}

const cannotAllocate = "srun: error: Unable to allocate resources"

func (l *launcher) runInNewJob(ctx context.Context) error {
	shape, err := shapeOf(l.Call, l.options)
	if err != nil {
		return err
	}
	accepted, err := l.askForJob(ctx, shape)
	if l.options.Has("test-only") {
		return l.reportTrial(ctx, accepted, err)
	}
	if err != nil {
		return reportRefusal(l.Call, cannotAllocate, err)
	}
	defer func() {
		if !l.stepped { // or the end of the step has ended the job
			_ = l.control(ctx, standin.Control{Action: standin.Cancel}, standin.Ref{ID: accepted.ID})
		}
	}()
	if err := l.awaitStart(ctx, accepted.ID); err != nil {
		return err
	}
	wish := l.wishOf(shape)
	wish.Nodes, wish.MaxNodes = l.job.Job.Nodes, l.job.Job.Nodes
	return l.runStep(ctx, wish)
}

func (l *launcher) askForJob(ctx context.Context, shape standin.Shape) (*standin.Accepted, error) {
	job, err := l.submissionOf(ctx, l.options, shape)
	if err != nil {
		return nil, err
	}
	job.Interactive = true
	if len(l.program) > 0 {
		job.Name = cmp.Or(job.Name, filepath.Base(l.program[0]))
		job.Command, job.Args = l.program[0], l.program[1:]
	}
	return l.submit(ctx, job, l.options.Last("clusters"))
}

// awaitStart watches the new job until it runs. It says that the job is queued only if that
// is plain at once, or still so after one wait.
func (l *launcher) awaitStart(ctx context.Context, id standin.ID) error {
	patience := time.Now().Add(time.Duration(count(l.options, "immediate")) * time.Second)
	told := false
	for watch := (standin.Watch{Job: id}); ; watch.State = standin.Pending {
		var stop syscall.Signal
		var err error
		l.job, stop, err = l.watchUntilStopped(ctx, watch)
		switch {
		case stop != 0:
			l.inform("Job allocation %d has been revoked", id)
			return command.Failed
		case err != nil:
			return reportRefusal(l.Call, cannotAllocate, err)
		case l.job.Job.State == standin.Running:
			if told {
				l.inform("job %d has been allocated resources", id)
			}
			return nil
		case l.job.Job.State != standin.Pending:
			l.inform("Job has been cancelled")
			l.Linef("%s: %s", cannotAllocate, alreadyOver)
			return command.Failed
		}
		obstacle := obstacleOf(l.job.Job)
		switch {
		case obstacle == "" && watch.State == "":
		case l.options.Has("immediate") && time.Now().After(patience):
			l.Linef("%s: %s", cannotAllocate, cmp.Or(obstacle, nodesAreBusy))
			return command.Failed
		case !told:
			if obstacle != "" {
				l.inform("%s", obstacle)
			}
			l.inform("job %d queued and waiting for resources", id)
			told = true
		}
	}
}

// obstacleOf words why a job will not start by waiting, or returns "".
func obstacleOf(job standin.Job) string {
	switch {
	case strings.HasPrefix(job.Reason, "JobHeld"):
		return "Job is in held state, pending scheduler release"
	case strings.HasPrefix(job.Reason, "Partition"):
		return "Requested partition configuration not available now"
	}
	return ""
}

// watchUntilStopped is a Watch that ends early at a signal to srun, which it returns.
func (l *launcher) watchUntilStopped(ctx context.Context, watch standin.Watch) (job *standin.Watched, stop syscall.Signal, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		job, err = l.grid.Watch(ctx, watch)
	}()
	select {
	case <-answered:
	case interrupt := <-l.interrupts:
		stop, _ = interrupt.(syscall.Signal)
		cancel()
		<-answered
	}
	return job, stop, err
}
