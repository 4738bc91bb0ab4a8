package view

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

func (s *showing) nodes(context.Context) error {
	if s.name == "" {
		for i := range s.cluster.Nodes {
			s.print(s.describeNode(i))
		}
		return nil
	}
	names, err := parseHosts(s.name)
	if err != nil {
		return err
	}
	for _, name := range names {
		i := slices.IndexFunc(s.cluster.Nodes, func(n standin.Node) bool { return n.Name == name })
		if i < 0 {
			err = s.notFound("Node", name)
			continue
		}
		s.print(s.describeNode(i))
	}
	return err
}

func (s *showing) describeNode(index int) (p paragraph) {
	n := &s.cluster.Nodes[index]
	p.add("NodeName=%s Arch=x86_64 CoresPerSocket=%d ", n.Name, socketCoresOf(n))
	p.add("CPUAlloc=%d CPUEfctv=%d CPUTot=%[2]d CPULoad=%d.00", n.Used.Cores, n.Cores, loadOf(n))
	p.add("AvailableFeatures=%s", nodeFeatures(n))
	p.add("ActiveFeatures=%s", nodeFeatures(n))
	p.add("Gres=%s", gresOf(n))
	if s.Details > 0 {
		p.add("GresDrain=N/A")
		p.add("GresUsed=gpu:%d", n.Used.GPUs)
	}
	p.add("NodeAddr=%s NodeHostName=%[1]s Version=%s", n.Name, release)
	p.add("OS=Linux ")
	p.add("RealMemory=%d AllocMem=%d FreeMem=%d Sockets=%d Boards=1", nodeMemory(n), n.Used.Memory>>20, freeMemoryOf(n), socketsOf(n))
	p.add("State=%s ThreadsPerCore=%d TmpDisk=0 Weight=%d Owner=N/A MCS_label=N/A", stateOf(n).flags, threadsOf(n), nodeWeight(n))
	if partitions := partitionsOf(s.cluster, index); len(partitions) > 0 {
		p.add("Partitions=%s ", strings.Join(partitions, ","))
	}
	p.add("BootTime=%s SlurmdStartTime=%[1]s", s.date(s.overview.Boot))
	p.add("LastBusyTime=%s", s.date(s.overview.Boot))
	p.add("CfgTRES=%s", tres{cpus: n.Cores, memory: nodeMemory(n) << 20, billing: n.Cores, gpus: n.GPUs})
	p.add("AllocTRES=%s", tres{cpus: n.Used.Cores, memory: n.Used.Memory, gpus: n.Used.GPUs})
	p.add("CapWatts=n/a")
	p.add("CurrentWatts=0 AveWatts=0")
	p.add("ExtSensorsJoules=n/s ExtSensorsWatts=0 ExtSensorsTemp=n/s")
	if n.Down != 0 {
		p.add("Reason=%s [%s@%s]", downReason, downUser, s.date(n.Down))
	}
	return p
}

func (s *showing) partitions(context.Context) error {
	found := false
	for i := range s.cluster.Partitions {
		if partition := &s.cluster.Partitions[i]; s.name == "" || s.name == partition.Name {
			s.print(s.describePartition(partition))
			found = true
		}
	}
	if !found {
		return s.notFound("Partition", s.name)
	}
	return nil
}

func (s *showing) describePartition(partition *standin.Partition) (p paragraph) {
	var total tres
	for _, n := range nodesOf(s.cluster, partition) {
		total = tres{total.cpus + n.Cores, total.nodes + 1, total.billing + n.Cores, total.gpus + n.GPUs, total.memory + nodeMemory(n)<<20}
	}
	yesNo := func(set bool) string { return pick(set, "YES", "NO") }
	p.add("PartitionName=%s", partition.Name)
	p.add("AllowGroups=ALL AllowAccounts=%s AllowQos=%s",
		cmp.Or(strings.Join(partition.AllowAccounts, ","), "ALL"), cmp.Or(strings.Join(partition.AllowQOS, ","), "ALL"))
	p.add("AllocNodes=ALL Default=%s QoS=N/A", yesNo(partition.Default))
	p.add("DefaultTime=%s DisableRootJobs=NO ExclusiveUser=NO GraceTime=0 Hidden=NO", limit(partition.DefaultTime, fullSpan, "NONE"))
	p.add("MaxNodes=%s MaxTime=%s MinNodes=%d LLN=%s MaxCPUsPerNode=UNLIMITED",
		cmp.Or(bound(partition.MaxNodes), "UNLIMITED"), limit(partition.MaxTime, fullSpan, "UNLIMITED"), partition.MinNodes, yesNo(partition.LeastLoaded))
	p.add("Nodes=%s", orNull(partition.NodeList))
	p.add("PriorityJobFactor=%d PriorityTier=%d RootOnly=NO ReqResv=NO OverSubscribe=%s",
		max(partition.Priority, 1), max(partition.Tier, 1), overSubscribe(partition))
	p.add("OverTimeLimit=NONE PreemptMode=%s", preemptMode(s.cluster, partition))
	p.add("State=UP TotalCPUs=%d TotalNodes=%d SelectTypeParameters=NONE", total.cpus, total.nodes)
	p.add("JobDefaults=(null)")
	p.add("%s MaxMemPerNode=UNLIMITED", defaultMemory(s.cluster, partition))
	p.add("TRES=%s", total)
	return p
}

// defaultMemory returns the partition's own setting. One that it has from the cluster is not shown.
func defaultMemory(cluster *standin.Cluster, p *standin.Partition) string {
	key, megabytes := "DefMemPerNode", number(p.DefaultMemory>>20)
	if p.DefaultCoreMemory > 0 {
		key, megabytes = "DefMemPerCPU", number(p.DefaultCoreMemory>>20)
	}
	if megabytes == "0" || megabytes == setting(cluster, key) {
		return "DefMemPerNode=UNLIMITED"
	}
	return key + "=" + megabytes
}
