package slurmsite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/emulate/internal/spec/slurmconf"
	"github.com/gridstage/gridstage/protocol"
)

// unlimited is what a script with no time limit is planned with, and the longest of any span.
const unlimited = 365 * protocol.Day

func refuse(code standin.Code, name, format string, args ...any) *standin.Refusal {
	return &standin.Refusal{Code: code, Name: name, Why: fmt.Sprintf(format, args...)}
}

// Complete fills in what the cluster's settings say of a request that does not.
func (s *Site) Complete(r *standin.Request) {
	r.Cluster = s.Name
	r.KillIfInvalid = r.KillIfInvalid || strings.Contains(s.grid.text("DependencyParameters"), "kill_invalid_depend")
	if r.Requeue == nil || r.Interactive {
		r.Requeue = new(s.grid.number("JobRequeue") != 0 && !r.Interactive)
	}
}

// CheckArray refuses indexes that the cluster does not take.
func (s *Site) CheckArray(array []int) *standin.Refusal {
	size := s.grid.number("MaxArraySize")
	for i, index := range array {
		if index < 0 || index >= size || i > 0 && index <= array[i-1] {
			return refuse(standin.BadArray, "", "the indexes of an array must ascend, and lie below MaxArraySize, which is %d", size)
		}
	}
	return nil
}

// Resolve returns the job that the actors are to get for a record's request, and notes in
// the record what that comes to on this cluster. The job has no id and no Hold.
func (s *Site) Resolve(record *standin.Record) (protocol.Job, *standin.Refusal) {
	r := record.Request
	job := protocol.Job{To: protocol.BatchAddress(s.Name), Owner: protocol.Holder, Priority: -r.Nice, Work: workOf(r)}
	var refusal *standin.Refusal
	job.Terms, refusal = s.termsOf(r)
	if refusal != nil {
		return job, refusal
	}
	job.Nodes, job.Needs, refusal = s.needsOf(r.Shape)
	if refusal != nil {
		return job, refusal
	}
	resolved, partition, barred := s.cluster.Resolve(job)
	if partition == nil {
		return job, refuse(standin.BadPartition, r.Partition, "the job names no partition, and cluster %s has no default one", s.Name)
	}
	if barred == nil && r.Limit < 0 && partition.MaxTime > 0 && !partition.Cut {
		barred = &protocol.Reason{Cause: protocol.OverTime, Name: "partition " + partition.Name, Need: int64(unlimited), Have: int64(partition.MaxTime)}
	}
	if barred != nil {
		if refusal := s.refusalFor(barred, r, partition.Name); refusal != nil {
			return job, refusal
		}
	}
	if barred != nil && r.Nodes > partition.Nodes.Len() {
		barred = &protocol.Reason{Cause: protocol.OverNodes, Name: "partition " + partition.Name, Need: int64(r.Nodes), Have: int64(partition.Nodes.Len())}
	}
	record.Barred = barred
	s.describeAsked(record, &resolved, partition)
	if record.Job.State == standin.Pending && strings.Contains(r.Partition, ",") {
		record.Job.Partition = r.Partition
	}
	return job, nil
}

func workOf(r *standin.Request) protocol.Work {
	w := protocol.Work{Runtime: unlimited, Walltime: min(max(r.Limit, 0), 100*unlimited)}
	w.Script = &protocol.Script{Live: r.Emulated == nil, Requeue: *r.Requeue}
	if r.Emulated != nil {
		w.Runtime, w.Fails = min(max(r.Emulated.Runtime, 0), 100*unlimited), r.Emulated.ExitCode != 0
	} else if r.Warning != nil {
		w.Script.Warning = max(r.Warning.Before, protocol.Microsecond)
	}
	return w
}

// termsOf checks the names that a request gives, and fills in its account and QOS.
func (s *Site) termsOf(r *standin.Request) (*protocol.Terms, *standin.Refusal) {
	for name := range strings.SplitSeq(r.Partition, ",") {
		if r.Partition != "" && !slices.ContainsFunc(s.cluster.Partitions, func(p protocol.Partition) bool { return p.Name == name }) {
			return nil, refuse(standin.BadPartition, name, "cluster %s has no partition %q", s.Name, name)
		}
	}
	user := s.grid.Owner.User
	var member *protocol.Member
	for i, m := range s.accounting.Members {
		if m.User == user && (strings.EqualFold(m.Account, r.Account) || r.Account == "" && (member == nil || m.Default)) {
			member = &s.accounting.Members[i]
		}
	}
	if member == nil && len(s.accounting.Accounts) > 0 {
		return nil, refuse(standin.BadAccount, r.Account, "user %s is in no account %q", user, r.Account)
	}
	member = cmp.Or(member, &protocol.Member{Account: r.Account})
	qos := cmp.Or(r.QOS, member.DefaultQOS, s.defaultQOSOf(member.Account))
	if r.QOS != "" && !slices.ContainsFunc(s.accounting.QOS, func(q protocol.QOS) bool { return q.Name == qos }) {
		return nil, refuse(standin.BadQOS, qos, "cluster %s has no QOS %q", s.Name, qos)
	}
	return &protocol.Terms{User: user, Account: member.Account, QOS: qos, Partition: r.Partition}, nil
}

// defaultQOSOf returns that of an account, or of the nearest above it that has one.
func (s *Site) defaultQOSOf(account string) string {
	accounts := s.accounting.Accounts
	for range accounts {
		i := slices.IndexFunc(accounts, func(a protocol.Account) bool { return a.Name == account })
		if i < 0 {
			break
		}
		if accounts[i].DefaultQOS != "" {
			return accounts[i].DefaultQOS
		}
		account = accounts[i].Parent
	}
	return defaultQOS
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// checkAmounts keeps sums and products of a shape far from overflow.
func checkAmounts(shape *standin.Shape) *standin.Refusal {
	const mostCPUs = 1 << 22
	outside := func(most int, amounts ...int) bool { return slices.Min(amounts) < 0 || slices.Max(amounts) > most }
	switch {
	case outside(units.MaxNodes, shape.Nodes, shape.MaxNodes):
		return refuse(standin.TooManyNodes, "", "no cluster has that many nodes")
	case outside(platform.MaxCores, shape.Tasks, shape.TasksPerNode, shape.CPUsPerTask),
		max(shape.Tasks, shape.Nodes*shape.TasksPerNode, shape.Nodes) > mostCPUs/max(shape.CPUsPerTask, 1):
		return refuse(standin.TooManyCPUs, "", "no job has that many tasks or CPUs")
	case outside(platform.MaxCores, shape.GPUs, shape.GPUsPerNode, shape.GPUsPerTask):
		return refuse(standin.TooManyGPUs, "", "no job has that many GPUs")
	case outside(int(platform.MaxMemory), int(shape.Memory)) || outside(int(platform.MaxMemory/platform.MaxCores)<<10, int(shape.MemoryPerCPU)):
		return refuse(standin.TooMuchMemory, "", "no node has that much memory")
	}
	return nil
}

// needsOf returns the least number of nodes for a shape, and what it asks of them.
func (s *Site) needsOf(shape standin.Shape) (nodes int, _ *protocol.Needs, refusal *standin.Refusal) {
	if refusal := cmp.Or(checkAmounts(&shape), s.checkFeatures(shape.Features)); refusal != nil {
		return 0, nil, refusal
	}
	needs := &protocol.Needs{
		Resources:  protocol.Resources{Memory: shape.Memory, GPUs: shape.GPUsPerNode},
		CoreMemory: shape.MemoryPerCPU, Features: shape.Features, Exclusive: shape.Exclusive || shape.AllMemory,
	}
	needs.Avoid, refusal = s.avoidedBy(&shape)
	if refusal != nil {
		return 0, nil, refusal
	}
	needs.Avoid = needs.Avoid.Union(s.nodesWithout(shape.GPUType))
	var largest protocol.Resources
	for _, g := range s.cluster.Groups {
		largest.Cores, largest.GPUs = max(largest.Cores, g.Cores), max(largest.GPUs, g.GPUs)
	}
	if largest.Cores == 0 { // the platform does not say, so a node is for one job, and by default for one task
		needs.Exclusive = true
		if shape.Nodes == 0 && shape.TasksPerNode == 0 {
			shape.Nodes = shape.Tasks
		}
	}

	nodes, cpus := max(shape.Nodes, 1), max(shape.CPUsPerTask, 1)
	most := cmp.Or(shape.MaxNodes, shape.Nodes)
	if shape.TasksPerNode > 0 {
		nodes = max(nodes, ceilDiv(shape.Tasks, shape.TasksPerNode))
		if most > 0 && nodes > most {
			return 0, nil, refuse(standin.NoSuchNodes, "", "%d nodes do not hold %d tasks at %d each", most, shape.Tasks, shape.TasksPerNode)
		}
	}
	tasks := cmp.Or(shape.Tasks, nodes*max(shape.TasksPerNode, 1))
	gpus := cmp.Or(shape.GPUs, shape.GPUsPerTask*tasks)
	if gpus > 0 {
		// GPUs are counted for each node, so the number of those must be settled now.
		if shape.Nodes == 0 && largest.GPUs > 0 {
			nodes = max(nodes, ceilDiv(gpus, largest.GPUs), ceilDiv(tasks*cpus, max(largest.Cores, cpus)))
		}
		needs.GPUs, most, tasks = ceilDiv(gpus, nodes), nodes, max(tasks, nodes)
	}
	if shape.Tasks == 0 || shape.TasksPerNode > 0 {
		needs.Cores = ceilDiv(tasks, nodes) * cpus
		return nodes, needs, nil
	}
	needs.Tasks, needs.TaskCores, needs.MaxNodes = tasks, cpus, most
	return min(nodes, tasks), needs, nil
}

// nodesWithout returns those that lack a type of GPU, or nil if types do not count.
func (s *Site) nodesWithout(gpuType string) (nodes protocol.NodeSet) {
	if gpuType == "" || len(s.grid.gpuTypes) == 0 {
		return nil
	}
	for i, n := range s.nodes {
		if !slices.Contains(s.grid.gpuTypes[n.name], gpuType) {
			nodes = nodes.Union(protocol.NodeRange(s.first+i, 1))
		}
	}
	return nodes
}

func (s *Site) checkFeatures(features []string) *standin.Refusal {
	for _, alternatives := range features {
		for feature := range strings.SplitSeq(alternatives, "|") {
			if !slices.ContainsFunc(s.cluster.Groups, func(g protocol.NodeGroup) bool { return slices.Contains(g.Features, feature) }) {
				return refuse(standin.BadFeature, feature, "no node of cluster %s has the feature %q", s.Name, feature)
			}
		}
	}
	return nil
}

// avoidedBy returns the nodes that a shape rules out. One that lists its nodes gets that many.
func (s *Site) avoidedBy(shape *standin.Shape) (protocol.NodeSet, *standin.Refusal) {
	avoid, refusal := s.nodesNamed(shape.Exclude)
	listed, other := s.nodesNamed(shape.NodeList)
	switch {
	case refusal != nil || other != nil:
		return nil, cmp.Or(refusal, other)
	case !s.shared && (avoid != nil || listed != nil):
		return nil, refuse(standin.NoSuchNodes, "", "the policy of cluster %s cannot be asked for certain nodes; start the grid with --policy slurm", s.Name)
	case listed.Intersect(avoid) != nil:
		return nil, refuse(standin.BadNodeName, "", "the job both lists and excludes a node")
	case listed == nil:
		return avoid, nil
	case shape.Nodes > listed.Len():
		return nil, refuse(standin.NoSuchNodes, "", "the stand-in gives a job that lists nodes no others, and this one asks for more")
	}
	shape.Nodes = cmp.Or(shape.Nodes, listed.Len())
	return avoid.Union(protocol.NodeRange(s.first, len(s.nodes)).Minus(listed)), nil
}

func (s *Site) nodesNamed(list string) (nodes protocol.NodeSet, _ *standin.Refusal) {
	names, err := slurmconf.Hosts(list)
	if err != nil {
		return nil, refuse(standin.BadNodeName, list, "%.60q is no list of hosts: %v", list, err)
	}
	for _, name := range names {
		number, known := s.numbers[name]
		if !known {
			return nil, refuse(standin.BadNodeName, name, "cluster %s has no node %q", s.Name, name)
		}
		nodes = nodes.Union(protocol.NodeRange(number, 1))
	}
	return nodes, nil
}

// refusalFor returns nil where Slurm accepts a job that cannot run as it is, and leaves it pending.
func (s *Site) refusalFor(barred *protocol.Reason, r *standin.Request, partition string) *standin.Refusal {
	nodes, cores, memory := s.sizeOf(partition)
	code, tolerated := standin.NoSuchNodes, s.grid.text("EnforcePartLimits") == "no"
	switch {
	case barred.Cause == protocol.Barred && strings.HasPrefix(barred.Name, "QOS"):
		return refuse(standin.BadQOS, "", "%v", barred)
	case barred.Cause == protocol.Barred:
		return refuse(standin.BadAccount, "", "%v", barred)
	case barred.Cause == protocol.OverTime:
		code = standin.OverPartitionTime
	case barred.Cause == protocol.OverNodes || barred.Cause == protocol.UnderNodes:
		code = standin.OverPartitionNodes
	case r.Nodes > nodes:
		code = standin.TooManyNodes
	case max(r.Tasks, 1)*max(r.CPUsPerTask, 1) > cores:
		code = standin.TooManyTasks
	default:
		tolerated = false
		lacking := lacks[protocol.Cause(barred.Name)]
		// Slurm names the memory only if what was written exceeds a node's, before any multiplying.
		if lacking != "" && barred.Have == 0 && (lacking != standin.TooMuchMemory || max(r.Memory, r.MemoryPerCPU) > memory) {
			code = lacking
		}
	}
	if tolerated || r.Held {
		return nil
	}
	return refuse(code, "", "%v", barred)
}

// sizeOf returns all the nodes and cores of a partition, and the most memory that one node has.
func (s *Site) sizeOf(partition string) (nodes, cores int, memory int64) {
	for _, p := range s.cluster.Partitions {
		for _, g := range s.cluster.Groups {
			if n := g.Nodes.Intersect(p.Nodes).Len(); p.Name == partition && n > 0 {
				nodes, cores, memory = nodes+n, cores+n*max(g.Cores, 1), max(memory, g.Memory)
			}
		}
	}
	return nodes, cores, memory
}

var lacks = map[protocol.Cause]standin.Code{
	protocol.LacksMemory: standin.TooMuchMemory, protocol.LacksGPUs: standin.TooManyGPUs, protocol.LacksCores: standin.TooManyCPUs,
}
