package shortlist

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A node is a job in the tree of its kind. The tree is a treap: it is sorted like the
// queue, and random weights that fall from the root keep it shallow.
type node struct {
	// The node has all that the tree goes by, since the jobs of a deep queue are not in the cache.
	job      *policy.BatchJob
	key      Key
	arrival  int
	estimate protocol.Duration
	weight   uint64

	left, right *node
	// Of this node and those below it, these are the first and one of the least estimate.
	first, shortest *node
}

// compare compares the places of two nodes in the queue.
func compare(a, b *node) int {
	return cmp.Or(slices.Compare(b.key[:], a.key[:]), cmp.Compare(a.arrival, b.arrival))
}

// insert returns a tree with one more node.
func insert(root, n *node) *node {
	switch {
	case root == nil || n.weight > root.weight:
		n.left, n.right = split(root, n)
		return n.refresh()
	case compare(n, root) < 0:
		root.left = insert(root.left, n)
	default:
		root.right = insert(root.right, n)
	}
	return root.refresh()
}

// remove returns a tree without one of its nodes.
func remove(root, n *node) *node {
	switch {
	case root == n:
		return join(n.left, n.right)
	case compare(n, root) < 0:
		root.left = remove(root.left, n)
	default:
		root.right = remove(root.right, n)
	}
	return root.refresh()
}

// split divides a tree at the place of a node that is not in it.
func split(root, at *node) (before, after *node) {
	switch {
	case root == nil:
		return nil, nil
	case compare(at, root) < 0:
		before, root.left = split(root.left, at)
		return before, root.refresh()
	}
	root.right, after = split(root.right, at)
	return root.refresh(), after
}

// join undoes split.
func join(before, after *node) *node {
	switch {
	case before == nil:
		return after
	case after == nil:
		return before
	case before.weight > after.weight:
		before.right = join(before.right, after)
		return before.refresh()
	}
	after.left = join(before, after.left)
	return after.refresh()
}

// refresh follows a change of n's children, and returns n.
func (n *node) refresh() *node {
	n.first, n.shortest = n, n
	if n.left != nil {
		n.first = n.left.first
	}
	if n.left != nil && n.left.shortest.estimate <= n.estimate {
		n.shortest = n.left.shortest
	}
	if n.right != nil && n.right.shortest.estimate < n.shortest.estimate {
		n.shortest = n.right.shortest
	}
	return n
}

// firstFitting returns the first node of a tree whose job fits, unless the best so far is
// before that. Then it returns the best, which may be nil. The tree's shortest job must fit.
func (n *node) firstFitting(fits func(*policy.BatchJob) bool, best *node) *node {
	if n.first == n.shortest || fits(n.first.job) {
		return earlier(n.first, best)
	}
	for {
		switch {
		case n.left != nil && (n.left.shortest == n.shortest || fits(n.left.shortest.job)):
			n = n.left
		case earlier(n, best) == best:
			return best
		case n == n.shortest || fits(n.job):
			return n
		default:
			n = n.right
		}
	}
}

// earlier returns the first of two nodes. The second may be nil.
func earlier(a, b *node) *node {
	if b == nil || compare(a, b) < 0 {
		return a
	}
	return b
}
