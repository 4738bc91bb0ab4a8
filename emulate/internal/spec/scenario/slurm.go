package scenario

import (
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

// Conf is what a slurm.conf says beyond the platform and the policy. No actor depends on it.
type Conf struct {
	// NodeNames has those of each group.
	NodeNames map[string][]string
	// Settings are the general keys, each with its value.
	Settings [][2]string
	// Chips has each node's sockets, and the threads of a core, by its name.
	Chips map[string][2]int
	// GPUTypes has those of each node that names any.
	GPUTypes map[string][]string
}

func checkMultifactor(n *yamldoc.Node, m *protocol.Multifactor) error {
	w := m.Weights
	if min(w.Age, w.FairShare, w.Size, w.Partition, w.QOS, w.Account) < 0 {
		return n.At("weights").Errorf("only the weight of a resource may be negative")
	}
	if m.Period < protocol.Second {
		return n.At("period").Errorf("period must be 1s or more")
	}
	for _, p := range m.Billing {
		if min(p.Nodes, p.Cores, p.Memory, p.GPUs) < 0 {
			return n.At("billing").Errorf("a price cannot be negative")
		}
	}
	for _, factor := range m.Raw {
		switch factor {
		case "account", "partition", "qos", "resources":
		default:
			return n.At("raw").Errorf("raw may hold account, partition, qos and resources, but not %s", factor)
		}
	}
	return nil
}

func checkSlurm(n *yamldoc.Node, s *protocol.Slurm) error {
	b := s.Backfill
	switch {
	case s.Interval < protocol.Second:
		return n.At("interval").Errorf("interval must be 1s or more")
	case s.Depth < 0:
		return n.At("depth").Errorf("depth cannot be negative")
	case b.Interval != 0 && b.Interval < protocol.Second:
		return n.At("backfill").Errorf("the interval of backfilling must be 1s or more, or 0 for no backfilling")
	case b.Resolution < protocol.Second:
		return n.At("backfill").Errorf("the resolution of backfilling must be 1s or more")
	case min(b.Depth, b.DepthPerUser, b.DepthPerPartition, b.DepthPerArray, b.Starts) < 0:
		return n.At("backfill").Errorf("a depth or a number of starts cannot be negative")
	}
	return nil
}
