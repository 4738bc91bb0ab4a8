package view

import (
	"cmp"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmsite"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/emulate/internal/spec/slurmconf"
)

// This file has what both squeue and scontrol work out from the controller's facts of a job.

// elapsed returns the seconds for which an attempt has run.
func elapsed(a *standin.Attempt, now standin.Date) int64 {
	if a.State == standin.Pending || a.Start == 0 {
		return 0
	}
	return max(seconds(a.Start, cmp.Or(a.End, now)), 0)
}

// startDate is when the job began or is expected to. One that was cancelled in the queue
// begins as it ends.
func (r record) startDate() standin.Date { return cmp.Or(r.Start, r.End) }

// endDate is when the job ended, or will have at the latest. It is zero if that is unknown.
func (r record) endDate() standin.Date {
	if r.End != 0 || r.Start == 0 || r.Limit == 0 {
		return r.End
	}
	return r.Start.Add(r.Limit)
}

// accrueDate is when the job began to age in the queue, or zero if it has not yet.
func (r record) accrueDate(now standin.Date) standin.Date {
	if r.Eligible > now {
		return 0
	}
	return r.Eligible
}

// lastConsidered is when the job started. The grid does not tell when its scheduler last
// looked at one that has not, so that of its submission stands in.
func (r record) lastConsidered() standin.Date {
	if r.NodeList != "" {
		return r.Start
	}
	return r.Submit
}

func (r record) reason() string { return cmp.Or(r.Reason, "None") }

// firstHost returns the first of a job's nodes, on which its script runs, or "".
func firstHost(list string) string {
	hosts, _ := slurmconf.Hosts(list) // the grid's lists are sound
	if len(hosts) == 0 {
		return ""
	}
	return hosts[0]
}

// The methods below need the job's Detail.

func (r record) request() *standin.Request { return &r.Detail.Request }

func (r record) cpusPerTask() int { return max(r.request().CPUsPerTask, 1) }

// leastCPUs returns those that the job needs on a node.
func (r record) leastCPUs() int { return r.cpusPerTask() * max(r.request().TasksPerNode, 1) }

// leastMemory returns what the job needs for each node, or else for each CPU.
func (r record) leastMemory() int64 {
	if r.request().AllMemory {
		return 0
	}
	return cmp.Or(r.Detail.Memory, r.Detail.MemoryPerCPU)
}

func (r record) commandLine() string {
	return orNull(strings.Join(append([]string{r.request().Command}, r.request().Args...), " "))
}

func (r record) features() string { return strings.Join(r.request().Features, "&") }

func (r record) overSubscribe() string { return pick(r.request().Exclusive, "NO", "OK") }

func (r record) mayRequeue() bool { return r.request().Requeue != nil && *r.request().Requeue }

// files returns the paths of the script's input, output and errors. A record that tasks
// share has no index to put in them.
func (r record) files() (stdin, stdout, stderr string) {
	if r.tasks == nil {
		return r.Detail.Stdin, r.Detail.Stdout, r.Detail.Stderr
	}
	shared := standin.Record{Job: *r.Job, Request: r.request()}
	shared.Job.ID, shared.Job.Task = r.Array, slurmsite.NoTask
	return slurmsite.Files(&shared)
}

// derivedExit returns the highest exit code among the job's steps, apart from its script.
func derivedExit(steps []standin.Step) (highest standin.Exit) {
	for _, step := range steps {
		if step.Number != standin.BatchStep && waitStatus(step.Exit.Code, step.Exit.Signal) > waitStatus(highest.Code, highest.Signal) {
			highest = step.Exit
		}
	}
	return highest
}

// waitStatus joins an exit code and a signal as wait(2) does.
func waitStatus(code, signal int) int { return code<<8 | signal }

// dependency returns what the job still waits for, such as afterok:5(unfulfilled), or "".
func (r record) dependency() string {
	after := r.request().After
	status := pick(r.Reason == "DependencyNeverSatisfied", "(failed)", "(unfulfilled)")
	var terms []string
	for _, d := range after.List {
		if d.Kind == standin.Singleton {
			terms = append(terms, string(d.Kind)+status)
			continue
		}
		job := string(d.Kind) + ":" + number(d.Job.ID)
		delay := pick(d.Delay > 0, "+"+number(wholeSeconds(d.Delay)/60), "")
		if len(d.Job.Tasks) == 0 {
			terms = append(terms, job+pick(d.OnArray, "_*", "")+delay+status)
		}
		for _, task := range d.Job.Tasks {
			terms = append(terms, job+"_"+number(task)+delay+status)
		}
	}
	return strings.Join(terms, pick(after.Any, "?", ","))
}

// stepTRES returns what a step has of its job's resources: its part of the memory and the
// GPUs goes by its part of the nodes.
func stepTRES(step *standin.Step, job *standin.Attempt) tres {
	nodes := max(job.Nodes, 1)
	return tres{
		cpus: step.CPUs, nodes: step.Nodes,
		memory: job.Memory / int64(nodes) * int64(step.Nodes), gpus: job.GPUs / nodes * step.Nodes,
	}
}

// distribution names the way in which a step's tasks lie on its nodes.
func distribution(step *standin.Step) string {
	if step.Number == standin.BatchStep {
		return "Unknown"
	}
	return pick(step.Tasks > step.Nodes, "Block", "Cyclic")
}

// A hostSet is the nodes that a filter names. If it is nil, it admits all.
type hostSet map[string]bool

func parseHostSet(list string) (hostSet, error) {
	if list == "" {
		return nil, nil
	}
	hosts, err := slurmconf.Hosts(list)
	set := hostSet{}
	for _, host := range hosts {
		set[host] = true
	}
	return set, err
}

// admitsAny reports whether the set has any node of a host list.
func (set hostSet) admitsAny(list string) bool {
	if set == nil {
		return true
	}
	hosts, _ := slurmconf.Hosts(list) // the grid's lists are sound
	for _, host := range hosts {
		if set[host] {
			return true
		}
	}
	return false
}
