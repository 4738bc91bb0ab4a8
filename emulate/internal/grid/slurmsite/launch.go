package slurmsite

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// What a job's script finds: its files and its variables.

// NoTask is what Slurm prints as the index of a job that is in no array.
const NoTask = 1<<32 - 2

// Files returns the absolute paths of a script's input, output and errors.
func Files(record *standin.Record) (stdin, stdout, stderr string) {
	r := record.Request
	output := cmp.Or(r.Output, "slurm-%j.out")
	if r.Output == "" && record.Job.Array != 0 {
		output = "slurm-%A_%a.out"
	}
	script := Task{Step: standin.BatchStep, Node: FirstNodes(&record.Job, 1)}
	path := func(pattern string) string {
		name := Expand(pattern, &record.Job, script)
		if filepath.IsAbs(name) {
			return name
		}
		return strings.TrimSuffix(r.Dir, "/") + "/" + name
	}
	stdin, stdout = os.DevNull, path(output)
	stderr = stdout
	if r.Input != "" {
		stdin = path(r.Input)
	}
	if r.Error != "" {
		stderr = path(r.Error)
	}
	return stdin, stdout, stderr
}

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%\d*.`) })

// A Task is the process whose file a pattern names. Node is the name of its step's node NodeID.
type Task struct {
	Step, Rank, NodeID int
	Node               string
}

// Expand fills in a pattern such as %x-%4j.out. A backslash anywhere turns that off.
func Expand(pattern string, job *standin.Job, task Task) string {
	if strings.Contains(pattern, `\`) {
		return strings.ReplaceAll(pattern, `\`, "")
	}
	return placeholder().ReplaceAllStringFunc(pattern, func(found string) string {
		const widest = 10
		width, _ := strconv.Atoi(found[1 : len(found)-1]) // none is zero
		number := func(n any) string { return fmt.Sprintf("%0*d", min(width, widest), n) }
		switch letter := found[len(found)-1]; {
		case letter == 'J' && task.Step != standin.BatchStep:
			return number(job.ID) + "." + strconv.Itoa(task.Step)
		case letter == 'j' || letter == 'J':
			return number(job.ID)
		case letter == 'A':
			return number(cmp.Or(job.Array, job.ID))
		case letter == 'a' && job.Array == 0:
			return number(NoTask)
		case letter == 'a':
			return number(job.Task)
		case letter == 'n':
			return number(task.NodeID)
		case letter == 't':
			return number(task.Rank)
		case letter == 's' && task.Step == standin.BatchStep:
			return "batch"
		case letter == 's':
			return number(task.Step)
		case letter == 'x':
			return job.Name
		case letter == 'u':
			return job.User
		case letter == 'N' && task.Node != "":
			return task.Node
		case letter == '%':
			return "%"
		}
		return found
	})
}

// Variables returns those that describe a job which has started.
func (g *Grid) Variables(record *standin.Record) (variables []string) {
	set := func(value any, names ...string) {
		for _, name := range names {
			variables = append(variables, fmt.Sprintf("%s=%v", name, value))
		}
	}
	job, first := &record.Job, record.Shares[0]
	set(job.ID, "SLURM_JOB_ID", "SLURM_JOBID")
	set(job.Name, "SLURM_JOB_NAME")
	set(job.Cluster, "SLURM_CLUSTER_NAME")
	set(job.Partition, "SLURM_JOB_PARTITION")
	if job.Account != "" {
		set(job.Account, "SLURM_JOB_ACCOUNT")
	}
	set(job.QOS, "SLURM_JOB_QOS")
	set(job.User, "SLURM_JOB_USER")
	set(g.Owner.UID, "SLURM_JOB_UID")
	set(g.Owner.GID, "SLURM_JOB_GID")
	set(job.NodeList, "SLURM_JOB_NODELIST", "SLURM_NODELIST")
	set(job.Nodes, "SLURM_JOB_NUM_NODES", "SLURM_NNODES")
	cpus, tasks := perNode(record)
	set(RunLengths(cpus), "SLURM_JOB_CPUS_PER_NODE")
	set(RunLengths(tasks), "SLURM_TASKS_PER_NODE")
	set(first.Cores, "SLURM_CPUS_ON_NODE")
	set(FirstNodes(job, 1), "SLURMD_NODENAME", "SLURM_TOPOLOGY_ADDR")
	set("node", "SLURM_TOPOLOGY_ADDR_PATTERN")
	set(0, "SLURM_NODEID", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_GTIDS", "SLURM_PRIO_PROCESS")
	if !record.Request.Interactive {
		set("BATCH", "ENVIRONMENT")
		set("(null)", "SLURM_NODE_ALIASES")
		set(FirstNodes(job, 1), "HOSTNAME")
	}
	if record.MemoryPerCPU > 0 {
		set(record.MemoryPerCPU>>20, "SLURM_MEM_PER_CPU")
	} else if record.Memory > 0 {
		set(record.Memory>>20, "SLURM_MEM_PER_NODE")
	}
	if first.GPUs > 0 {
		devices := make([]string, first.GPUs)
		for i := range devices {
			devices[i] = strconv.Itoa(i)
		}
		set(first.GPUs, "SLURM_GPUS_ON_NODE")
		set(strings.Join(devices, ","), "SLURM_JOB_GPUS", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL")
	}
	if job.Restarts > 0 {
		set(job.Restarts, "SLURM_RESTART_COUNT")
	}
	if job.Array != 0 {
		set(job.Array, "SLURM_ARRAY_JOB_ID")
		set(job.Task, "SLURM_ARRAY_TASK_ID")
		set(record.Indexes.Count, "SLURM_ARRAY_TASK_COUNT")
		set(record.Indexes.Min, "SLURM_ARRAY_TASK_MIN")
		set(record.Indexes.Max, "SLURM_ARRAY_TASK_MAX")
		set(record.Indexes.Step, "SLURM_ARRAY_TASK_STEP")
	}
	return variables
}

// perNode returns the CPUs and the tasks on each of a job's nodes. Tasks that do not fill
// their CPUs are spread evenly.
func perNode(record *standin.Record) (cpus, tasks []int) {
	r, room := record.Request, 0
	for _, share := range record.Shares {
		for range share.Nodes {
			fit := max(share.Cores/max(r.CPUsPerTask, 1), 1)
			cpus, tasks, room = append(cpus, share.Cores), append(tasks, fit), room+fit
		}
	}
	if room == record.Tasks || r.Tasks == 0 && r.TasksPerNode == 0 {
		return cpus, tasks
	}
	left := record.Tasks
	for i := range tasks {
		tasks[i] = ceilDiv(left, len(tasks)-i)
		left -= tasks[i]
	}
	return cpus, tasks
}

// RunLengths writes counts as Slurm does, such as 8(x2),4.
func RunLengths(counts []int) string {
	var runs []string
	for len(counts) > 0 {
		n := 1
		for n < len(counts) && counts[n] == counts[0] {
			n++
		}
		text := strconv.Itoa(counts[0])
		if n > 1 {
			text += fmt.Sprintf("(x%d)", n)
		}
		runs, counts = append(runs, text), counts[n:]
	}
	return strings.Join(runs, ",")
}
