package workload

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

const mebibyte = 1 << 20

// tres holds the totals of a job that Slurm tracks. Memory is in bytes.
type tres struct {
	nodes, cpus, gpus int
	memory            int64
}

// A slurmRequest is what a job asked for, in all the forms that sacct has had.
type slurmRequest struct {
	asked                 tres
	nodeMemory, cpuMemory int64
	nodeGPUs              int

	constraints, submitLine string
}

// parseTRES reads a list such as cpu=8,mem=4G,node=1,gres/gpu=2.
func parseTRES(text string) (t tres, err error) {
	typedGPUs := 0
	for text != "" && err == nil {
		var item string
		item, text, _ = strings.Cut(text, ",")
		name, amount, _ := strings.Cut(item, "=")
		name = strings.ToLower(name)
		switch {
		case name == "cpu":
			t.cpus, err = parseSlurmCount(amount)
		case name == "node":
			t.nodes, err = parseSlurmCount(amount)
		case name == "mem":
			t.memory, err = parseSlurmMemory(amount)
		case name == "gres/gpu":
			t.gpus, err = parseSlurmCount(amount)
		case strings.HasPrefix(name, "gres/gpu:"):
			var n int
			n, err = parseSlurmCount(amount)
			typedGPUs += n
		}
	}
	t.gpus = cmp.Or(t.gpus, typedGPUs)
	return t, err
}

// parseScaled reads a number that may end in K, M, G, T or P, which count in 1024s.
// A bare number is multiplied by unit.
func parseScaled(text string, unit, most float64) (float64, error) {
	digits, factor := units.CutBinaryFactor(strings.TrimRight(text, "bB"), "KMGTP")
	if factor > 1 {
		unit = float64(factor)
	}
	value, err := strconv.ParseFloat(digits, 64)
	if err != nil || !(value >= 0 && value*unit <= most) {
		return 0, fmt.Errorf("%.40q is no amount that Slurm would write", text)
	}
	return value * unit, nil
}

func parseSlurmCount(text string) (int, error) {
	n, err := parseScaled(text, 1, units.MaxNodes)
	return int(n), err
}

// parseSlurmMemory returns bytes. A bare number is in MiB.
func parseSlurmMemory(text string) (int64, error) {
	bytes, err := parseScaled(text, mebibyte, 1<<56)
	return int64(bytes), err
}

// setMemory reads ReqMem. Up to Slurm 21.08 it ends in c or n, for each CPU or node.
// Since then it is the whole job's.
func (r *slurmRequest) setMemory(text string) error {
	amount := strings.TrimRight(text, "cnCN?")
	if amount == "" {
		return nil
	}
	bytes, err := parseSlurmMemory(amount)
	// Some releases printed the bit that marks memory for each CPU as part of the number.
	const perCPUBit = 1 << 31 * mebibyte
	per := strings.ToLower(text[len(amount):])
	switch {
	case bytes >= perCPUBit:
		r.cpuMemory = bytes - perCPUBit
	case per == "c":
		r.cpuMemory = bytes
	case per == "n":
		r.nodeMemory = bytes
	default:
		r.asked.memory = cmp.Or(r.asked.memory, bytes)
	}
	return err
}

// gpusIn counts the GPUs in a list such as gpu:2 or gpu:a100:1,scratch:4G.
func gpusIn(gres string) (gpus int, err error) {
	for gres != "" && err == nil {
		var item string
		item, gres, _ = strings.Cut(gres, ",")
		parts := strings.Split(strings.TrimPrefix(item, "gres/"), ":")
		if !strings.EqualFold(parts[0], "gpu") {
			continue
		}
		n := 1
		if isDigits(parts[len(parts)-1]) {
			n, err = parseSlurmCount(parts[len(parts)-1])
		}
		gpus += n
	}
	return gpus, err
}

// setNeeds gives a job what it asked of its nodes. On whole nodes that is only for show.
func (s *slurmJobs) setNeeds(e *Entry, r *slurmRecord) {
	o := &s.options
	if s.unit == UnitCPU && !s.Shared {
		e.memoryDropped = r.asked.memory > 0 || r.nodeMemory > 0 || r.cpuMemory > 0
		return
	}
	cpus := cmp.Or(r.asked.cpus, r.cpus)
	nodes := cmp.Or(r.asked.nodes, r.nodes, 1)
	needs := protocol.Needs{Features: s.featuresOf(r), Exclusive: !s.Shared || o.exclusive}
	// Rounding up to cores at most doubles the CPUs, so more came with whole nodes.
	needs.Exclusive = needs.Exclusive || r.cpus > 2*cpus

	// How many nodes a job of tasks got is Slurm's decision.
	anyNodes := s.unit == UnitCPU || nodes < r.nodes || o.tasks && !o.tasksPerNode && o.maxNodes == 0 && r.asked.nodes > 0
	uneven := nodes > 1 && (cpus%nodes != 0 || o.tasks && !o.tasksPerNode)
	if s.unit == UnitCPU || (anyNodes || uneven) && cpus >= nodes && !needs.Exclusive {
		e.Job.Nodes, needs.Tasks = nodes, cpus
		if o.taskCPUs > 1 && cpus%o.taskCPUs == 0 && cpus/o.taskCPUs >= nodes {
			needs.Tasks, needs.TaskCores = cpus/o.taskCPUs, o.taskCPUs
		}
		if !anyNodes || o.maxNodes > nodes {
			needs.MaxNodes = max(nodes, o.maxNodes)
		}
	} else {
		nodes = r.nodes
		needs.Cores = perNode(cpus, nodes)
	}
	needs.GPUs = cmp.Or(r.nodeGPUs, perNode(r.asked.gpus, nodes), o.nodeGPUs, perNode(o.gpus, nodes))
	needs.Memory, needs.CoreMemory = r.memory(o, nodes, needs.Tasks > 0, cpus)
	if needs.Cores > 0 || needs.Tasks > 0 || needs.GPUs > 0 || needs.Memory > 0 || needs.Features != nil {
		e.Job.Needs = new(needs)
	}
}

func perNode[T int | int64](total T, nodes int) T { return (total + T(nodes) - 1) / T(nodes) }

// memory returns the bytes that a job needs on each node, or else for each core. Both
// are 0 if it asked for none.
func (r *slurmRequest) memory(o *submitOptions, nodes int, ofTasks bool, cpus int) (node, core int64) {
	switch {
	case r.nodeMemory > 0 || r.cpuMemory > 0:
		return r.nodeMemory, r.cpuMemory
	case r.asked.memory == 0:
		return o.nodeMemory, o.cpuMemory
	case ofTasks && o.nodeMemory == 0:
		return 0, r.asked.memory / int64(cpus)
	}
	return perNode(r.asked.memory, nodes), 0
}

// featuresOf reads a constraint such as intel&ib or [a|b].
func (s *slurmJobs) featuresOf(r *slurmRecord) (features []string) {
	text := cmp.Or(r.constraints, s.options.constraint)
	if text == "" {
		return nil
	}
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '&' || r == ',' }) {
		feature := strings.Trim(part, "[]()")
		grouped := strings.Count(part, "(") != strings.Count(part, ")") || strings.Count(part, "[") != strings.Count(part, "]")
		if grouped || feature == "" || strings.ContainsAny(feature, "*!()[] ") {
			s.approximate(r.line, "its constraint has counts or nested groups, and is ignored")
			return nil
		}
		features = append(features, feature)
	}
	return features
}
