package view

import (
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/emulate/internal/spec/slurmconf"
)

// A nodeGroup is a line of sinfo. It may have no nodes.
type nodeGroup struct {
	cluster *standin.Cluster
	// partition is that of the first node, and place its place in the cluster's.
	partition *standin.Partition
	place     int
	nodes     []*standin.Node
	dates     dateStyle
	// named says that the cluster was asked for by name.
	named bool
}

// first returns a node that stands for all, which are alike in what is asked of it.
func (g *nodeGroup) first() *standin.Node {
	if len(g.nodes) == 0 {
		return &standin.Node{}
	}
	return g.nodes[0]
}

func (g *nodeGroup) state() nodeState {
	if len(g.nodes) == 0 {
		return noNodes
	}
	return stateOf(g.first())
}

func (g *nodeGroup) stateRank() int64 { return g.state().rank }

func (g *nodeGroup) markedPartition() string {
	return g.partition.Name + pick(g.partition.Default, "*", "")
}

func (g *nodeGroup) nodeList() string {
	var names []string
	for _, n := range g.nodes {
		names = append(names, n.Name)
	}
	slices.SortFunc(names, slurmconf.CompareHosts)
	return slurmconf.HostList(names)
}

// nodeCounts returns the nodes that are allocated, idle, neither, and all.
func (g *nodeGroup) nodeCounts() (counts [4]int) {
	for _, n := range g.nodes {
		switch stateOf(n) {
		case nodeDown:
			counts[2]++
		case nodeIdle:
			counts[1]++
		default:
			counts[0]++
		}
	}
	counts[3] = len(g.nodes)
	return counts
}

// cpuCounts is nodeCounts for CPUs.
func (g *nodeGroup) cpuCounts() (counts [4]int) {
	for _, n := range g.nodes {
		counts[0] += n.Used.Cores
		if n.Down == 0 {
			counts[1] += n.Cores - n.Used.Cores
		}
		counts[3] += n.Cores
	}
	counts[2] = counts[3] - counts[0] - counts[1]
	return counts
}

func slashed(counts ...int) string {
	var parts []string
	for _, n := range counts {
		parts = append(parts, number(n))
	}
	return strings.Join(parts, "/")
}

// extremes returns the least and the most that the group's nodes have of something.
func (g *nodeGroup) extremes(amount func(*standin.Node) int64) (least, most int64) {
	for i, n := range g.nodes {
		if i == 0 || amount(n) < least {
			least = amount(n)
		}
		most = max(most, amount(n))
	}
	return least, most
}

// atLeast prints the least that the nodes have, with a plus if some have more.
func (g *nodeGroup) atLeast(amount func(*standin.Node) int64) string {
	least, most := g.extremes(amount)
	return number(least) + pick(most > least, "+", "")
}

// between prints the range of what the nodes have, with a suffix after each number.
func (g *nodeGroup) between(amount func(*standin.Node) int64, suffix string) string {
	least, most := g.extremes(amount)
	return number(least) + suffix + pick(most > least, "-"+number(most)+suffix, "")
}

func (g *nodeGroup) ifDown(down, otherwise string) string {
	return pick(g.first().Down != 0, down, otherwise)
}

func (g *nodeGroup) jobSize() string {
	least, most := max(g.partition.MinNodes, 1), g.partition.MaxNodes
	return number(least) + pick(most == least, "", "-"+pick(most == 0, "infinite", number(most)))
}

func (g *nodeGroup) chips() string {
	return g.atLeast(socketsOf) + ":" + g.atLeast(socketCoresOf) + ":" + g.atLeast(threadsOf)
}

// An emulated node is as busy as its jobs ask for.
func loadOf(n *standin.Node) int64       { return int64(n.Used.Cores) }
func freeMemoryOf(n *standin.Node) int64 { return max(nodeMemory(n)-n.Used.Memory>>20, 0) }

func nodeText(letter byte, names, title string, value func(*nodeGroup) string) field[*nodeGroup] {
	return field[*nodeGroup]{letter: letter, names: names, title: title, value: value}
}

func nodeFixed(letter byte, names, title, value string) field[*nodeGroup] {
	return nodeText(letter, names, title, fixed[*nodeGroup](value))
}

func nodeAmount(letter byte, names, title string, amount func(*standin.Node) int64) field[*nodeGroup] {
	return field[*nodeGroup]{
		letter: letter, names: names, title: title, is: ranged,
		value: func(g *nodeGroup) string { return g.atLeast(amount) },
		rank:  func(g *nodeGroup) int64 { least, _ := g.extremes(amount); return least },
	}
}

// configuredOrder only sorts.
var configuredOrder = field[*nodeGroup]{letter: '#', rank: func(g *nodeGroup) int64 { return int64(g.place) }}

func nodeFields() fields[*nodeGroup] {
	return fields[*nodeGroup]{
		// Of the partition.
		nodeText('P', "Partition", "PARTITION", (*nodeGroup).markedPartition),
		nodeText('R', "PartitionName", "PARTITION", func(g *nodeGroup) string { return g.partition.Name }),
		{letter: 'l', names: "Time", title: "TIMELIMIT", rank: func(g *nodeGroup) int64 { return noneLast(standin.Date(g.partition.MaxTime)) },
			value: func(g *nodeGroup) string { return limit(g.partition.MaxTime, briefSpan, "infinite") }},
		nodeText('L', "DefaultTime", "DEFAULTTIME", func(g *nodeGroup) string { return limit(g.partition.DefaultTime, briefSpan, "n/a") }),
		nodeText('s', "Size", "JOB_SIZE", (*nodeGroup).jobSize),
		nodeText('h', "OverSubscribe", "OVERSUBSCRIBE", func(g *nodeGroup) string { return overSubscribe(g.partition) }),
		nodeText('M', "PreemptMode", "PREEMPT_MODE", func(g *nodeGroup) string { return preemptMode(g.cluster, g.partition) }),
		{letter: 'p', names: "PriorityTier", title: "PRIO_TIER", rank: func(g *nodeGroup) int64 { return int64(g.partition.Tier) },
			value: func(g *nodeGroup) string { return number(max(g.partition.Tier, 1)) }},
		nodeText('I', "PriorityJobFactor", "PRIO_JOB_FACTOR", func(g *nodeGroup) string { return number(max(g.partition.Priority, 1)) }),
		nodeText('V', "Cluster", "CLUSTER", func(g *nodeGroup) string { return pick(g.named, g.cluster.Name, "N/A") }),
		nodeFixed('a', "Available", "AVAIL", "up"),
		nodeFixed('g', "Groups", "GROUPS", "all"),
		nodeFixed('r', "Root", "ROOT", "no"),
		nodeFixed('S', "AllocNodes", "ALLOCNODES", "all"),
		nodeFixed('B', "MaxCPUsPerNode", "MAX_CPUS_PER_NODE", "UNLIMITED"),

		// Of the nodes together.
		{letter: 'N', names: "NodeList", title: "NODELIST", is: summed | wholeTitle, value: (*nodeGroup).nodeList, compare: compareNodeLists},
		{letter: 'D', names: "Nodes", title: "NODES", is: summed, rank: func(g *nodeGroup) int64 { return int64(len(g.nodes)) },
			value: func(g *nodeGroup) string { return number(len(g.nodes)) }},
		{letter: 'A', names: "NodeAI", title: "NODES(A/I)", is: summed, value: func(g *nodeGroup) string { c := g.nodeCounts(); return slashed(c[:2]...) }},
		{letter: 'F', names: "NodeAIOT", title: "NODES(A/I/O/T)", is: summed, value: func(g *nodeGroup) string { c := g.nodeCounts(); return slashed(c[:]...) }},
		{letter: 'C', names: "CPUsState", title: "CPUS(A/I/O/T)", is: summed, value: func(g *nodeGroup) string { c := g.cpuCounts(); return slashed(c[:]...) }},

		// Of each node.
		nodeText('n', "NodeHost", "HOSTNAMES", func(g *nodeGroup) string { return g.first().Name }),
		nodeText('o', "NodeAddr", "NODE_ADDR", func(g *nodeGroup) string { return g.first().Name }),
		{letter: 't', names: "StateCompact", title: "STATE", rank: (*nodeGroup).stateRank, value: func(g *nodeGroup) string { return g.state().brief }},
		{letter: 'T', names: "StateLong", title: "STATE", rank: (*nodeGroup).stateRank, value: func(g *nodeGroup) string { return g.state().long }},
		nodeText(0, "StateComplete", "STATECOMPLETE", func(g *nodeGroup) string { return strings.ToLower(g.state().flags) }),
		nodeText('E', "Reason", "REASON", func(g *nodeGroup) string { return g.ifDown(downReason, "none") }),
		nodeText('H', "TimeStamp", "TIMESTAMP", func(g *nodeGroup) string { return g.dates.print(g.first().Down, "Unknown") }),
		nodeText('u', "User", "USER", func(g *nodeGroup) string { return g.ifDown(downUser, "Unknown") }),
		nodeText('U', "UserLong", "USER", func(g *nodeGroup) string { return g.ifDown(downUser+"(0)", "Unknown") }),
		nodeAmount('c', "CPUs", "CPUS", cpusOf),
		nodeAmount('Y', "Cores", "CORES", socketCoresOf),
		nodeAmount('m', "Memory", "MEMORY", nodeMemory),
		nodeAmount('w', "Weight", "WEIGHT", func(n *standin.Node) int64 { return int64(nodeWeight(n)) }),
		{letter: 'z', names: "SocketCoreThread", title: "S:C:T", is: ranged, value: (*nodeGroup).chips},
		{letter: 'O', names: "CPUsLoad", title: "CPU_LOAD", is: ranged, value: func(g *nodeGroup) string { return g.between(loadOf, ".00") }},
		{letter: 'e', names: "FreeMem", title: "FREE_MEM", is: ranged, value: func(g *nodeGroup) string { return g.between(freeMemoryOf, "") }},
		nodeText(0, "AllocMem", "ALLOCMEM", func(g *nodeGroup) string { return number(g.first().Used.Memory >> 20) }),
		nodeText('f', "Features", "AVAIL_FEATURES", func(g *nodeGroup) string { return nodeFeatures(g.first()) }),
		nodeText('b', "features_act", "ACTIVE_FEATURES", func(g *nodeGroup) string { return nodeFeatures(g.first()) }),
		nodeText('G', "Gres", "GRES", func(g *nodeGroup) string { return gresOf(g.first()) }),
		nodeText(0, "GresUsed", "GRES_USED", func(g *nodeGroup) string { return "gpu:" + number(g.first().Used.GPUs) }),
		nodeAmount('X', "Sockets", "SOCKETS", socketsOf),
		nodeAmount('Z', "Threads", "THREADS", threadsOf),
		nodeFixed('d', "Disk", "TMP_DISK", "0"),
		nodeFixed('v', "Version", "VERSION", release),
		nodeFixed(0, "Comment", "COMMENT", null),
		nodeFixed(0, "Extra", "EXTRA", null),
		nodeFixed(0, "Port", "PORT", "6818"),
	}
}

func compareNodeLists(a, b *nodeGroup) int {
	return slurmconf.CompareHosts(a.first().Name, b.first().Name)
}

// release is the number alone of Slurm's version.
var release = command.Version[strings.LastIndexByte(command.Version, ' ')+1:]
