package slurm

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A site is the state of the nodes during one decision. Its slices have an element
// for each node.
type site struct {
	now   protocol.Time
	nodes []policy.Node
	// releases say when running jobs give something back, the soonest first. Only
	// planning needs them, so they are complete only if load was asked for them.
	// The same goes for ends, which holds the ends of all running jobs in order.
	releases [][]release
	ends     []protocol.Time
	// reserved holds the spans for which a node is promised, in order. Slurm reserves
	// whole nodes, however little their jobs need.
	reserved [][]span
	// closed marks the nodes that the main pass keeps for a job that does not fit.
	closed  []bool
	anyDown bool

	// era changes whenever room may have grown. Until then, a job that did not fit
	// need not be tried again, nor any other of its shape.
	era    *era
	shapes map[shapeKey]*shape

	// The rest belongs to the current search, and is only kept for its memory. The
	// candidates are the openings that are not reserved at the start under test.
	rooms                []policy.Room
	openings, candidates []opening
	times                []protocol.Time
}

// An era has no content: only its address counts, which a type of no size would not have.
type era byte

type release struct {
	at     protocol.Time
	amount protocol.Resources
}

type span struct{ from, to protocol.Time }

func (s *site) load(view *policy.BatchView, forPlanning bool) {
	if n := len(view.Nodes); n != len(s.nodes) || s.shapes == nil {
		s.releases, s.reserved, s.closed = make([][]release, n), make([][]span, n), make([]bool, n)
		s.shapes = map[shapeKey]*shape{}
	}
	s.now, s.nodes = view.Now, append(s.nodes[:0], view.Nodes...)
	s.ends, s.anyDown = s.ends[:0], false
	for i := range s.nodes {
		s.releases[i], s.reserved[i] = s.releases[i][:0], s.reserved[i][:0]
		s.anyDown = s.anyDown || s.nodes[i].Down
	}
	s.era = new(era)
	if forPlanning || len(view.Reserved) > 0 {
		s.loadFuture(view)
	}
	// Jobs start at passes, so one that runs for whole seconds often ends at the instant of a later
	// pass. On a real cluster it is then still completing, since launching it took a moment too.
	for _, job := range view.Ended {
		if !job.Claimed && job.Start.Add(job.Ran) == s.now {
			s.occupy(job.Shares, nextTick(s.now))
		}
	}
}

func (s *site) loadFuture(view *policy.BatchView) {
	for _, job := range view.Running {
		s.ends = append(s.ends, job.End)
		for _, share := range job.Shares {
			for i := range pool.Indexes(s.nodes, share.Nodes) {
				s.releases[i] = append(s.releases[i], release{job.End, pool.Amount(share, &s.nodes[i])})
			}
		}
	}
	byStart := func(a, b policy.Reservation) int { return cmp.Compare(a.Start, b.Start) }
	for _, r := range slices.SortedStableFunc(slices.Values(view.Reserved), byStart) {
		s.reserveAny(r)
	}
}

// reserveAny finds nodes for the advance reservation of a grid job, which only counts them.
func (s *site) reserveAny(r policy.Reservation) {
	for i := 0; i < len(s.nodes) && r.Nodes > 0; i++ {
		n := &s.nodes[i]
		taken := slices.ContainsFunc(s.reserved[i], func(other span) bool { return other.to > r.Start })
		if !n.Down && !taken && s.freeAt(i, r.Start) == n.Group.Capacity() {
			s.reserved[i] = append(s.reserved[i], span{r.Start, r.End})
			r.Nodes--
		}
	}
}

// reserve promises nodes for a span.
func (s *site) reserve(nodes protocol.NodeSet, during span) {
	for i := range pool.Indexes(s.nodes, nodes) {
		place, _ := slices.BinarySearchFunc(s.reserved[i], during, func(a, b span) int { return cmp.Compare(a.from, b.from) })
		s.reserved[i] = slices.Insert(s.reserved[i], place, during)
	}
}

// occupy takes shares for a job that is expected to end at a time.
func (s *site) occupy(shares []protocol.Share, end protocol.Time) {
	place, _ := slices.BinarySearch(s.ends, end)
	s.ends = slices.Insert(s.ends, place, end)
	for _, share := range shares {
		for i := range pool.Indexes(s.nodes, share.Nodes) {
			r := release{end, pool.Amount(share, &s.nodes[i])}
			s.nodes[i].Free = s.nodes[i].Free.Plus(r.amount, -1)
			place, _ := slices.BinarySearchFunc(s.releases[i], r, func(a, b release) int { return cmp.Compare(a.at, b.at) })
			s.releases[i] = slices.Insert(s.releases[i], place, r)
		}
	}
}

// vacate gives back what a running job holds.
func (s *site) vacate(job *policy.BatchJob) {
	s.era = new(era)
	if place, found := slices.BinarySearch(s.ends, job.End); found {
		s.ends = slices.Delete(s.ends, place, place+1)
	}
	for _, share := range job.Shares {
		for i := range pool.Indexes(s.nodes, share.Nodes) {
			r := release{job.End, pool.Amount(share, &s.nodes[i])}
			s.nodes[i].Free = s.nodes[i].Free.Plus(r.amount, 1)
			if place := slices.Index(s.releases[i], r); place >= 0 {
				s.releases[i] = slices.Delete(s.releases[i], place, place+1)
			}
		}
	}
}

// without returns a copy of the site in which some running jobs have ended. The two share
// their reservations and their closed nodes.
func (s *site) without(jobs []*policy.BatchJob) *site {
	c := *s
	c.nodes, c.ends, c.releases = slices.Clone(s.nodes), slices.Clone(s.ends), make([][]release, len(s.releases))
	all := slices.Concat(s.releases...)
	for i, releases := range s.releases {
		n := len(releases)
		c.releases[i], all = all[:n:n], all[n:]
	}
	c.era = new(era)
	for _, job := range jobs {
		c.vacate(job)
	}
	return &c
}

// close keeps the nodes of a partition, or all for nil, from the rest of the main pass.
func (s *site) close(p *protocol.Partition) {
	if p == nil {
		for i := range s.closed {
			s.closed[i] = true
		}
		return
	}
	for i := range pool.Indexes(s.nodes, p.Nodes) {
		s.closed[i] = true
	}
}

func (s *site) reopen() {
	clear(s.closed)
	s.era = new(era)
}

// freeAt returns what a node will have free at a time, if no more jobs start.
func (s *site) freeAt(i int, at protocol.Time) protocol.Resources {
	free := s.nodes[i].Free
	for _, r := range s.releases[i] {
		if r.at > at {
			break
		}
		free = free.Plus(r.amount, 1)
	}
	return free
}

// unreserved returns the earliest time, from a given one on, at which a job of some
// length could begin on a node and be over before the node's next reservation.
func (s *site) unreserved(i int, from protocol.Time, length protocol.Duration) protocol.Time {
	for _, r := range s.reserved[i] {
		if r.from.Sub(from) > length {
			break
		}
		from = max(from, r.to)
	}
	return from
}

// roomsNow returns the nodes on which a job could start now. The next search for rooms
// overwrites them.
func (s *site) roomsNow(e *entry) []policy.Room {
	shape := s.shapeOf(e)
	s.rooms = s.rooms[:0]
	for _, i := range shape.nodes {
		n := &s.nodes[i]
		if n.Free.Cores > 0 && !n.Down && !s.closed[i] && s.unreserved(i, s.now, e.Estimate) == s.now {
			s.addRoom(shape, i, n.Free)
		}
	}
	return s.rooms
}

func (s *site) addRoom(shape *shape, i int, free protocol.Resources) {
	n := &s.nodes[i]
	tasks, _ := shape.needs.Fit(n.Group, free)
	if tasks > 0 {
		s.rooms = append(s.rooms, policy.Room{Node: n.ID, Group: n.Group, Free: free, Tasks: tasks})
	}
}

func (s *site) fitsNow(e *entry) bool {
	shape := s.shapeOf(e)
	if shape.failed == s.era {
		return false
	}
	if pool.Holds(e.BatchJob, s.roomsNow(e)) {
		return true
	}
	shape.failed = s.era
	return false
}

// lacksWorkingNodes reports whether a job must wait for nodes to be repaired, or to join.
func (s *site) lacksWorkingNodes(e *entry) bool {
	return len(s.shapeOf(e).nodes) < e.Nodes || s.anyDown && s.whyNot(e).Cause == protocol.NodesDown
}

// whyNot says what the nodes lack for a job now.
func (s *site) whyNot(e *entry) *protocol.Reason {
	var now pool.Timeline
	now.Reset(&policy.BatchView{Now: s.now, Nodes: s.nodes})
	return now.WhyNot(e.BatchJob)
}
