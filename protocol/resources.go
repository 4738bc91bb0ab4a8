package protocol

import (
	"slices"
	"strings"
)

// Resources are amounts of what nodes have. Memory is in bytes.
type Resources struct {
	Cores  int   `msgpack:"cores"`
	Memory int64 `msgpack:"memory"`
	GPUs   int   `msgpack:"gpus"`
}

// Plus returns r with n times s added. A negative n subtracts.
func (r Resources) Plus(s Resources, n int) Resources {
	return Resources{Cores: r.Cores + n*s.Cores, Memory: r.Memory + int64(n)*s.Memory, GPUs: r.GPUs + n*s.GPUs}
}

// NodeGroup is a set of nodes that are alike. Cores and Memory are zero where the
// platform does not state them, and then set no limit.
type NodeGroup struct {
	Name  string  `msgpack:"name"`
	Nodes NodeSet `msgpack:"nodes"`
	Resources
	Features []string `msgpack:"features"`
	// Weight ranks the groups for a policy that prefers light nodes, as Slurm does.
	Weight int `msgpack:"weight"`
}

// Capacity returns what an idle node of g has free. An amount that sets no limit
// is more than jobs will ever ask for.
func (g *NodeGroup) Capacity() Resources {
	r := g.Resources
	if r.Cores == 0 {
		r.Cores = 1 << 30
	}
	if r.Memory == 0 {
		r.Memory = 1 << 62
	}
	return r
}

// Share is what a job holds of each of some nodes. Zero Resources are the whole nodes.
type Share struct {
	Nodes NodeSet `msgpack:"nodes"`
	Resources
}

// Whole reports whether the share is of whole nodes.
func (s Share) Whole() bool { return s.Cores == 0 }

// Needs is what a job asks of its nodes. A job without Needs, or with neither
// Cores nor Tasks, takes whole nodes.
type Needs struct {
	// Resources are for each of the job's nodes. Cores does not count if Tasks is set.
	Resources
	// Tasks asks for that many times TaskCores cores, or single ones if that is
	// zero. They lie on at least Job.Nodes nodes, and at most MaxNodes if that is set.
	Tasks     int `msgpack:"tasks"`
	TaskCores int `msgpack:"task_cores"`
	MaxNodes  int `msgpack:"max_nodes"`
	// CoreMemory is the bytes that each core needs, on top of Memory.
	CoreMemory int64 `msgpack:"core_memory"`
	// Features must all be a node's. One that reads "a|b" is met by either.
	Features []string `msgpack:"features"`
	// Exclusive takes whole nodes, whatever the job needs of them.
	Exclusive bool `msgpack:"exclusive"`
	// Avoid are nodes that the job may not have. Cluster.Resolve takes them out of its partition.
	Avoid NodeSet `msgpack:"avoid"`
}

// Whole reports whether a job with these needs, which may be nil, takes whole nodes.
func (n *Needs) Whole() bool { return n == nil || n.Exclusive || n.Cores == 0 && n.Tasks == 0 }

// On returns what the job needs of a node that runs that many of its tasks. For
// a job that asks per node, the number does not matter.
func (n *Needs) On(tasks int) Resources {
	r := n.Resources
	if n.Tasks > 0 {
		r.Cores = tasks * max(n.TaskCores, 1)
	}
	r.Memory += int64(r.Cores) * n.CoreMemory
	return r
}

// Fit is the one rule for whether a request fits a node. It returns how many of
// the job's tasks have room on a node of g that has that much free, or 1 if the
// job asks per node. If the number is 0, the cause says what the node lacks.
// The needs may be nil.
func (n *Needs) Fit(g *NodeGroup, free Resources) (tasks int, lacks Cause) {
	if n != nil && !g.offers(n.Features) {
		return 0, LacksFeatures
	}
	if n.Whole() && free != g.Capacity() {
		return 0, LacksNodes
	}
	if n == nil {
		return 1, ""
	}
	one := n.On(1)
	switch {
	case one.GPUs > free.GPUs:
		return 0, LacksGPUs
	case one.Cores > free.Cores:
		return 0, LacksCores
	case one.Memory > free.Memory:
		return 0, LacksMemory
	case n.Tasks == 0:
		return 1, ""
	}
	tasks = min(n.Tasks, free.Cores/one.Cores)
	if n.CoreMemory > 0 {
		tasks = int(min(int64(tasks), (free.Memory-n.Memory)/(one.Memory-n.Memory)))
	}
	return tasks, ""
}

func (g *NodeGroup) offers(features []string) bool {
	for _, feature := range features {
		if !g.offersOneOf(feature) {
			return false
		}
	}
	return true
}

func (g *NodeGroup) offersOneOf(alternatives string) bool {
	for feature := range strings.SplitSeq(alternatives, "|") {
		if slices.Contains(g.Features, feature) {
			return true
		}
	}
	return false
}
