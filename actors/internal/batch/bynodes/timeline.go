package bynodes

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A timeline says which nodes are free over the time to come. Its spans ascend,
// neighbours differ, and the last one lasts for ever.
type timeline struct {
	site  protocol.NodeSet // the nodes that work
	words int              // in one mask
	from  []protocol.Time  // where each span begins
	masks []uint64         // of all spans, end to end
}

// reset makes it the timeline of a site on which no more jobs start.
func (t *timeline) reset(v *policy.BatchView) {
	t.site = v.Free
	for _, job := range v.Running {
		t.site = t.site.Union(job.Held)
	}
	t.words = 0
	if len(t.site) > 0 {
		t.words = (t.site[len(t.site)-1][1]-t.first())/wordBits + 1
	}
	t.from, t.masks = append(t.from[:0], v.Now), append(t.masks[:0], t.mask(v.Free)...)
	for _, job := range v.Running {
		if job.End != protocol.Never && job.Held != nil {
			t.span(t.split(job.End)).addNodes(job.Held, t.first())
		}
	}
	// An advance reservation only counts nodes. Naming them in order of start
	// finds enough whenever the counts fit.
	for _, r := range slices.SortedStableFunc(slices.Values(v.Reserved), func(a, b policy.Reservation) int { return cmp.Compare(a.Start, b.Start) }) {
		nodes := t.mask(t.site)
		t.freeDuring(r.Start, r.End, nodes)
		nodes.keepLowest(r.Nodes)
		t.take(r.Start, r.End, nodes)
	}
}

// first returns the node of bit 0.
func (t *timeline) first() int {
	if len(t.site) == 0 {
		return 0
	}
	return t.site[0][0]
}

// mask returns those of the nodes that work.
func (t *timeline) mask(nodes protocol.NodeSet) mask {
	m := make(mask, t.words)
	m.addNodes(nodes.Intersect(t.site), t.first())
	return m
}

func (t *timeline) nodes(m mask) protocol.NodeSet { return m.nodes(t.first()) }

func (t *timeline) span(i int) mask { return t.masks[i*t.words : (i+1)*t.words] }

// advance forgets the time before now.
func (t *timeline) advance(now protocol.Time) {
	for len(t.from) > 1 && t.from[1] <= now {
		t.from, t.masks = t.from[1:], t.masks[t.words:]
	}
	t.from[0] = now
}

// fit reports whether the job finds enough nodes that are each free from span i
// on for all of its estimate. If so, it leaves the lowest-numbered in nodes.
func (t *timeline) fit(job *policy.BatchJob, i int, nodes mask) bool {
	end := t.from[i].Add(job.Estimate)
	copy(nodes, t.span(i))
	for nodes.count() >= job.Nodes {
		i++
		if i == len(t.from) || t.from[i] >= end {
			nodes.keepLowest(job.Nodes)
			return true
		}
		nodes.intersect(t.span(i))
	}
	return false
}

// reserve takes the job's earliest fit, leaves that in nodes, and returns its
// start. That is Never if too few nodes work.
func (t *timeline) reserve(job *policy.BatchJob, nodes mask) protocol.Time {
	for i, start := range t.from {
		if t.fit(job, i, nodes) {
			t.take(start, start.Add(job.Estimate), nodes)
			return start
		}
	}
	clear(nodes)
	return protocol.Never
}

// freeDuring clears from nodes those that are busy at some time in [from, to).
func (t *timeline) freeDuring(from, to protocol.Time, nodes mask) {
	for i := range t.from {
		if t.from[i] < to && (i+1 == len(t.from) || t.from[i+1] > from) {
			nodes.intersect(t.span(i))
		}
	}
}

func (t *timeline) take(from, to protocol.Time, nodes mask) { t.change(from, to, mask.remove, nodes) }

func (t *timeline) give(from, to protocol.Time, nodes mask) { t.change(from, to, mask.add, nodes) }

func (t *timeline) change(from, to protocol.Time, apply func(span, nodes mask), nodes mask) {
	from = max(from, t.from[0])
	if from >= to {
		return
	}
	first := t.split(from)
	last := len(t.from)
	if to != protocol.Never {
		last = t.split(to)
	}
	for i := first; i < last; i++ {
		apply(t.span(i), nodes)
	}
	// The nodes were all free or all busy, so the spans between still differ.
	t.join(last)
	t.join(first)
}

// split returns the index of the span that begins at a time, which it may have to make.
func (t *timeline) split(at protocol.Time) int {
	i, found := slices.BinarySearch(t.from, at)
	if !found {
		t.from, t.masks = slices.Insert(t.from, i, at), slices.Insert(t.masks, i*t.words, t.span(i-1)...)
	}
	return i
}

// join removes span i if it changes nothing.
func (t *timeline) join(i int) {
	if i > 0 && i < len(t.from) && slices.Equal(t.span(i), t.span(i-1)) {
		t.from, t.masks = slices.Delete(t.from, i, i+1), slices.Delete(t.masks, i*t.words, (i+1)*t.words)
	}
}
