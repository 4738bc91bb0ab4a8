package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/protocol"
)

// The Gantt chart divides each node of a site with shared nodes into rows, one
// for each core. A schedule says only how many cores a job held, so the chart
// gives it the lowest that are free.

// unstatedSlots is how many parts a node has if the platform does not state its cores.
const unstatedSlots = 64

// maxRowsPerNode keeps the rows of a large site within a browser's integers.
const maxRowsPerNode = 1024

// slotsOf returns how many parts of a node can be held.
func slotsOf(group *protocol.NodeGroup) int {
	return min(cmp.Or(group.Cores, unstatedSlots), maxRowsPerNode)
}

// rowsPerNode is 1 for a site whose nodes were never shared.
func (s *site) rowsPerNode() int { return max(s.sharedRows, 1) }

// boxes returns the ranges that a span takes in the chart: its rows on a site with
// shared nodes, and else its nodes.
func (c *chart) boxes(s *span) protocol.NodeSet {
	if c.rows != nil && c.sites[s.site].sharedRows > 0 {
		return c.rows[s]
	}
	return s.nodes
}

// firstRow returns the row at which one of a site's boxes begins.
func (s *site) firstRow(box [2]int) int {
	if s.sharedRows > 0 {
		return box[0]
	}
	return s.row(box[0])
}

// stackShares gives rows to each span that is shown on a site with shared nodes.
func (c *chart) stackShares() {
	var spans []*span
	for i := range c.jobs {
		for k := range c.jobs[i].spans {
			if s := &c.jobs[i].spans[k]; c.sites[s.site].sharedRows > 0 && c.shows(s) {
				spans = append(spans, s)
			}
		}
	}
	if spans == nil {
		return
	}
	slices.SortStableFunc(spans, func(a, b *span) int { return cmp.Compare(a.start, b.start) })
	c.rows = make(map[*span]protocol.NodeSet, len(spans))
	stacks := map[int]*stack{}
	for _, s := range spans {
		c.rows[s] = c.sites[s.site].rowsFor(s, stacks)
	}
}

// rowsFor takes a span's place on the stack of each of its nodes.
func (s *site) rowsFor(held *span, stacks map[int]*stack) protocol.NodeSet {
	var rows protocol.NodeSet
	add := func(first, end int) {
		if last := len(rows) - 1; last >= 0 && rows[last][1]+1 == first {
			rows[last][1] = end - 1
		} else if first < end {
			rows = append(rows, [2]int{first, end - 1})
		}
	}
	for _, nodes := range held.nodes {
		if held.share == nil {
			add(s.row(nodes[0])*s.sharedRows, (s.row(nodes[1])+1)*s.sharedRows)
			continue
		}
		for node := nodes[0]; node <= nodes[1]; node++ {
			if stacks[node] == nil {
				stacks[node] = s.newStack(node)
			}
			st, base := stacks[node], s.row(node)*s.sharedRows
			part := results.UsageOf(protocol.NodeRange(node, 1), held.share, s.groups).Nodes
			for _, slots := range st.take(held, max(1, int(math.Round(part*float64(st.slots))))) {
				add(base+slots[0]*s.sharedRows/st.slots, base+(slots[1]+1)*s.sharedRows/st.slots)
			}
		}
	}
	return rows
}

// A stack is the parts of one shared node, as time goes on.
type stack struct {
	slots   int
	free    protocol.NodeSet // a set of slots
	tenants []tenant
}

type tenant struct {
	slots protocol.NodeSet
	end   float64
}

func (s *site) newStack(node int) *stack {
	slots := s.sharedRows
	for i := range s.groups {
		if s.groups[i].Nodes.Intersect(protocol.NodeRange(node, 1)) != nil {
			slots = slotsOf(&s.groups[i])
		}
	}
	return &stack{slots: slots, free: protocol.NodeRange(0, slots)}
}

// take gives n slots to a span that starts no earlier than those before it.
func (st *stack) take(s *span, n int) protocol.NodeSet {
	st.tenants = slices.DeleteFunc(st.tenants, func(t tenant) bool {
		if t.end <= s.start {
			st.free = st.free.Union(t.slots)
		}
		return t.end <= s.start
	})
	taken := st.free.Lowest(n)
	// One piece, where there is room for it, reads better than several.
	if i := slices.IndexFunc(st.free, func(r [2]int) bool { return r[1]-r[0]+1 >= n }); i >= 0 {
		taken = protocol.NodeRange(st.free[i][0], n)
	}
	st.free = st.free.Minus(taken)
	st.tenants = append(st.tenants, tenant{slots: taken, end: s.end})
	return taken
}
