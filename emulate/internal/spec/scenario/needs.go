package scenario

import (
	"cmp"
	"slices"
	"sync"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/protocol"
)

// Terms holds the keys that say whose a job is. See protocol.Terms.
type Terms struct {
	User      string `yaml:"user"`
	Account   string `yaml:"account"`
	QOS       string `yaml:"qos"`
	Partition string `yaml:"partition"`
}

// Needs holds the keys that say what a job asks of its nodes. See protocol.Needs.
type Needs struct {
	Cores      int         `yaml:"cores" hint:"cpu cpus ncpus procs"`
	Memory     units.Bytes `yaml:"memory" hint:"mem ram"`
	GPUs       int         `yaml:"gpus"`
	Features   []string    `yaml:"features"`
	Tasks      int         `yaml:"tasks"`
	TaskCores  int         `yaml:"task_cores"`
	CoreMemory units.Bytes `yaml:"core_memory"`
	Exclusive  bool        `yaml:"exclusive"`
}

var needsKeys = sync.OnceValue(yamldoc.Keys[Needs])

// firstOf returns the first of some keys that the job has, or "".
func (j *Job) firstOf(keys []string) string {
	if i := slices.IndexFunc(keys, j.Has); i >= 0 {
		return keys[i]
	}
	return ""
}

// resolveNeeds gives a job its terms and its needs.
func (j *Job) resolveNeeds(job *protocol.Job) error {
	if j.Terms != (Terms{}) {
		job.Terms = &protocol.Terms{User: j.User, Account: j.Account, QOS: j.QOS, Partition: j.Partition}
	}
	key := j.firstOf(needsKeys())
	if j.To == toKoala && (key != "" || j.Partition != "") {
		key = cmp.Or(key, "partition")
		return j.At(key).Errorf("KOALA claims whole nodes of any kind, so its jobs cannot have %s; leave it out, or give the job to meta or a site", key)
	}
	if key == "" {
		return nil
	}
	job.Needs = &protocol.Needs{
		Resources: protocol.Resources{Cores: j.Cores, Memory: int64(j.Memory), GPUs: j.GPUs},
		Tasks:     j.Tasks, TaskCores: j.TaskCores, CoreMemory: int64(j.CoreMemory), Features: j.Features, Exclusive: j.Exclusive,
	}
	if j.Tasks > 0 {
		job.Needs.MaxNodes = j.Nodes
	}
	return j.checkNeeds()
}

func (j *Job) checkNeeds() error {
	const maxTasks = 1 << 30
	for _, count := range []struct {
		key                string
		value, least, most int
	}{
		{"cores", j.Cores, 1, platform.MaxCores}, {"task_cores", j.TaskCores, 1, platform.MaxCores},
		{"gpus", j.GPUs, 0, platform.MaxCores}, {"tasks", j.Tasks, 1, maxTasks},
	} {
		if j.Has(count.key) && (count.value < count.least || count.value > count.most) {
			return j.At(count.key).Errorf("%s is %d; give from %d to %d", count.key, count.value, count.least, count.most)
		}
	}
	switch {
	case j.Has("memory") && !isMemory(j.Memory, platform.MaxMemory):
		return j.At("memory").Errorf("memory is for each node, from 1kB to 1PiB; write it with its unit, such as 16GiB")
	case j.Has("core_memory") && !isMemory(j.CoreMemory, platform.MaxMemory>>10):
		return j.At("core_memory").Errorf("core_memory is for each core, from 1kB to 1TiB; write it with its unit, such as 2GiB")
	case j.Tasks > 0 && j.Cores > 0:
		return j.At("cores").Errorf("cores is for each node, and tasks lie on any nodes; keep one, or give each task task_cores")
	case j.Tasks > 0 && j.Tasks < j.Nodes:
		return j.At("tasks").Errorf("%d tasks cannot use %d nodes", j.Tasks, j.Nodes)
	case j.TaskCores > 0 && j.Tasks == 0:
		return j.At("task_cores").Errorf("task_cores is for a job with tasks")
	case j.CoreMemory > 0 && j.Tasks+j.Cores == 0:
		return j.At("core_memory").Errorf("core_memory is for a job with cores or tasks")
	case j.Tasks > 0 && j.Has("flop"):
		return j.At("flop").Errorf("flop divides among nodes, whose number a job of tasks leaves open; give it a runtime")
	}
	return nil
}

// isMemory is false for a few bytes, which are surely a size without its unit.
func isMemory(size, most units.Bytes) bool { return size == 0 || size >= 1000 && size <= most }
