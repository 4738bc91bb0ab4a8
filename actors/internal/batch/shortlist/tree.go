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
func insert(tree, n *node) *node {
	switch {
	case tree == nil || n.weight > tree.weight:
		n.left, n.right = split(tree, n)
		return n.refresh()
	case compare(n, tree) < 0:
		tree.left = insert(tree.left, n)
	default:
		tree.right = insert(tree.right, n)
	}
	return tree.refresh()
}

// remove returns a tree without one of its nodes.
func remove(tree, n *node) *node {
	switch {
	case tree == n:
		return join(n.left, n.right)
	case compare(n, tree) < 0:
		tree.left = remove(tree.left, n)
	default:
		tree.right = remove(tree.right, n)
	}
	return tree.refresh()
}

// split divides a tree at the place of a node that is not in it.
func split(tree, at *node) (before, after *node) {
	switch {
	case tree == nil:
		return nil, nil
	case compare(at, tree) < 0:
		before, tree.left = split(tree.left, at)
		return before, tree.refresh()
	}
	tree.right, after = split(tree.right, at)
	return tree.refresh(), after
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

// firstFitting returns the first node of a tree whose job fits. The shortest job must fit.
func (n *node) firstFitting(fits func(*policy.BatchJob) bool) *node {
	if n.first == n.shortest || fits(n.first.job) {
		return n.first
	}
	for {
		switch {
		case n.left != nil && (n.left.shortest == n.shortest || fits(n.left.shortest.job)):
			n = n.left
		case n == n.shortest || fits(n.job):
			return n
		default:
			n = n.right
		}
	}
}
