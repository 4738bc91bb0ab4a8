package batch

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/internal/lease"
	"github.com/gridstage/gridstage/actors/internal/slots"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A placement is what a job is to hold. It has shares where the view has nodes, and
// is empty if the job cannot start.
type placement struct {
	nodes  protocol.NodeSet
	shares []protocol.Share
	// portions are set where the batch system has chosen among a real site's workers.
	portions []slots.Portion
}

func (b *batch) wholeNodes(nodes protocol.NodeSet) placement {
	if b.perNode && nodes != nil {
		return placement{nodes: nodes, shares: []protocol.Share{{Nodes: nodes}}}
	}
	return placement{nodes: nodes}
}

func sharedNodes(shares []protocol.Share) placement {
	return placement{nodes: pool.Held(shares), shares: shares}
}

// placeLowest gives a job the lowest-numbered nodes that have room.
func (b *batch) placeLowest(j *job) placement {
	switch {
	case b.config.Cluster != nil:
		return sharedNodes(pool.Lowest(j.BatchJob, b.view.Nodes, b.nodes))
	case j.Nodes > b.view.Free.Len():
		return placement{}
	}
	return b.wholeNodes(b.view.Free.Lowest(j.Nodes))
}

// placeLasting is placeLowest among the nodes that stay long enough for the job.
func (b *batch) placeLasting(j *job) placement {
	until := lease.Need(j.spec, b.view.Now)
	if b.config.Cluster == nil {
		return b.wholeNodes(b.pick(j.spec.Nodes, until))
	}
	return sharedNodes(pool.Lowest(b.describe(j), b.view.Nodes, lease.Lasting(b.nodes, b.leases, until)))
}

// placeToStart checks the nodes that the policy has chosen for a job, if any. A
// policy knows neither leases nor workers, so where those matter the choice is ours,
// and it is empty if too few of the free nodes will do.
func (b *batch) placeToStart(j *job, s policy.Start) (placement, error) {
	// The policy may use its memory again, and these go into messages.
	chosen, shares := slices.Clone(s.Nodes), slices.Clone(s.Shares)
	for i := range shares {
		shares[i].Nodes = slices.Clone(shares[i].Nodes)
	}
	if shares != nil {
		chosen = pool.Held(shares)
	}
	// Once we have moved a job of this plan, the nodes of the next may be taken.
	moved := b.workers.offers != nil && b.view.Disturbed && len(b.leases) == 0
	switch {
	case (moved || b.choosesWorkers(j)) && j.Nodes <= b.view.Free.Len():
		placed := b.placeOnWorkers(j)
		b.view.Disturbed = b.view.Disturbed || chosen != nil && !slices.Equal(chosen, placed.nodes)
		return placed, nil
	case chosen == nil || len(b.leases) > 0:
		return b.placeOurselves(j, chosen)
	case b.config.Cluster == nil:
		return b.wholeNodes(chosen), b.checkWhole(j, chosen)
	case shares != nil:
		return placement{nodes: chosen, shares: shares}, b.checkShares(j, shares)
	}
	placed := sharedNodes(pool.Lowest(j.BatchJob, b.view.Nodes, chosen))
	if !slices.Equal(placed.nodes, chosen) {
		return placed, fmt.Errorf("gave job %s nodes %q, which have too little room for it or are more than it needs", j.ID, chosen)
	}
	return placed, nil
}

func (b *batch) placeOurselves(j *job, chosen protocol.NodeSet) (placement, error) {
	placed := b.placeLowest(j)
	switch {
	case placed.nodes == nil && b.config.Cluster == nil:
		return placed, fmt.Errorf("overbooked the site: job %s needs %d nodes, and %d are free", j.ID, j.Nodes, b.view.Free.Len())
	case placed.nodes == nil && len(b.leases) == 0:
		return placed, fmt.Errorf("overbooked the site: it started job %s, although %v", j.ID, b.whyNoRoom(j))
	case len(b.leases) == 0:
		return placed, nil
	}
	placed = b.placeLasting(j)
	if chosen != nil && (!slices.Equal(chosen, placed.nodes) || !sharesWhole(placed.shares)) {
		b.view.Disturbed = true
	}
	return placed, nil
}

func (b *batch) whyNoRoom(j *job) *protocol.Reason {
	var free pool.Timeline
	free.Reset(&policy.BatchView{Now: b.view.Now, Nodes: b.view.Nodes})
	return free.WhyNot(j.BatchJob)
}

func (b *batch) checkWhole(j *job, chosen protocol.NodeSet) error {
	free := b.view.Free
	if !slices.Equal(free.Intersect(chosen), chosen) {
		return fmt.Errorf("overbooked the site: it gave job %s nodes %q, and only %q are free", j.ID, chosen, free)
	}
	if chosen.Len() != j.Nodes {
		return fmt.Errorf("gave job %s %d nodes, and it needs %d", j.ID, chosen.Len(), j.Nodes)
	}
	return nil
}

// checkShares checks that each node has room for its share, and that the shares are
// what the job asks for.
func (b *batch) checkShares(j *job, shares []protocol.Share) error {
	needs := j.spec.Needs
	nodes, tasks := 0, 0
	for _, share := range shares {
		for i := range pool.Indexes(b.view.Nodes, share.Nodes) {
			node := &b.view.Nodes[i]
			room := pool.RoomOn(j.BatchJob, node, node.Free)
			given := room.Tasks
			if !needs.Whole() && needs.Tasks > 0 {
				given = share.Cores / max(needs.TaskCores, 1)
			}
			switch {
			case room.Tasks == 0 || given > room.Tasks:
				return fmt.Errorf("overbooked the site: it gave job %s node %d, which has no room for it", j.ID, node.ID)
			case needs.Whole() != share.Whole() || !share.Whole() && share.Resources != needs.On(given):
				return fmt.Errorf("gave job %s %+v of node %d, which is not what it asks for", j.ID, share.Resources, node.ID)
			}
			nodes, tasks = nodes+1, tasks+given
		}
	}
	if pool.Held(shares).Len() != nodes || !pool.Exact(j.BatchJob, nodes, tasks) {
		return fmt.Errorf("gave job %s nodes %q with room for %d task(s), which is not what it asks for", j.ID, pool.Held(shares), tasks)
	}
	return nil
}

// takeNodes marks what a job or a claim now holds as busy.
func (b *batch) takeNodes(j *policy.BatchJob, p placement) {
	j.Held, j.Shares = p.nodes, p.shares
	if p.nodes != nil { // Minus would copy the set, which may have thousands of ranges
		b.view.Free = b.view.Free.Minus(p.nodes)
	}
	b.addFree(p.shares, -1)
}

// freeNodes gives back what a job has held.
func (b *batch) freeNodes(j *policy.BatchJob) {
	v := &b.view
	b.addFree(j.Shares, 1)
	idle := j.Held
	if b.down != nil {
		idle = idle.Minus(b.down)
		// The policy has counted on all of them.
		v.Disturbed = v.Disturbed || idle.Len() < j.Held.Len()
	}
	if !sharesWhole(j.Shares) {
		idle = pool.IdleAmong(v.Nodes, idle)
	}
	v.Free = v.Free.Union(idle)
}

func sharesWhole(shares []protocol.Share) bool { return len(shares) == 0 || shares[0].Whole() }

// addFree adds n times some shares to what the view's nodes have free.
func (b *batch) addFree(shares []protocol.Share, n int) {
	for _, share := range shares {
		for i := range pool.Indexes(b.view.Nodes, share.Nodes) {
			node := &b.view.Nodes[i]
			node.Free = node.Free.Plus(pool.Amount(share, node), n)
		}
	}
}

// unavailable returns the nodes that take no job, whether they have one or not.
func (b *batch) unavailable() protocol.NodeSet {
	return b.holdings.lost.Union(b.down)
}
