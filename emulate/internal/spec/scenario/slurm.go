package scenario

import (
	"cmp"

	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

func checkMultifactor(n *yamldoc.Node, m *protocol.Multifactor) error {
	w := m.Weights
	if min(w.Age, w.FairShare, w.Size, w.Partition, w.QOS, w.Account) < 0 {
		return faultAt(n, "weights", "only the weight of a resource may be negative")
	}
	if m.Period < protocol.Second {
		return faultAt(n, "period", "period must be 1s or more")
	}
	for _, p := range m.Billing {
		if min(p.Nodes, p.Cores, p.Memory, p.GPUs) < 0 {
			return faultAt(n, "billing", "a price cannot be negative")
		}
	}
	for _, factor := range m.Raw {
		switch factor {
		case "account", "partition", "qos", "resources":
		default:
			return faultAt(n, "raw", "raw may hold account, partition, qos and resources, but not %s", factor)
		}
	}
	return nil
}

func checkSlurm(n *yamldoc.Node, s *protocol.Slurm) error {
	b := s.Backfill
	switch {
	case s.Interval < protocol.Second:
		return faultAt(n, "interval", "interval must be 1s or more")
	case s.Depth < 0:
		return faultAt(n, "depth", "depth cannot be negative")
	case b.Interval != 0 && b.Interval < protocol.Second:
		return faultAt(n, "backfill", "the interval of backfilling must be 1s or more, or 0 for no backfilling")
	case b.Resolution < protocol.Second:
		return faultAt(n, "backfill", "the resolution of backfilling must be 1s or more")
	case min(b.Depth, b.DepthPerUser, b.DepthPerPartition, b.DepthPerArray, b.Starts) < 0:
		return faultAt(n, "backfill", "a depth or a number of starts cannot be negative")
	}
	return nil
}

// faultAt returns a fault at the line of a key, or at that of n if the key was not written.
func faultAt(n *yamldoc.Node, key, format string, args ...any) error {
	return cmp.Or(n.Get(key), n).Errorf(format, args...)
}
