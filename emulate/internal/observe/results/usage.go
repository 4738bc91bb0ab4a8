package results

import "github.com/gridstage/gridstage/protocol"

// Usage is an amount of each thing that jobs hold. Memory is in bytes.
type Usage struct {
	// Nodes counts a shared node by the part of it that is held.
	Nodes               float64
	Cores, Memory, GPUs float64
}

// Add adds v, multiplied by a factor.
func (u *Usage) Add(v Usage, factor float64) {
	// Each product is rounded by float64, which keeps arm64 from fusing it with the sum.
	u.Nodes += float64(v.Nodes * factor)
	u.Cores += float64(v.Cores * factor)
	u.Memory += float64(v.Memory * factor)
	u.GPUs += float64(v.GPUs * factor)
}

// UsageOf returns what a job holds that has a share of each of some nodes, or all
// of each if the share is nil. Only what their groups state is counted, and a
// node that is in no group counts as one whole node.
func UsageOf(nodes protocol.NodeSet, share *protocol.Resources, groups []protocol.NodeGroup) Usage {
	var total Usage
	ungrouped := nodes.Len()
	for i := range groups {
		if n := overlap(nodes, groups[i].Nodes); n > 0 {
			total.Add(usageOfNode(share, groups[i].Resources), float64(n))
			ungrouped -= n
		}
	}
	total.Nodes += float64(ungrouped)
	return total
}

func usageOfNode(share *protocol.Resources, has protocol.Resources) Usage {
	if isWhole(share) || has == (protocol.Resources{}) {
		return Usage{Nodes: 1, Cores: float64(has.Cores), Memory: float64(has.Memory), GPUs: float64(has.GPUs)}
	}
	u := Usage{
		Cores:  float64(min(share.Cores, has.Cores)),
		Memory: float64(min(share.Memory, has.Memory)),
		GPUs:   float64(min(share.GPUs, has.GPUs)),
	}
	// One resource measures all the shares of a node, so that they sum to at most 1.
	switch {
	case has.Cores > 0:
		u.Nodes = u.Cores / float64(has.Cores)
	case has.GPUs > 0:
		u.Nodes = u.GPUs / float64(has.GPUs)
	default:
		u.Nodes = u.Memory / float64(has.Memory)
	}
	return u
}

// isWhole reports whether the share of a span stands for whole nodes.
func isWhole(share *protocol.Resources) bool { return share == nil || share.Cores == 0 }

// overlap is a.Intersect(b).Len(), and allocates nothing.
func overlap(a, b protocol.NodeSet) int {
	n := 0
	for len(a) > 0 && len(b) > 0 {
		n += max(0, min(a[0][1], b[0][1])-max(a[0][0], b[0][0])+1)
		if a[0][1] < b[0][1] {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return n
}

// requested returns what a job asked for in all. A job of tasks needs its memory
// and GPUs on each node that it got.
func requested(job *protocol.Job, nodesGot int) protocol.Resources {
	needs := job.Needs
	if needs == nil {
		return protocol.Resources{}
	}
	if needs.Tasks == 0 {
		return protocol.Resources{}.Plus(needs.On(1), job.Nodes)
	}
	eachNode := protocol.Resources{Memory: needs.Memory, GPUs: needs.GPUs}
	return needs.On(needs.Tasks).Plus(eachNode, max(job.Nodes, nodesGot)-1)
}

// termsOf returns whose a job was, with the defaults that its site filled in.
func termsOf(job *protocol.Job, o *protocol.Outcome) protocol.Terms {
	switch {
	case o.Terms != nil:
		return *o.Terms
	case job.Terms != nil:
		return *job.Terms
	}
	return protocol.Terms{}
}
