package results

import (
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// workflowProfile is the Profile of the jobs that are tasks of a workflow.
const workflowProfile = "workflow"

// Workflow sums up a workload that is a workflow. Times are in seconds.
type Workflow struct {
	Name  string `json:"name"`
	Tasks int    `json:"tasks"`
	// Unfinished counts the tasks that did not succeed. The times leave out their work.
	Unfinished int `json:"unfinished"`
	// Makespan runs from its first submission to its last end.
	Makespan float64 `json:"makespan"`
	// CriticalPath is the longest chain of its tasks, by the times for which they ran.
	CriticalPath float64 `json:"critical_path"`
}

// A workflow takes its tasks as they end, which is after those that they wait for.
type workflow struct {
	// chains holds the length of the longest chain that ends with each task.
	chains      map[protocol.JobID]protocol.Duration
	longest     protocol.Duration
	first, last protocol.Time
	unfinished  int
}

func newWorkflow() *workflow {
	return &workflow{chains: map[protocol.JobID]protocol.Duration{}, first: protocol.Never}
}

func (w *workflow) add(task *endedJob) {
	var chain protocol.Duration
	if hold := task.Hold; hold != nil {
		for _, parent := range slices.Concat(hold.After, hold.AfterAny) {
			chain = max(chain, w.chains[parent])
		}
	}
	o := task.outcome
	if o.Attempts > 0 {
		chain += o.Finish.Sub(o.Start)
	}
	w.chains[task.ID] = chain
	w.unfinished += bit(o.State != protocol.Succeeded)
	w.longest = max(w.longest, chain)
	w.first, w.last = min(w.first, task.Submit), max(w.last, o.Finish)
}

func (w *workflow) summary(name string) Workflow {
	return Workflow{
		Name: name, Tasks: len(w.chains), Unfinished: w.unfinished,
		Makespan: w.last.Sub(w.first).Seconds(), CriticalPath: w.longest.Seconds(),
	}
}
