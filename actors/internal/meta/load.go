package meta

import (
	"github.com/gridstage/gridstage/actors/internal/batch/timeline"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A workload is the work of a site for each of its nodes, if that is known for an instant.
type workload struct {
	known   bool
	at      protocol.Time
	perNode protocol.Duration
}

// load is policy.MetaView.Load. It is worked out only for a policy that asks.
func (m *meta) load(offer policy.Offer) protocol.Duration {
	s, now := m.sites[offer.Rank], m.view.Now
	if s.workload.known && s.workload.at == now {
		return s.workload.perNode
	}
	var nodeSeconds float64
	var working int
	if s.shared != nil {
		nodeSeconds, working = s.shared.work(now)
	} else if s.counts {
		s.free.Advance(now)
		nodeSeconds, working = workIn(s.free.Profile())
	}
	s.workload = workload{known: true, at: now, perNode: protocol.Seconds(nodeSeconds / float64(max(working, 1)))}
	return s.workload.perNode
}

// workIn returns the work in a forecast, and the nodes that are free when it is done.
func workIn(free timeline.Profile) (nodeSeconds float64, working int) {
	for len(free) > 0 && free[len(free)-1].At == protocol.Never {
		free = free[:len(free)-1]
	}
	if len(free) == 0 {
		return 0, 0
	}
	working = free[len(free)-1].Free
	for i, step := range free[:len(free)-1] {
		nodeSeconds += float64(float64(max(working-step.Free, 0)) * free[i+1].At.Sub(step.At).Seconds())
	}
	return nodeSeconds, working
}

// usage is what a shared site's jobs will hold, as of its forecast and the tasks sent since.
type usage struct {
	down protocol.NodeSet
	// unweighed are the spans that have yet to be turned into holdings.
	unweighed []protocol.Span
	holdings  []holding
}

// A holding is a span in which a shared node counts by the part of its cores.
type holding struct {
	start, end protocol.Time
	nodes      float64
}

// work returns the work that the site has left, and the number of its working nodes.
func (s *sharedSite) work(now protocol.Time) (nodeSeconds float64, working int) {
	u := &s.usage
	for _, span := range u.unweighed {
		u.holdings = append(u.holdings, holding{span.Start, span.End, s.weigh(span)})
	}
	u.unweighed = nil
	for _, h := range u.holdings {
		if h.end > now && h.end != protocol.Never {
			nodeSeconds += float64(h.nodes * h.end.Sub(max(h.start, now)).Seconds())
		}
	}
	return nodeSeconds, s.all.Minus(u.down).Len()
}

func (s *sharedSite) weigh(span protocol.Span) (nodes float64) {
	if span.Share == nil {
		return float64(span.Nodes.Len())
	}
	for i := range s.cluster.Groups {
		group := &s.cluster.Groups[i]
		nodes += float64(span.Nodes.Intersect(group.Nodes).Len()*span.Share.Cores) / float64(group.Capacity().Cores)
	}
	return nodes
}
