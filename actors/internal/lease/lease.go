// Package lease says which nodes stay at their site for long enough to run a job.
// Batch systems and grid schedulers must agree on that, or a job would go back and
// forth between them.
package lease

import (
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// Need returns the time until which the nodes of a job must stay, if it starts now.
// A malleable job takes any node, since it can leave one and go on.
func Need(job *protocol.Job, now protocol.Time) protocol.Time {
	switch {
	case job.Request != nil && job.Request.Malleable != nil:
		return 0
	case job.Walltime == 0:
		return protocol.Never
	}
	return now.Add(job.Walltime)
}

// Lasting returns those of the nodes that stay until a time.
func Lasting(nodes protocol.NodeSet, leases []protocol.Lease, until protocol.Time) protocol.NodeSet {
	for _, l := range leases {
		if l.Until < until {
			nodes = nodes.Minus(l.Nodes)
		}
	}
	return nodes
}

// Count returns how many nodes of a capacity stay until a time.
func Count(c protocol.Capacity, until protocol.Time) int {
	n := c.Nodes
	for _, l := range c.Leases {
		if l.Until < until {
			n -= l.Nodes.Len()
		}
	}
	return n
}

// Capacity returns some nodes as a capacity, with the leases that bear on them.
func Capacity(nodes protocol.NodeSet, leases []protocol.Lease) protocol.Capacity {
	c := protocol.Capacity{Nodes: nodes.Len()}
	for _, l := range leases {
		if leased := l.Nodes.Intersect(nodes); leased != nil {
			c.Leases = append(c.Leases, protocol.Lease{Nodes: leased, Until: l.Until})
		}
	}
	return c
}

// Equal reports whether two capacities are the same.
func Equal(a, b protocol.Capacity) bool {
	return a.Nodes == b.Nodes && slices.EqualFunc(a.Workers, b.Workers, sameWorker) && slices.EqualFunc(a.Leases, b.Leases, func(x, y protocol.Lease) bool {
		return x.Until == y.Until && slices.Equal(x.Nodes, y.Nodes)
	})
}

func sameWorker(a, b protocol.NodeGroup) bool {
	return a.Resources == b.Resources && slices.Equal(a.Nodes, b.Nodes)
}
