package scenario

import (
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

// Speedup is written as linear, as {amdahl: SERIAL_FRACTION}, or as a table from
// nodes to speedup such as {2: 1.9, 4: 3.5}.
type Speedup struct{ law *protocol.Speedup }

// DecodeNode implements yamldoc.Decoder.
func (s *Speedup) DecodeNode(n *yamldoc.Node) error {
	if n.Kind == yamldoc.Scalar && n.Text == "linear" {
		s.law = nil
		return nil
	}
	malformed := n.Errorf("write a speedup as linear, as {amdahl: 0.05}, or as a table such as {2: 1.9, 4: 3.5}")
	if n.Kind != yamldoc.Mapping || len(n.Keys) == 0 {
		return malformed
	}
	s.law = new(protocol.Speedup)
	if serial := n.Get("amdahl"); serial != nil && len(n.Keys) == 1 {
		if yamldoc.Decode(serial, &s.law.Serial) != nil || s.law.Serial < 0 || s.law.Serial > 1 {
			return serial.Errorf("amdahl is the serial fraction of the work, from 0 to 1")
		}
		return nil
	}
	for i, key := range n.Keys {
		var p protocol.SpeedupPoint
		if yamldoc.Decode(key, &p.Nodes) != nil || yamldoc.Decode(n.Items[i], &p.Speedup) != nil {
			return malformed
		}
		if p.Nodes < 1 || p.Speedup <= 0 {
			return key.Errorf("the nodes and the speedup in a table must be positive")
		}
		s.law.Table = append(s.law.Table, p)
	}
	slices.SortStableFunc(s.law.Table, func(a, b protocol.SpeedupPoint) int { return a.Nodes - b.Nodes })
	return nil
}
