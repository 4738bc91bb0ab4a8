package batch

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors/internal/lease"
	"github.com/gridstage/gridstage/actors/internal/slots"
	"github.com/gridstage/gridstage/protocol"
)

// Which slots of a real site a command gets. See package slots.

// workers is empty on an emulated site.
type workers struct {
	// offers are those that take jobs, with all their working slots.
	offers []protocol.NodeGroup
	// used is what running jobs have of each, by its name.
	used map[string]protocol.Resources
}

// changeWorkers follows a change of nodes.
func (b *batch) changeWorkers(m *protocol.NodesChanged) {
	offers := b.workers.offers
	if m.Worker != nil {
		offers = slices.DeleteFunc(slices.Clone(offers), func(w protocol.NodeGroup) bool { return w.Name == m.Worker.Name })
		offers = append(offers, *m.Worker)
		// GPUs are kept for the jobs that need them, as far as the order can.
		slices.SortFunc(offers, func(x, y protocol.NodeGroup) int {
			return cmp.Or(cmp.Compare(x.GPUs, y.GPUs), cmp.Compare(x.Nodes[0][0], y.Nodes[0][0]))
		})
	}
	b.workers.offers = slots.Among(offers, b.working())
}

// use adds n times some portions to what running jobs have.
func (w *workers) use(portions []slots.Portion, n int) {
	for _, p := range portions {
		if w.used == nil {
			w.used = map[string]protocol.Resources{}
		}
		w.used[p.Worker] = w.used[p.Worker].Plus(p.Resources, n)
		if w.used[p.Worker].Cores == 0 {
			delete(w.used, p.Worker)
		}
	}
}

// freeWorkers returns those that have a free slot, with all that they have free.
func (b *batch) freeWorkers() []protocol.NodeGroup {
	free := slots.Among(b.workers.offers, b.view.Free)
	for i := range free {
		free[i].Resources = free[i].Plus(b.workers.used[free[i].Name], -1)
		free[i].Cores = 0 // the slots count them
	}
	return free
}

// choosesWorkers reports whether a job cannot simply have any free slots.
func (b *batch) choosesWorkers(j *job) bool {
	return b.workers.offers != nil && (slots.HasNeeds(j.submitted) || j.setbacks.FailedOn != nil || b.held.crowd.keeper != nil)
}

// suitable returns those of some workers that a job may use, the first to leave first.
// It avoids as many of the workers on which it has lately failed as the site can spare.
func (b *batch) suitable(j *job, among []protocol.NodeGroup) []protocol.NodeGroup {
	lasting := slots.Lasting(j.submitted, b.workers.offers, b.leases, b.view.Now)
	avoided := j.setbacks.FailedOn
	for len(avoided) > 0 && slots.Place(j.submitted, slots.Except(lasting, avoided)) == nil {
		avoided = avoided[1:]
	}
	among = slots.Except(slots.Lasting(j.submitted, among, b.leases, b.view.Now), avoided)
	if len(b.leases) > 0 {
		slices.SortStableFunc(among, func(x, y protocol.NodeGroup) int { return cmp.Compare(b.leavesAt(x), b.leavesAt(y)) })
	}
	return among
}

func (b *batch) leavesAt(w protocol.NodeGroup) protocol.Time {
	for _, l := range b.leases {
		if l.Nodes.Intersect(w.Nodes) != nil {
			return l.Until
		}
	}
	return protocol.Never
}

// roomFor returns what a job may have of the workers now.
func (b *batch) roomFor(j *job) []protocol.NodeGroup {
	free, c := b.freeWorkers(), &b.held.crowd
	if c.keeper != nil && queueOrder(c.keeper, j) < 0 {
		free = slots.Without(free, c.kept)
	}
	return b.suitable(j, free)
}

func (b *batch) placeOnWorkers(j *job) placement {
	portions := slots.Place(j.submitted, b.roomFor(j))
	var nodes protocol.NodeSet
	for _, p := range portions {
		nodes = nodes.Union(p.Nodes)
	}
	placed := b.wholeNodes(nodes)
	placed.portions = portions
	return placed
}

// capacity describes some nodes, which are the slots of these workers on a real site.
func (b *batch) capacity(nodes protocol.NodeSet, workers []protocol.NodeGroup) protocol.Capacity {
	c := lease.Capacity(nodes, b.leases)
	c.Workers = workers
	return c
}
