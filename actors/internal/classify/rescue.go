package classify

import (
	"maps"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// rescue sees to the runs that wait at a real site which has lost its workers. A
// copy is given up. A task that an audit has sent there goes to the rest of its
// class, or waits if there is none. The site's audit is then incomplete, so the
// sites are classified again before the batch is delivered.
func (c *classifier) rescue(ctx actors.Context) {
	lost := func(s *site) bool { return s.Real && s.Nodes == 0 }
	if !c.mayBeStranded || !slices.ContainsFunc(c.sites, lost) {
		return
	}
	o := c.newOrders(ctx)
	for _, id := range slices.Sorted(maps.Keys(c.runs)) {
		r := c.runs[id]
		if r.recalled || r.to != r.site.batch || !lost(r.site) {
			continue
		}
		if r.role == protocol.RoleAudit {
			r.task.batch.overturned = true
		}
		if !r.primary() {
			r.recall(ctx, whyLost)
			continue
		}
		class := r.task.batch.classOf(r.site)
		if class != nil && slices.ContainsFunc(class.sites, func(s *site) bool { return !lost(s) }) {
			r.recall(ctx, whyLost)
			r.replaced, r.task.batch.overturned = true, true
			o.add(&run{task: r.task, role: protocol.RoleRedo, site: class.reference, to: class.meta}, whyLost)
		}
	}
	o.send(ctx)
	c.mayBeStranded = false
}
