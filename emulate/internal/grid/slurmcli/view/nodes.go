package view

import (
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// A nodeState is what Slurm calls a node's condition.
type nodeState struct {
	// brief and long are sinfo's words, and flags those of scontrol.
	brief, long, flags string
	// rank is Slurm's order of states.
	rank int64
}

var (
	nodeIdle      = nodeState{"idle", "idle", "IDLE", 1}
	nodeAllocated = nodeState{"alloc", "allocated", "ALLOCATED", 2}
	nodeMixed     = nodeState{"mix", "mixed", "MIXED", 3}
	nodeDown      = nodeState{"down*", "down*", "DOWN+NOT_RESPONDING", 4}
	// noNodes is the state of a partition of which a filter has left nothing.
	noNodes = nodeState{"n/a", "n/a", "N/A", 0}
)

// Slurm gives this reason for a node that has failed, in the name of its own user.
const (
	downReason = "Not responding"
	downUser   = "slurm"
)

func stateOf(n *standin.Node) nodeState {
	switch {
	case n.Down != 0:
		return nodeDown
	case n.Used.Cores == 0:
		return nodeIdle
	case n.Used.Cores < n.Cores:
		return nodeMixed
	}
	return nodeAllocated
}

// nodeMemory returns MiB. Slurm counts one for a node whose memory is not stated.
func nodeMemory(n *standin.Node) int64 { return max(n.Memory>>20, 1) }

func nodeFeatures(n *standin.Node) string { return orNull(strings.Join(n.Features, ",")) }

func nodeWeight(n *standin.Node) int { return max(n.Weight, 1) }

func socketsOf(n *standin.Node) int64 { return int64(max(n.Sockets, 1)) }
func threadsOf(n *standin.Node) int64 { return int64(max(n.Threads, 1)) }
func cpusOf(n *standin.Node) int64    { return int64(n.Cores) }

// socketCoresOf returns the cores of a socket. It takes a CPU to be a thread.
func socketCoresOf(n *standin.Node) int64 {
	return max(cpusOf(n)/socketsOf(n)/threadsOf(n), 1)
}

// nodesOf returns a partition's nodes.
func nodesOf(cluster *standin.Cluster, p *standin.Partition) (nodes []*standin.Node) {
	for _, span := range p.Nodes {
		for i := span[0]; i <= span[1]; i++ {
			nodes = append(nodes, &cluster.Nodes[i])
		}
	}
	return nodes
}

// partitionsOf returns the names of the partitions that hold the node with an index.
func partitionsOf(cluster *standin.Cluster, node int) (names []string) {
	for _, p := range cluster.Partitions {
		if slices.ContainsFunc(p.Nodes, func(span [2]int) bool { return span[0] <= node && node <= span[1] }) {
			names = append(names, p.Name)
		}
	}
	return names
}

// preemptMode returns what becomes of a partition's jobs when they are preempted.
func preemptMode(cluster *standin.Cluster, p *standin.Partition) string {
	for _, mode := range []string{string(p.Preempted), setting(cluster, "PreemptMode")} {
		if mode != "" {
			return strings.ToUpper(mode)
		}
	}
	return "OFF"
}

func overSubscribe(p *standin.Partition) string { return pick(p.Exclusive, "EXCLUSIVE", "NO") }
