package change

import (
	"context"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// Sbatch submits a script.
func Sbatch(ctx context.Context, c *command.Call) error {
	script, options, err := readSbatch(c)
	if err != nil {
		return err
	}
	shape, err := shapeOf(c, options)
	if err != nil {
		return err
	}
	return withSession(ctx, c, func(s *session) error {
		accepted, err := s.submitScript(ctx, script, options, shape)
		if options.Has("test-only") {
			return s.reportTrial(ctx, accepted, err)
		}
		if err != nil {
			return reportRefusal(c, "sbatch: error: Batch job submission failed", err)
		}
		announce(c, options, accepted)
		if options.Has("wait") {
			return s.awaitEnd(ctx, accepted)
		}
		return nil
	})
}

// readSbatch returns the script, and the options from its directives, the environment and
// the command line.
func readSbatch(c *command.Call) (*script, command.Given, error) {
	syntax := sbatch.syntax("[SCRIPT [ARGUMENT...]]", "Submit a script, or standard input. "+
		"With a line such as\n#GRIDSTAGE --runtime=1:30:00 --exit=0, the job holds its nodes and does not run.")
	line, operands, err := parseLeading(c, syntax)
	if err != nil {
		return nil, nil, err
	}
	variables := syntax.FromEnvironment(c, sbatchVariables)
	if err := checkValues(c, slices.Concat(line, variables)); err != nil {
		return nil, nil, err
	}
	script, err := readScript(c, line, operands)
	if err != nil {
		return nil, nil, err
	}
	wrapped := line.Has("wrap")
	var directives command.Given
	if !wrapped {
		directives, err = script.options(c, syntax.Table())
		if err != nil {
			return nil, nil, err
		}
	}
	options, err := merge(c, directives, variables, line)
	if err != nil {
		return nil, nil, err
	}
	if !wrapped && !options.Has("ignore-pbs") {
		if err := script.refuseForeignDirectives(c); err != nil {
			return nil, nil, err
		}
	}
	return script, options, vet(c, syntax, options)
}

func (s *session) submitScript(ctx context.Context, script *script, options command.Given, shape standin.Shape) (*standin.Accepted, error) {
	job, err := s.submissionOf(ctx, options, shape)
	if err != nil {
		return nil, err
	}
	if !options.Has("job-name") {
		job.Name = script.name
	}
	job.Script, job.Command, job.Args = script.text, script.path, script.args
	job.Emulated, err = script.emulation(s.Call)
	if err != nil {
		return nil, err
	}
	job.Env, err = scriptEnvironment(s.Call, options, shape, job.Launch)
	if err != nil {
		return nil, err
	}
	return s.submit(ctx, job, options.Last("clusters"))
}

func announce(c *command.Call, options command.Given, job *standin.Accepted) {
	named := options.Last("clusters") != ""
	switch {
	case options.Has("quiet"):
	case options.Has("parsable") && named:
		c.Printf("%d;%s\n", job.ID, job.Cluster)
	case options.Has("parsable"):
		c.Printf("%d\n", job.ID)
	case named:
		c.Printf("Submitted batch job %d on cluster %s\n", job.ID, job.Cluster)
	default:
		c.Printf("Submitted batch job %d\n", job.ID)
	}
}

// awaitEnd waits until a job, or all of an array, has ended. It returns the highest status.
func (s *session) awaitEnd(ctx context.Context, accepted *standin.Accepted) error {
	query := standin.Query{Clusters: []string{accepted.Cluster}, IDs: []standin.ID{accepted.ID}}
	// A job that is requeued has a new status at the next look.
	statuses := map[standin.ID]int{}
	for {
		listing, err := s.grid.Jobs(ctx, query)
		if err != nil {
			return err
		}
		var open *standin.Job
		for i, job := range listing.Jobs {
			statuses[job.ID] = waitStatusOf(job)
			if job.State.Open() {
				open = &listing.Jobs[i]
			}
		}
		if open == nil {
			break
		}
		_, err = s.grid.Watch(ctx, standin.Watch{Job: open.ID, State: open.State})
		if err != nil && standin.CodeOf(err) != standin.UnknownJob {
			return err
		}
	}
	worst := 0
	for _, status := range statuses {
		worst = max(worst, status)
	}
	// On a fast clock the controller may forget a job between two looks. Accounting does not,
	// but only the controller has the exit of a script that was stopped.
	query.Accounting = true
	if listing, err := s.grid.Jobs(ctx, query); err == nil {
		for _, job := range listing.Jobs {
			worst = max(worst, waitStatusOf(job))
		}
	}
	return command.Exit(worst)
}

// waitStatusOf returns a job's exit code, where a signal counts as 1.
func waitStatusOf(job standin.Job) int { return max(job.ExitCode, min(job.Signal, 1)) }
