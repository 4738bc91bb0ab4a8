package shortlist

import (
	"math/rand/v2"
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Queue keeps jobs in an order that does not change while they wait. Unlike an Index, it
// takes a job in at any place, for which it pays with a node for each job and slower trees.
type Queue[K comparable] struct {
	keyOf  func(*policy.BatchJob) Key
	kindOf func(*policy.BatchJob) (protocol.Terms, K)

	sorted []*node
	nodes  map[*policy.BatchJob]*node
	// Groups and their trees are dropped when they are empty.
	groups  []*group[K]
	byTerms map[protocol.Terms]*group[K]

	arrivals int
	weights  rand.PCG
}

// A Key is the place of a job in a Queue. Higher numbers come first, and the first numbers count most.
type Key [4]int64

// A group has the jobs of the same terms, in a tree for each kind.
type group[K comparable] struct {
	terms protocol.Terms
	kinds []K
	trees []tree
}

// A tree has the jobs of one kind. Width is the number of nodes that each asks for.
type tree struct {
	width int
	root  *node
}

// NewQueue returns an empty queue. Jobs of the same key stay in order of arrival.
// A search can pass over all the jobs for which kindOf returns the same terms.
func NewQueue[K comparable](keyOf func(*policy.BatchJob) Key, kindOf func(*policy.BatchJob) (protocol.Terms, K)) *Queue[K] {
	return &Queue[K]{
		keyOf:   keyOf,
		kindOf:  kindOf,
		nodes:   map[*policy.BatchJob]*node{},
		byTerms: map[protocol.Terms]*group[K]{},
	}
}

// At returns the job that has i others before it.
func (q *Queue[K]) At(i int) *policy.BatchJob { return q.sorted[i].job }

// Ahead counts the jobs before one of the queue.
func (q *Queue[K]) Ahead(job *policy.BatchJob) int {
	i, _ := slices.BinarySearchFunc(q.sorted, q.nodes[job], compare)
	return i
}

// Compare compares the places of two jobs of the queue.
func (q *Queue[K]) Compare(a, b *policy.BatchJob) int { return compare(q.nodes[a], q.nodes[b]) }

// Add takes in some jobs, which are in order of arrival.
func (q *Queue[K]) Add(jobs []*policy.BatchJob) {
	added := make([]*node, len(jobs))
	for i, job := range jobs {
		q.arrivals++
		added[i] = &node{job: job, key: q.keyOf(job), arrival: q.arrivals, estimate: job.Estimate, weight: q.weights.Uint64()}
		q.nodes[job] = added[i]
	}
	slices.SortFunc(added, compare)
	for _, n := range added {
		g, kind := q.treeOf(n.job)
		g.trees[kind].root = insert(g.trees[kind].root, n)
	}
	// Merging from the back moves each old job only once.
	old := len(q.sorted)
	q.sorted = append(q.sorted, added...)
	for i, n := range slices.Backward(added) {
		before, _ := slices.BinarySearchFunc(q.sorted[:old], n, compare)
		copy(q.sorted[before+i+1:], q.sorted[before:old])
		q.sorted[before+i], old = n, before
	}
}

// Drop forgets a job of the queue.
func (q *Queue[K]) Drop(job *policy.BatchJob) {
	g, kind := q.treeOf(job)
	g.trees[kind].root = remove(g.trees[kind].root, q.nodes[job])
	if g.trees[kind].root == nil {
		g.kinds, g.trees = slices.Delete(g.kinds, kind, kind+1), slices.Delete(g.trees, kind, kind+1)
	}
	if len(g.trees) == 0 {
		q.groups = slices.DeleteFunc(q.groups, func(other *group[K]) bool { return other == g })
		delete(q.byTerms, g.terms)
	}
	q.sorted = Without(q.sorted, q.Ahead(job))
	delete(q.nodes, job)
}

// Without removes element i of a queue. It closes the gap from the nearer end.
func Without[T any](queue []*T, i int) []*T {
	if i >= len(queue)/2 {
		return slices.Delete(queue, i, i+1)
	}
	copy(queue[1:], queue[:i])
	queue[0] = nil
	return queue[1:]
}

// treeOf returns a job's group and the index of its tree there. It may have to make both.
func (q *Queue[K]) treeOf(job *policy.BatchJob) (*group[K], int) {
	terms, kind := q.kindOf(job)
	g := q.byTerms[terms]
	if g == nil {
		g = &group[K]{terms: terms}
		q.groups, q.byTerms[terms] = append(q.groups, g), g
	}
	i := slices.Index(g.kinds, kind)
	if i < 0 {
		i, g.kinds, g.trees = len(g.kinds), append(g.kinds, kind), append(g.trees, tree{width: job.Nodes})
	}
	return g, i
}

// A Filter says which jobs a search wants: those that it admits and that fit.
type Filter struct {
	// Admits gives one answer for all jobs of the same terms and kind.
	Admits, Fits func(*policy.BatchJob) bool
	// The rest are shortcuts. No job is admitted whose terms are not Open, and none fits
	// that asks for more nodes than Widest.
	Open   func(*protocol.Terms) bool
	Widest int
}

// First returns the first job that passes a filter, or nil.
func (q *Queue[K]) First(f Filter) *policy.BatchJob {
	passes := func(n *node) bool { return f.Fits(n.job) && f.Admits(n.job) }
	if len(q.sorted) > 0 && passes(q.sorted[0]) {
		return q.At(0)
	}
	var best *node
	for _, g := range q.groups {
		if !f.Open(&g.terms) {
			continue
		}
		for _, t := range g.trees {
			if t.width <= f.Widest && earlier(t.root.first, best) != best && passes(t.root.shortest) {
				best = t.root.firstFitting(f.Fits, best)
			}
		}
	}
	if best == nil {
		return nil
	}
	return best.job
}
