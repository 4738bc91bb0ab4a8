package view

import (
	"cmp"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// A runningStep is a line of squeue's list of steps.
type runningStep struct {
	*standin.Step
	job   record
	dates dateStyle
}

// prepareSteps sets q up to print steps.
func (q *squeue) prepareSteps(c *command.Call) error {
	layout := squeueLayout(c, q.options, stepFields(), "job step", "%.15i %.8j %.9P %.8u %.9M %N")
	order, err := squeueOrdering(c, q.options, stepFields(), "P,i")
	if err != nil {
		return err
	}
	q.detail = true
	q.show = func(s *session, jobs []*standin.Job) {
		rows := runningSteps(jobs, q.jobs, s.dates)
		order.sort(rows)
		layout.print(s, rows, !q.options.Has("noheader"))
	}
	return nil
}

// runningSteps returns the selected steps of jobs, with each job's script after its other steps.
func runningSteps(jobs []*standin.Job, selected selectors, dates dateStyle) (rows []runningStep) {
	for _, j := range jobs {
		for _, script := range []bool{false, true} {
			for i := range j.Detail.Steps {
				step := &j.Detail.Steps[i]
				if (step.Number == standin.BatchStep) == script && step.State == standin.Running && selected.selectsStep(j, stepName(step)) {
					rows = append(rows, runningStep{step, record{Job: j}, dates})
				}
			}
		}
	}
	return rows
}

func (s runningStep) id() string { return s.job.displayID(0) + "." + stepName(s.Step) }

func (s runningStep) used() int64 { return seconds(s.Start, s.dates.now) }

func stepFields() fields[runningStep] {
	return fields[runningStep]{
		{letter: 'i', names: "StepID", title: "STEPID", value: runningStep.id, rank: func(s runningStep) int64 { return s.job.rank() }},
		{letter: 'j', names: "StepName", title: "NAME", value: func(s runningStep) string { return s.Name }},
		{names: "StepState", title: "STATE", value: func(s runningStep) string { return string(s.State) }},
		{names: "JobID", title: "JOB_ID", value: func(s runningStep) string { return number(s.job.ID) }},
		{names: "ArrayJobID", title: "ARRAY_JOB_ID", value: func(s runningStep) string { return number(cmp.Or(s.job.Array, s.job.ID)) }},
		{names: "ArrayTaskID", title: "ARRAY_TASK_ID", value: func(s runningStep) string { return pick(s.job.Array != 0, number(s.job.Task), "N/A") }},
		{letter: 'u', names: "UserName", title: "USER", value: func(s runningStep) string { return s.job.User }},
		{letter: 'U', names: "UserID", title: "UID", value: func(s runningStep) string { return number(s.job.Detail.UID) }},
		{letter: 'P', names: "Partition", title: "PARTITION", value: func(s runningStep) string { return s.job.Partition }},
		{names: "Cluster", title: "CLUSTER", value: func(s runningStep) string { return s.job.Cluster }},
		{letter: 'N', names: "Nodes", title: "NODELIST", is: whole | wholeTitle, value: func(s runningStep) string { return s.NodeList }},
		{letter: 'A', names: "NumTasks", title: "TASKS", value: func(s runningStep) string { return number(s.Tasks) }},
		{names: "NumCPUs", title: "NUM_CPUS", value: func(s runningStep) string { return pick(s.Number == standin.BatchStep, "0", number(s.CPUs)) }},
		{letter: 'S', names: "StartTime", title: "START_TIME", value: func(s runningStep) string { return s.dates.print(s.Start, "N/A") }},
		{letter: 'M', names: "TimeUsed", title: "TIME", is: whole, rank: runningStep.used, value: func(s runningStep) string { return briefSpan(s.used()) }},
		{letter: 'l', names: "TimeLimit", title: "TIME_LIMIT", value: fixed[runningStep]("UNLIMITED")},
		{letter: 'b', names: "tres-per-job", title: "TRES_PER_JOB", value: fixed[runningStep](null)},
	}
}
