package slurmsite

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/emulate/internal/spec/slurmconf"
	"github.com/gridstage/gridstage/protocol"
)

// backgroundUser owns the scenario's jobs that name no user.
const backgroundUser = "other"

// Background returns the record of a job that did not come through the stand-in.
func (s *Site) Background(job *protocol.Job) *standin.Record {
	resolved, partition, _ := s.cluster.Resolve(*job) // its batch system rejects what does not fit
	r := &standin.Request{Cluster: s.Name, Name: string(job.ID), Limit: job.Walltime, Requeue: new(job.Retries > 0), Emulated: new(standin.Emulated)}
	record := &standin.Record{Request: r, Job: standin.Job{Attempt: standin.Attempt{State: standin.Pending}}}
	s.describeAsked(record, &resolved, cmp.Or(partition, &s.cluster.Partitions[0]))
	record.Job.User, record.Job.QOS = cmp.Or(record.Job.User, backgroundUser), cmp.Or(record.Job.QOS, defaultQOS)
	return record
}

// describeAsked notes what a job asks for, given its partition's defaults. Of one that has
// started it leaves what it has got.
func (s *Site) describeAsked(record *standin.Record, job *protocol.Job, partition *protocol.Partition) {
	row, r, terms := &record.Job, record.Request, cmp.Or(job.Terms, new(protocol.Terms))
	row.Name, row.Throttle, row.Cluster, row.Partition = r.Name, r.Throttle, s.Name, partition.Name
	row.User, row.Account, row.QOS, row.Limit = terms.User, terms.Account, terms.QOS, cmp.Or(job.Walltime, partition.MaxTime)
	if r.Limit == standin.NoLimit && !partition.Cut {
		row.Limit = 0
	}
	if row.State != standin.Pending {
		return
	}
	needs := cmp.Or(job.Needs, new(protocol.Needs))
	record.Tasks = cmp.Or(needs.Tasks, r.Tasks, job.Nodes*max(r.TasksPerNode, 1))
	record.Memory, record.MemoryPerCPU = needs.Memory, needs.CoreMemory
	row.Nodes, row.CPUs = job.Nodes, cmp.Or(needs.Tasks*max(needs.TaskCores, 1), job.Nodes*max(needs.Cores, 1))
	largest := s.largestNode(partition)
	if needs.Tasks > 0 && needs.MaxNodes == 0 && largest > 0 {
		row.Nodes = max(row.Nodes, ceilDiv(row.CPUs, largest))
	}
	row.Memory, row.GPUs = int64(row.Nodes)*needs.Memory+int64(row.CPUs)*needs.CoreMemory, row.Nodes*needs.GPUs
}

// largestNode returns the most cores that one of a partition has.
func (s *Site) largestNode(partition *protocol.Partition) (cores int) {
	for _, g := range s.cluster.Groups {
		if g.Cores > cores && g.Nodes.Intersect(partition.Nodes) != nil {
			cores = g.Cores
		}
	}
	return cores
}

// FirstSuitable returns the partition of a job that fits, and the first n nodes there that suit it.
func (s *Site) FirstSuitable(job *protocol.Job, n int) (partition, nodeList string) {
	resolved, p, _ := s.cluster.Resolve(*job)
	var suitable protocol.NodeSet
	for i := range s.cluster.Groups {
		g := &s.cluster.Groups[i]
		if tasks, _ := resolved.Needs.Fit(g, g.Capacity()); tasks > 0 {
			suitable = suitable.Union(g.Nodes.Intersect(p.Nodes))
		}
	}
	return p.Name, s.HostList(suitable.Lowest(n))
}

// EachHeld visits the nodes of a job in order, with what it holds of each. Shares are nil
// for whole nodes.
func (s *Site) EachHeld(nodes protocol.NodeSet, shares []protocol.Share, visit func(number int, held protocol.Resources)) {
	for _, r := range nodes {
		for number := r[0]; number <= r[1]; number++ {
			held := s.nodes[s.Index(number)].whole()
			for _, share := range shares {
				if !share.Whole() && slices.ContainsFunc(share.Nodes, func(r [2]int) bool { return r[0] <= number && number <= r[1] }) {
					held = share.Resources
				}
			}
			visit(number, held)
		}
	}
}

// Start notes in a record that its job has got some nodes.
func (s *Site) Start(record *standin.Record, spec *protocol.Job, nodes protocol.NodeSet, shares []protocol.Share, now standin.Date) {
	row := &record.Job
	row.State, row.Start, row.Eligible = standin.Running, now, min(cmp.Or(row.Eligible, now), now)
	if strings.Contains(row.Partition, ",") {
		_, partition, _ := s.cluster.Resolve(*spec)
		row.Partition = cmp.Or(partition, &s.cluster.Partitions[0]).Name
	}
	var total protocol.Resources
	var names [][]string
	record.Shares, record.Awaits = nil, nil
	s.EachHeld(nodes, shares, func(number int, held protocol.Resources) {
		total = total.Plus(held, 1)
		if len(record.Shares) == 0 || record.Shares[len(record.Shares)-1].Resources != held {
			record.Shares, names = append(record.Shares, standin.Share{Resources: held}), append(names, nil)
		}
		names[len(names)-1] = append(names[len(names)-1], s.nodes[s.Index(number)].name)
	})
	for i := range record.Shares {
		record.Shares[i].NodeList, record.Shares[i].Nodes = slurmconf.HostList(names[i]), len(names[i])
	}
	row.NodeList, row.Nodes, row.CPUs, row.Memory, row.GPUs = s.HostList(nodes), nodes.Len(), total.Cores, total.Memory, total.GPUs
	if !record.Request.Interactive {
		record.Steps = []standin.Step{{
			Number: standin.BatchStep, Name: "batch", State: standin.Running, Start: now,
			NodeList: names[0][0], Nodes: 1, Tasks: 1, CPUs: record.Shares[0].Cores,
		}}
	}
}

// FormatDate writes a date as Slurm does by default, in the local zone.
func FormatDate(date standin.Date) string { return date.Time().Format("2006-01-02T15:04:05") }

// FirstNodes returns a host list of the first n of a job's nodes.
func FirstNodes(job *standin.Job, n int) string {
	names, _ := slurmconf.Hosts(job.NodeList) // HostList wrote it
	return slurmconf.HostList(names[:min(n, len(names))])
}

// Detail returns that of a record.
func (g *Grid) Detail(record *standin.Record) *standin.Detail {
	d := &standin.Detail{
		Request: *record.Request, ByUser: record.Ending == standin.Cancelled, Backfilled: record.Backfilled,
		Tasks: record.Tasks, Memory: record.Memory, MemoryPerCPU: record.MemoryPerCPU,
		Shares: record.Shares, Steps: slices.Clone(record.Steps), Earlier: slices.Clone(record.Earlier),
	}
	if record.Job.ID >= standin.FirstBackground {
		const nobody = 65534
		d.UID, d.GID, d.Group = nobody, nobody, "users"
		return d
	}
	d.UID, d.GID, d.Group = g.Owner.UID, g.Owner.GID, g.Owner.Group
	if !record.Request.Interactive {
		d.Stdin, d.Stdout, d.Stderr = Files(record)
	}
	return d
}

// limitWords are Slurm's for a job that a limit holds: one of an association, one of a QOS
// for each user, and one of a QOS as a whole.
var limitWords = map[protocol.Cause][3]string{
	protocol.OverJobs:   {"AssocMaxJobsLimit", "QOSMaxJobsPerUserLimit", "QOSGrpJobsLimit"},
	protocol.OverNodes:  {"AssocGrpNodeLimit", "QOSMaxNodePerUserLimit", "QOSGrpNodeLimit"},
	protocol.OverCores:  {"AssocGrpCpuLimit", "QOSMaxCpuPerUserLimit", "QOSGrpCpuLimit"},
	protocol.OverMemory: {"AssocGrpMemLimit", "QOSMaxMemoryPerUser", "QOSGrpMemLimit"},
	protocol.OverGPUs:   {"AssocGrpGRES", "QOSMaxGRESPerUser", "QOSGrpGRES"},
}

// ReasonWord returns Slurm's for why a job waits.
func ReasonWord(w *protocol.Wait) string {
	r := w.Reason
	if r == nil { // the policies of whole nodes give only sentences
		r = &protocol.Reason{Cause: protocol.LacksNodes}
	}
	switch r.Cause {
	case protocol.Dependency, protocol.AwaitsStart:
		return "Dependency"
	case protocol.NeverMet:
		return "DependencyNeverSatisfied"
	case protocol.HeldByUser:
		return "JobHeldUser"
	case protocol.NotBefore:
		return "BeginTime"
	case protocol.Throttled:
		return "JobArrayTaskLimit"
	case protocol.NodesDown:
		return "ReqNodeNotAvail"
	case protocol.NextPass:
		return ""
	case protocol.Behind, protocol.WouldDelay:
		return "Priority"
	case protocol.OverTime:
		return "PartitionTimeLimit"
	case protocol.UnderNodes:
		return "PartitionNodeLimit"
	case protocol.TooFewNodes, protocol.TooManyTasks:
		return "PartitionConfig"
	default:
	}
	words, isLimit := limitWords[r.Cause]
	switch {
	case !isLimit && w.Ahead > 0 && (w.Reason == nil || w.Until > 0):
		return "Priority"
	case !isLimit:
		return "Resources"
	case r.Cause == protocol.OverNodes && strings.HasPrefix(r.Name, "partition "):
		return "PartitionNodeLimit"
	case !strings.Contains(r.Name, "QOS "):
		return words[0]
	case strings.HasPrefix(r.Name, "user "):
		return words[1]
	}
	return words[2]
}
