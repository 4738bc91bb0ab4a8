package emulated

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// Failures, repairs and upgrades: those that the scenario plans, and those that are
// injected on the way.

// downAt returns the nodes that do not work at a time. A node with failures that
// overlap is down until the last of them ends.
func (s *site) downAt(t protocol.Time) (down protocol.NodeSet) {
	for _, f := range s.failures {
		if f.At <= t && t < f.Until {
			down = down.Union(f.Nodes)
		}
	}
	return down
}

// outages is downAt for times that ascend. It looks only at the failures under way,
// since a site may have very many.
type outages struct {
	coming, current []protocol.Failure
	down            protocol.NodeSet
}

func newOutages(failures []protocol.Failure) *outages {
	byTime := func(a, b protocol.Failure) int { return cmp.Compare(a.At, b.At) }
	return &outages{coming: slices.SortedFunc(slices.Values(failures), byTime)}
}

// advance returns the nodes that are down at a time.
func (o *outages) advance(t protocol.Time) protocol.NodeSet {
	for len(o.coming) > 0 && o.coming[0].At <= t {
		o.down = o.down.Union(o.coming[0].Nodes)
		o.current, o.coming = append(o.current, o.coming[0]), o.coming[1:]
	}
	var repaired protocol.NodeSet
	o.current = slices.DeleteFunc(o.current, func(f protocol.Failure) bool {
		if f.Until <= t {
			repaired = repaired.Union(f.Nodes)
		}
		return f.Until <= t
	})
	for i := 0; i < len(o.current) && len(repaired) > 0; i++ {
		repaired = repaired.Minus(o.current[i].Nodes)
	}
	o.down = o.down.Minus(repaired)
	return o.down
}

// postFailures tells the batch system of every failure and repair from now on, at its
// time. Known are the nodes that the batch system takes to be down.
func (s *site) postFailures(ctx actors.Context, known protocol.NodeSet) {
	times := []protocol.Time{ctx.Now()}
	for _, f := range s.failures {
		times = append(times, max(f.At, ctx.Now()), max(f.Until, ctx.Now()))
	}
	slices.Sort(times)
	sweep := newOutages(s.failures)
	for _, t := range slices.Compact(times) {
		if t == protocol.Never {
			break
		}
		down := sweep.advance(t)
		if !slices.Equal(down, known) {
			change := &protocol.NodesChanged{Down: down.Minus(known), Up: known.Minus(down)}
			s.nodeChanges = append(s.nodeChanges, ctx.SendAt(t, s.batch, change))
		}
		known = down
	}
}

// setFailures replaces the site's failures, and all that it has post-dated about them.
func (s *site) setFailures(ctx actors.Context, failures []protocol.Failure) {
	known := s.downAt(ctx.Now())
	for _, ticket := range s.nodeChanges {
		ctx.Withdraw(ticket)
	}
	s.nodeChanges = nil
	s.failures = slices.DeleteFunc(failures, func(f protocol.Failure) bool { return f.Until <= ctx.Now() || f.Nodes.Len() == 0 })
	s.postFailures(ctx, known)
}

func (s *site) fail(ctx actors.Context, m *protocol.Fail) {
	failure := protocol.Failure{Nodes: m.Nodes, At: ctx.Now(), Until: protocol.Never}
	if m.For > 0 {
		failure.Until = ctx.Now().Add(m.For)
	}
	s.setFailures(ctx, append(slices.Clone(s.failures), failure))
}

func (s *site) repair(ctx actors.Context, m *protocol.Repair) {
	failures := slices.Clone(s.failures)
	for i, f := range failures {
		if f.At <= ctx.Now() {
			failures[i].Nodes = f.Nodes.Minus(m.Nodes)
		}
	}
	s.setFailures(ctx, failures)
}

func (s *site) postUpgrades(ctx actors.Context) {
	if s.numerics == nil {
		return
	}
	for _, e := range s.numerics.Environments {
		if e.Notice != nil {
			ctx.SendAt(e.From, protocol.Classifier, e.Notice)
		}
	}
}

// upgrade changes nothing at a site whose tasks have no results.
func (s *site) upgrade(ctx actors.Context, m *protocol.Upgrade) {
	if s.numerics == nil {
		return
	}
	numerics := *s.numerics // the first belongs to a message
	numerics.Environments = append(slices.Clone(numerics.Environments), protocol.Environment{From: ctx.Now(), Key: m.Key})
	slices.SortStableFunc(numerics.Environments, func(a, b protocol.Environment) int { return cmp.Compare(a.From, b.From) })
	s.numerics = &numerics
	if m.Notice != nil {
		ctx.Send(protocol.Classifier, m.Notice)
	}
}
