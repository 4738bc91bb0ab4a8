package batch

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/internal/lease"
	"github.com/gridstage/gridstage/protocol"
)

// working returns the nodes that take jobs, whether they have one or not.
func (b *batch) working() protocol.NodeSet { return b.nodes.Minus(b.down) }

// changeNodes applies failures and repairs, and the coming and going of workers. A
// job on a failed node is killed, and queued again if it has a retry left.
func (b *batch) changeNodes(ctx actors.Context, m *protocol.NodesChanged) {
	v := &b.view
	v.Disturbed = true
	if b.perNode {
		v.Nodes = pool.Add(v.Nodes, m.Up.Minus(b.nodes), cmp.Or(m.Group, new(protocol.NodeGroup)))
	}
	b.nodes = b.nodes.Union(m.Up)
	b.down = b.down.Union(m.Down).Union(m.Closed).Minus(m.Up)
	b.changeLeases(m)
	b.changeWorkers(m)
	idle := m.Up
	if b.config.Elastic { // a node that was only closed may still have its job
		for _, r := range v.Running {
			idle = idle.Minus(r.Held)
		}
	}
	v.Free = v.Free.Union(idle).Minus(b.down)
	b.loseClaimed(ctx, m.Down)
	pool.MarkDown(v.Nodes, b.unavailable())
	for _, r := range slices.Clone(v.Running) {
		lost := r.Held.Intersect(m.Down)
		if lost == nil {
			continue
		}
		j, why := b.jobs[r.ID], "node "+lost.String()+" failed"
		b.kill(ctx, j, why)
		switch {
		case j.spec.Script != nil && j.spec.Script.Requeue:
			b.requeueAfter(ctx, j, b.requeueDelay(), why)
		case j.attempts-j.setbacks.Preemptions <= j.spec.Retries:
			b.requeue(j, why)
		default:
			b.finish(j, protocol.Outcome{State: protocol.Killed, Reason: why})
		}
	}
	b.held.nodesChanged = true
}

// changeLeases keeps the leases of the working nodes, the first to end first.
func (b *batch) changeLeases(m *protocol.NodesChanged) {
	changed := m.Up.Union(m.Down).Union(m.Closed)
	var leases []protocol.Lease
	for _, l := range b.leases {
		l.Nodes = l.Nodes.Minus(changed)
		if l.Nodes != nil {
			leases = append(leases, l)
		}
	}
	if m.Until > 0 && m.Up != nil {
		leases = append(leases, protocol.Lease{Nodes: m.Up, Until: m.Until})
	}
	slices.SortStableFunc(leases, func(x, y protocol.Lease) int { return cmp.Compare(x.Until, y.Until) })
	b.leases = leases
}

// pick returns n free nodes that stay until a time, or nil if there are fewer. It
// takes those that leave soonest, and so keeps the others for longer jobs.
func (b *batch) pick(n int, until protocol.Time) (picked protocol.NodeSet) {
	lasting := lease.Lasting(b.view.Free, b.leases, until)
	if lasting.Len() < n {
		return nil
	}
	for _, l := range b.leases {
		picked = picked.Union(l.Nodes.Intersect(lasting).Lowest(n - picked.Len()))
	}
	return picked.Union(lasting.Minus(picked).Lowest(n - picked.Len()))
}
