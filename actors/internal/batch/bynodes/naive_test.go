package bynodes

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A booking is a job's nodes over a span. The naive model keeps nothing else,
// and tries every tick and every node.
type booking struct {
	nodes      []int
	start, end protocol.Time
}

type naive struct {
	easy     bool
	working  []int
	running  []booking
	reserved map[*policy.BatchJob]booking
}

func (n *naive) isFree(node int, start, end protocol.Time) bool {
	inTheWay := func(b booking) bool { return b.start < end && start < b.end && slices.Contains(b.nodes, node) }
	for _, b := range n.reserved {
		if inTheWay(b) {
			return false
		}
	}
	return slices.Contains(n.working, node) && !slices.ContainsFunc(n.running, inTheWay)
}

func (n *naive) earliest(job *policy.BatchJob, now protocol.Time) booking {
	for start := now; len(n.working) >= job.Nodes; start++ {
		b := booking{start: start, end: start.Add(job.Estimate)}
		for _, node := range n.working {
			if n.isFree(node, b.start, b.end) {
				b.nodes = append(b.nodes, node)
				if len(b.nodes) == job.Nodes {
					return b
				}
			}
		}
	}
	return booking{start: protocol.Never, end: protocol.Never}
}

// decide returns the jobs that start, with their nodes.
func (n *naive) decide(v *policy.BatchView) map[protocol.JobID]string {
	n.working, n.running = members(v.Free), nil
	for _, job := range v.Running {
		n.working = append(n.working, members(job.Held)...)
		n.running = append(n.running, booking{members(job.Held), v.Now, job.End})
	}
	slices.Sort(n.working)
	for _, job := range v.Cancelled {
		delete(n.reserved, job)
	}
	if n.easy {
		n.planEasy(v)
	} else {
		n.planConservative(v)
	}
	starts := map[protocol.JobID]string{}
	for job, b := range n.reserved {
		if b.start == v.Now {
			starts[job.ID] = set(b.nodes).String()
			delete(n.reserved, job)
		}
	}
	return starts
}

func (n *naive) planEasy(v *policy.BatchView) {
	if v.Disturbed || len(v.Ended) > 0 {
		clear(n.reserved)
	}
	headWaits := false
	for _, job := range v.Queue {
		b, kept := n.reserved[job]
		if !kept {
			b = n.earliest(job, v.Now)
		}
		if b.start == v.Now || !headWaits {
			n.reserved[job] = b
		}
		headWaits = headWaits || b.start > v.Now
	}
}

func (n *naive) planConservative(v *policy.BatchView) {
	old := v.Queue[:len(v.Queue)-v.Arrived]
	if v.Disturbed {
		before := maps.Clone(n.reserved)
		clear(n.reserved)
		byStart := func(a, b *policy.BatchJob) int { return cmp.Compare(before[a].start, before[b].start) }
		for _, job := range slices.SortedStableFunc(slices.Values(old), byStart) {
			b := before[job]
			if b.nodes == nil || slices.ContainsFunc(b.nodes, func(node int) bool { return !n.isFree(node, b.start, b.end) }) {
				b = n.earliest(job, v.Now)
			}
			n.reserved[job] = b
		}
	}
	for i, job := range v.Queue {
		if i >= len(old) || v.Disturbed || len(v.Ended)+len(v.Cancelled) > 0 {
			delete(n.reserved, job)
			n.reserved[job] = n.earliest(job, v.Now)
		}
	}
}

func members(s protocol.NodeSet) (nodes []int) {
	for _, r := range s {
		for node := r[0]; node <= r[1]; node++ {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func set(nodes []int) (s protocol.NodeSet) {
	for _, node := range nodes {
		s = s.Union(protocol.NodeRange(node, 1))
	}
	return s
}

// A site stands in for the batch system, and draws what happens at each tick.
type site struct {
	policy.BatchView
	nodes []int
	down  protocol.NodeSet
	jobs  int
}

func chance(t *rapid.T, oneIn int, what string) bool {
	return rapid.IntRange(1, oneIn).Draw(t, what) == oneIn
}

// tick reports whether anything happened.
func (s *site) tick(t *rapid.T) bool {
	s.Now++
	s.Arrived, s.Ended, s.Cancelled, s.Disturbed = 0, nil, nil, false
	if chance(t, 12, "a node fails or is repaired") {
		node := protocol.NodeRange(rapid.SampledFrom(s.nodes).Draw(t, "node"), 1)
		s.down, s.Disturbed = s.down.Union(node).Minus(s.down.Intersect(node)), true
	}
	s.Free = set(s.nodes).Minus(s.down)
	s.Running = slices.DeleteFunc(s.Running, func(job *policy.BatchJob) bool {
		if job.End == s.Now && chance(t, 8, "it overstays") {
			job.End, s.Disturbed = job.End+2, true
		}
		if job.End == s.Now || job.Held.Intersect(s.down) != nil || chance(t, 8, "it ends early") {
			s.Ended = append(s.Ended, job)
			return true
		}
		s.Free = s.Free.Minus(job.Held)
		return false
	})
	slices.SortStableFunc(s.Running, func(a, b *policy.BatchJob) int { return cmp.Compare(a.End, b.End) })
	if len(s.Queue) > 0 && chance(t, 8, "a job is cancelled") {
		i := rapid.IntRange(0, len(s.Queue)-1).Draw(t, "which")
		s.Cancelled = []*policy.BatchJob{s.Queue[i]}
		s.Queue = slices.Delete(s.Queue, i, i+1)
	}
	for ; len(s.Queue) < 8 && chance(t, 2, "a job arrives"); s.Arrived++ {
		s.jobs++
		s.Queue = append(s.Queue, &policy.BatchJob{
			ID:       protocol.JobID(strconv.Itoa(s.jobs)),
			Nodes:    rapid.IntRange(1, len(s.nodes)).Draw(t, "nodes"),
			Estimate: protocol.Duration(rapid.IntRange(1, 9).Draw(t, "estimate")),
		})
	}
	return s.Disturbed || s.Arrived+len(s.Ended)+len(s.Cancelled) > 0
}

func TestAgainstNaiveModel(t *testing.T) {
	for name, newPolicy := range map[string]func() policy.Batch{
		"easy":         newEasy,
		"conservative": func() policy.Batch { return new(conservative) },
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			s := &site{nodes: rapid.SliceOfNDistinct(rapid.IntRange(100, 112), 1, 8, rapid.ID).Draw(t, "site")}
			fast, slow := newPolicy(), &naive{easy: name == "easy", reserved: map[*policy.BatchJob]booking{}}
			var wake protocol.Time
			for range 80 {
				// The model decides at every tick, and so finds a Wake that is missing.
				var plan policy.BatchPlan
				if s.tick(t) || s.Now == wake {
					plan = fast.Decide(&s.BatchView)
					wake = plan.Wake
				}
				want, got := slow.decide(&s.BatchView), map[protocol.JobID]string{}
				for _, start := range plan.Start {
					job := start.Job
					got[job.ID], job.Held, job.End = start.Nodes.String(), start.Nodes, s.Now.Add(job.Estimate)
					s.Running = append(s.Running, job)
					s.Queue = slices.DeleteFunc(s.Queue, func(j *policy.BatchJob) bool { return j == job })
				}
				if !maps.Equal(got, want) {
					t.Fatalf("at tick %d it starts %v, and the model %v", s.Now, got, want)
				}
			}
		}))
	}
}

func TestAdvanceReservationIsKept(t *testing.T) {
	for _, p := range []policy.Batch{newEasy(), new(conservative)} {
		long, short := &policy.BatchJob{ID: "long", Nodes: 2, Estimate: 11}, &policy.BatchJob{ID: "short", Nodes: 2, Estimate: 10}
		plan := p.Decide(&policy.BatchView{
			Free: protocol.NodeRange(0, 4), Queue: []*policy.BatchJob{long, short}, Arrived: 2,
			Reserved: []policy.Reservation{{Nodes: 3, Start: 10, End: 20}},
		})
		if len(plan.Start) != 1 || plan.Start[0].Job != short || plan.Wait[0].Until != 20 {
			t.Errorf("%T plans %+v; want short now, and long after the reservation", p, plan)
		}
	}
}

// A site of a trillion nodes would not fit in memory, if each cost even a bit.
func TestHugeSiteCostsOnlyItsRanges(t *testing.T) {
	const size = 1 << 40
	for _, p := range []policy.Batch{newEasy(), new(conservative)} {
		queue := []*policy.BatchJob{{Nodes: size / 2, Estimate: 10}, {Nodes: size - 1, Estimate: 10}, {Nodes: 1, Estimate: 30}}
		plan := p.Decide(&policy.BatchView{Free: protocol.NodeRange(0, size), Queue: queue, Arrived: len(queue)})
		if len(plan.Start) != 2 || !slices.Equal(plan.Start[1].Nodes, protocol.NodeRange(size-1, 1)) {
			t.Errorf("%T plans %+v; want the last job on the last node", p, plan)
		}
	}
}

func TestSetsAgainstNodeSet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := rapid.SliceOf(rapid.IntRange(0, 20))
		a, b, n := set(nodes.Draw(t, "a")), set(nodes.Draw(t, "b")), rapid.IntRange(0, 20).Draw(t, "n")
		got := []protocol.NodeSet{appendUnion(nil, a, b), appendMinus(nil, a, b), appendIntersection(nil, a, b), appendLowest(nil, a, n)}
		want := []protocol.NodeSet{a.Union(b), a.Minus(b), a.Intersect(b), a.Lowest(n)}
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("the union, difference, intersection and lowest nodes are %v, want %v", got, want)
		}
	})
}
