package bynodes

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A timeline says which nodes are free over the time to come. Its spans ascend,
// neighbours differ, and the last one lasts for ever. It holds ranges of nodes, so the
// size of the site costs nothing.
type timeline struct {
	spans []span
	// sets has the nodes of the spans. Those at the unused indexes, and the last two
	// fields, are only kept for their memory.
	sets          []protocol.NodeSet
	unused        []int
	common, spare protocol.NodeSet
}

// A span has no pointer, which makes it cheap to move.
type span struct {
	from  protocol.Time
	count int // of its free nodes
	set   int
}

// reset makes it the timeline of a site on which no more jobs start.
func (t *timeline) reset(v *policy.BatchView) {
	for _, s := range t.spans {
		t.unused = append(t.unused, s.set)
	}
	t.spans = append(t.spans[:0], span{v.Now, v.Free.Len(), t.store(v.Free)})
	for _, job := range v.Running {
		t.give(job.End, protocol.Never, job.Held)
	}
	// An advance reservation only counts nodes. Naming them in order of start
	// finds enough whenever the counts fit.
	byStart := func(a, b policy.Reservation) int { return cmp.Compare(a.Start, b.Start) }
	for _, r := range slices.SortedStableFunc(slices.Values(v.Reserved), byStart) {
		t.take(r.Start, r.End, t.freeDuring(t.index(r.Start), r.End, 0).Lowest(r.Nodes))
	}
}

// store copies some nodes into sets, and returns their index.
func (t *timeline) store(nodes protocol.NodeSet) int {
	if len(t.unused) == 0 {
		t.sets = append(t.sets, slices.Clone(nodes))
		return len(t.sets) - 1
	}
	i := t.unused[len(t.unused)-1]
	t.unused, t.sets[i] = t.unused[:len(t.unused)-1], append(t.sets[i][:0], nodes...)
	return i
}

// advance forgets the time before now.
func (t *timeline) advance(now protocol.Time) {
	for len(t.spans) > 1 && t.spans[1].from <= now {
		t.unused, t.spans = append(t.unused, t.spans[0].set), t.spans[1:]
	}
	t.spans[0].from = now
}

// index returns the span that holds at a time.
func (t *timeline) index(at protocol.Time) int {
	low, high := 1, len(t.spans)
	for low < high {
		mid := (low + high) / 2
		if t.spans[mid].from <= at {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return low - 1
}

// freeDuring returns the nodes that are free from span i until a time, or none if they
// are fewer than wanted. The next call of any method overwrites them.
func (t *timeline) freeDuring(i int, end protocol.Time, wanted int) protocol.NodeSet {
	free, count := t.sets[t.spans[i].set], t.spans[i].count
	for i++; count >= wanted && i < len(t.spans) && t.spans[i].from < end; i++ {
		t.common, t.spare = appendIntersection(t.spare[:0], free, t.sets[t.spans[i].set]), t.common
		free, count = t.common, t.common.Len()
	}
	if count < wanted {
		return nil
	}
	return free
}

// roomNow returns the nodes among which a job could start now, or none.
func (t *timeline) roomNow(job *policy.BatchJob) protocol.NodeSet {
	return t.freeDuring(0, t.spans[0].from.Add(job.Estimate), job.Nodes)
}

// reserve takes the lowest-numbered nodes of the job's earliest fit, and appends them to
// nodes. The start is Never if too few nodes work.
func (t *timeline) reserve(job *policy.BatchJob, nodes protocol.NodeSet) (protocol.Time, protocol.NodeSet) {
	// Counts rule out most starts. All spans from i up to counted have enough nodes.
	for i, counted := 0, 0; i < len(t.spans); i++ {
		start := t.spans[i].from
		end := start.Add(job.Estimate)
		counted = max(counted, i)
		for counted < len(t.spans) && t.spans[counted].from < end && t.spans[counted].count >= job.Nodes {
			counted++
		}
		if counted < len(t.spans) && t.spans[counted].from < end {
			i = counted
			continue
		}
		free := t.freeDuring(i, end, job.Nodes)
		if free != nil {
			nodes = appendLowest(nodes, free, job.Nodes)
			t.take(start, end, nodes)
			return start, nodes
		}
	}
	return protocol.Never, nodes
}

func (t *timeline) take(from, to protocol.Time, nodes protocol.NodeSet) {
	t.change(from, to, appendMinus, nodes)
}

func (t *timeline) give(from, to protocol.Time, nodes protocol.NodeSet) {
	t.change(from, to, appendUnion, nodes)
}

func (t *timeline) change(from, to protocol.Time, apply func(to, a, b protocol.NodeSet) protocol.NodeSet, nodes protocol.NodeSet) {
	from = max(from, t.spans[0].from)
	if from >= to {
		return
	}
	first := t.split(from)
	last := len(t.spans)
	if to != protocol.Never {
		last = t.split(to)
	}
	for i := first; i < last; i++ {
		s := &t.spans[i]
		t.sets[s.set], t.spare = apply(t.spare[:0], t.sets[s.set], nodes), t.sets[s.set]
		s.count = t.sets[s.set].Len()
	}
	// The nodes were all free or all busy, so the spans between still differ.
	t.join(last)
	t.join(first)
}

// split returns the index of the span that begins at a time, which it may have to make.
func (t *timeline) split(at protocol.Time) int {
	i := t.index(at)
	s := t.spans[i]
	if s.from == at {
		return i
	}
	t.spans = slices.Insert(t.spans, i+1, span{at, s.count, t.store(t.sets[s.set])})
	return i + 1
}

// join removes span i if it changes nothing.
func (t *timeline) join(i int) {
	if i > 0 && i < len(t.spans) && slices.Equal(t.sets[t.spans[i].set], t.sets[t.spans[i-1].set]) {
		t.unused, t.spans = append(t.unused, t.spans[i].set), slices.Delete(t.spans, i, i+1)
	}
}
