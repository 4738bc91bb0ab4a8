package shortlist

import "github.com/gridstage/gridstage/actors/policy"

// A kind has the jobs that differ only in their estimates.
type kind struct {
	// The second half of tree is its leaves: the jobs in their order, and nil for those
	// that have left. Each other node i has the shorter job of nodes 2i and 2i+1.
	tree []*policy.BatchJob
	used int // leaves
}

func (k *kind) leaves() int                   { return len(k.tree) / 2 }
func (k *kind) job(leaf int) *policy.BatchJob { return k.tree[k.leaves()+leaf] }

// add puts a job behind the others, and returns its leaf.
func (k *kind) add(job *policy.BatchJob) int {
	if k.used == k.leaves() {
		jobs := k.tree[k.leaves():]
		k.tree = make([]*policy.BatchJob, 2*len(k.tree))
		copy(k.tree[k.leaves():], jobs)
		for i := k.leaves() - 1; i > 0; i-- {
			k.tree[i] = shorter(k.tree[2*i], k.tree[2*i+1])
		}
	}
	k.set(k.used, job)
	k.used++
	return k.used - 1
}

func (k *kind) set(leaf int, job *policy.BatchJob) {
	i := k.leaves() + leaf
	for ; i > 0 && k.tree[i] != job; i /= 2 {
		k.tree[i] = job
		job = shorter(k.tree[i&^1], k.tree[i|1])
	}
}

// first returns the first job that fits, or nil.
func (k *kind) first(fits func(*policy.BatchJob) bool) *policy.BatchJob {
	if k.tree[1] == nil || !fits(k.tree[1]) {
		return nil
	}
	i := 1
	for i < k.leaves() {
		left := k.tree[2*i]
		if left == k.tree[i] || left != nil && fits(left) {
			i = 2 * i
		} else {
			i = 2*i + 1
		}
	}
	return k.tree[i]
}

func shorter(a, b *policy.BatchJob) *policy.BatchJob {
	if a == nil || b != nil && b.Estimate < a.Estimate {
		return b
	}
	return a
}
