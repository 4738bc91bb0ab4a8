package dashboard

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// flows counts the messages between actors, by their kind and the roles at both ends.
type flows map[flow]uint64

type flow struct {
	From string `json:"from"`
	To   string `json:"to"`
	Kind string `json:"kind"`
}

type flowView struct {
	flow
	Count uint64 `json:"count"`
}

// add leaves out what only keeps the emulation going.
func (f flows) add(e *protocol.Envelope) {
	switch {
	case e.Spawn && e.From == protocol.Operator, e.From == e.To, e.From == protocol.Clock:
	case e.From == protocol.Loader, e.To == protocol.Loader, e.To == protocol.Record:
	default:
		f[flow{roleOf(e.From), roleOf(e.To), e.Kind}]++
	}
}

// roleOf returns a name that all actors of a kind share.
func roleOf(a protocol.Address) string {
	switch {
	case a.Outside():
		return a.Name()
	case a.Role() == string(protocol.Koala) && a.Name() != "":
		return "runner"
	}
	return a.Role()
}

// views returns the flows, the largest first.
func (f flows) views() []flowView {
	views := make([]flowView, 0, len(f))
	for flow, count := range f {
		views = append(views, flowView{flow, count})
	}
	slices.SortFunc(views, func(a, b flowView) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To), cmp.Compare(a.Kind, b.Kind))
	})
	return views
}
