// Package shortlist finds the jobs of a deep queue that fit now, without a look at each.
// It does not know what fitting means: only that of two jobs of one kind, the shorter
// fits whenever the longer does.
package shortlist

import (
	"cmp"
	"iter"
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
)

// A queue is worth an index if it is deep, and has been scanned so often.
const (
	deep  = 128
	often = 16
)

// Index follows a queue that grows only at its back. It has to be told of each job
// that leaves.
type Index[K comparable] struct {
	kindOf  func(*policy.BatchJob) K
	kinds   []*kind
	byKind  map[K]*kind
	entries map[*policy.BatchJob]entry // of the first jobs of the queue
	added   int
	scans   int // of a deep queue
}

// An entry is where a job is in its kind's tree, and its rank in the queue.
type entry struct {
	kind       *kind
	leaf, rank int
}

// New returns an empty index.
func New[K comparable](kindOf func(*policy.BatchJob) K) Index[K] { return Index[K]{kindOf: kindOf} }

// ByWidth returns an empty index for jobs of whole nodes.
func ByWidth() Index[int] { return New(func(job *policy.BatchJob) int { return job.Nodes }) }

// Drop forgets a job that has left the queue.
func (x *Index[K]) Drop(job *policy.BatchJob) {
	e, ok := x.entries[job]
	if !ok {
		return
	}
	e.kind.set(e.leaf, nil)
	delete(x.entries, job)
	if len(x.entries) < x.added/4 { // the trees are mostly empty, so begin again
		*x = New(x.kindOf)
	}
}

// Cancel drops some jobs. If they are many, as when a higher priority overtakes them, it
// begins again: that may soon recur, and an index would not pay.
func (x *Index[K]) Cancel(jobs []*policy.BatchJob) {
	if len(jobs) >= max(deep, len(x.entries)/4) {
		*x = New(x.kindOf)
		return
	}
	for _, job := range jobs {
		x.Drop(job)
	}
}

// Fitting yields in their order the jobs of the queue that fit when their turn comes.
// The caller must start each, and that may make no other job fit.
func (x *Index[K]) Fitting(queue []*policy.BatchJob, fits func(*policy.BatchJob) bool) iter.Seq[*policy.BatchJob] {
	return func(yield func(*policy.BatchJob) bool) {
		if len(queue) >= deep {
			x.scans++
		}
		if x.scans > often {
			x.search(queue, fits, yield)
			return
		}
		for _, job := range queue {
			if fits(job) && !yield(job) {
				return
			}
		}
	}
}

// search keeps the first job of each kind that fitted when it was last looked for. The
// first of the queue is at the back of that list.
func (x *Index[K]) search(queue []*policy.BatchJob, fits, yield func(*policy.BatchJob) bool) {
	for _, job := range queue[len(x.entries):] {
		x.add(job)
	}
	var firsts []entry
	enlist := func(k *kind) {
		if job := k.first(fits); job != nil {
			e := x.entries[job]
			i, _ := slices.BinarySearchFunc(firsts, e, func(a, b entry) int { return cmp.Compare(b.rank, a.rank) })
			firsts = slices.Insert(firsts, i, e)
		}
	}
	for _, k := range x.kinds {
		enlist(k)
	}
	for len(firsts) > 0 {
		e := firsts[len(firsts)-1]
		firsts = firsts[:len(firsts)-1]
		job := e.kind.job(e.leaf)
		if fits(job) {
			e.kind.set(e.leaf, nil)
			delete(x.entries, job)
			if !yield(job) {
				return
			}
		}
		enlist(e.kind)
	}
}

func (x *Index[K]) add(job *policy.BatchJob) {
	if x.entries == nil {
		x.entries, x.byKind = map[*policy.BatchJob]entry{}, map[K]*kind{}
	}
	key := x.kindOf(job)
	k := x.byKind[key]
	if k == nil {
		k = &kind{tree: make([]*policy.BatchJob, 2)}
		x.kinds, x.byKind[key] = append(x.kinds, k), k
	}
	x.entries[job] = entry{kind: k, leaf: k.add(job), rank: x.added}
	x.added++
}
