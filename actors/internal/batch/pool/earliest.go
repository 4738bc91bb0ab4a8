package pool

import (
	"container/heap"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Earliest returns the first slot in which a job fits. Its Start is Never if the
// nodes that work cannot hold the job.
func (t *Timeline) Earliest(job *policy.BatchJob) Slot { return t.earliestBy(job, protocol.Never) }

// Move gives up a slot that was taken, and takes its job's earliest one.
func (t *Timeline) Move(old Slot) Slot {
	t.Give(old)
	slot := t.earliestBy(old.Job, old.Start)
	if slot.Start > old.Start { // the old one was overbooked
		slot = t.Earliest(old.Job)
	}
	t.Take(slot)
	return slot
}

// earliestBy is Earliest among the slots that start no later than a time.
//
// A node's room for a job grows only where its line steps. So the search goes from
// one such growth to the next, and keeps each node's last room as an upper bound. It
// looks at all nodes again only when those bounds would hold the job.
func (t *Timeline) earliestBy(job *policy.BatchJob, latest protocol.Time) Slot {
	if slot, ok := t.Fit(job); ok {
		return slot
	}
	s := &t.sweep
	s.begin(t, job, latest)
	for len(s.growths) > 0 {
		at := s.growths[0].at
		for len(s.growths) > 0 && s.growths[0].at == at {
			s.grow()
		}
		if s.mayHold() {
			s.tighten(at)
		}
		if !s.mayHold() {
			continue
		}
		if slot, ok := t.fitAt(job, at); ok {
			return slot
		}
	}
	return Slot{Job: job, Start: protocol.Never, End: protocol.Never}
}

// A sweep is one search for the earliest slot.
type sweep struct {
	*Timeline
	probe  probe
	latest protocol.Time
	// bounds has the most tasks that each node can take at the time reached. Of those,
	// tasks is the sum, and usable counts the ones that are not zero.
	bounds        []int
	tasks, usable int
	growths       growths
}

func (s *sweep) begin(t *Timeline, job *policy.BatchJob, latest protocol.Time) {
	*s = sweep{Timeline: t, probe: newProbe(job), latest: latest, bounds: append(s.bounds[:0], make([]int, len(t.nodes))...), growths: s.growths[:0]}
	for i := range t.nodes {
		if s.probe.most(&t.nodes[i]) == 0 {
			continue
		}
		s.setBound(i, t.room(&s.probe, i, t.now).Tasks)
		if next, ok := s.nextGrowth(i, t.now); ok {
			s.growths = append(s.growths, next)
		}
	}
	heap.Init(&s.growths)
}

func (s *sweep) mayHold() bool {
	return s.usable >= s.probe.job.Nodes && s.tasks >= tasksOf(s.probe.job)
}

func (s *sweep) setBound(i, tasks int) {
	s.usable += min(tasks, 1) - min(s.bounds[i], 1)
	s.tasks += tasks - s.bounds[i]
	s.bounds[i] = tasks
}

// nextGrowth returns when a node first has more room than its bound, after a time.
func (s *sweep) nextGrowth(i int, after protocol.Time) (growth, bool) {
	n, l := &s.nodes[i], s.lines[i]
	if s.probe.most(n) <= s.bounds[i] {
		return growth{}, false
	}
	l = l[l.index(after)+1:]
	l = l[l.firstGap(s.probe.least(s.bounds[i]+1), s.probe.job.Estimate, s.latest):]
	if len(l) == 0 {
		return growth{}, false
	}
	_, tasks := s.probe.room(l, l[0].at)
	return growth{at: l[0].at, node: i, tasks: tasks}, true
}

// grow applies the first growth. One that tighten has overtaken changes nothing.
func (s *sweep) grow() {
	g := s.growths[0]
	if g.tasks > s.bounds[g.node] {
		s.setBound(g.node, g.tasks)
		if next, ok := s.nextGrowth(g.node, g.at); ok {
			s.growths[0] = next
			heap.Fix(&s.growths, 0)
			return
		}
	}
	heap.Pop(&s.growths)
}

// tighten makes the bounds exact at a time.
func (s *sweep) tighten(at protocol.Time) {
	for i, bound := range s.bounds {
		if bound == 0 {
			continue
		}
		tasks := s.room(&s.probe, i, at).Tasks
		if tasks == bound {
			continue
		}
		s.setBound(i, tasks)
		if next, ok := s.nextGrowth(i, at); ok {
			heap.Push(&s.growths, next)
		}
	}
}

// A growth is a time from which a node has room for more tasks.
type growth struct {
	at          protocol.Time
	node, tasks int
}

// growths implements heap.Interface.
type growths []growth

func (h growths) Len() int           { return len(h) }
func (h growths) Less(i, j int) bool { return h[i].at < h[j].at }
func (h growths) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *growths) Push(x any)        { *h = append(*h, x.(growth)) }

// Pop returns nothing, since the caller has read the first growth already.
func (h *growths) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
