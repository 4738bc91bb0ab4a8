package view

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// A share is a line of sshare.
type share struct {
	*association
	indent string
	// counted says that the cluster has a multifactor priority. Without one Slurm keeps no usage.
	counted bool
	// usage is in CPU seconds. The parts are of the sum over the siblings, and ofAll of the cluster's.
	usage, partOfShares, partOfUsage, ofAll float64
	// factor is a user's rank, from 1 for the first down towards 0.
	factor float64
}

// level returns how little of its share s has had: 1 is just its share.
func (s *share) level() float64 {
	switch {
	case s.shares == 0:
		return 0
	case s.shares < 0 || s.partOfUsage == 0:
		return math.Inf(1)
	}
	return s.partOfShares / s.partOfUsage
}

// shares returns a cluster's, in the order of its associations.
func shares(cluster *standin.Cluster) (all []*share) {
	counted := strings.HasSuffix(setting(cluster, "PriorityType"), "multifactor")
	used := map[[2]string]float64{}
	for _, u := range cluster.Usage {
		used[[2]string{u.User, cmp.Or(u.Account, rootAccount)}] += u.CPUSeconds
	}
	tree := shareTree{of: map[*association]*share{}}
	for _, a := range associations(cluster) {
		tree.of[a] = &share{association: a, counted: counted}
		all = append(all, tree.of[a])
		for above := a; counted && a.user != "" && above != nil; above = above.parent {
			tree.of[above].usage += used[[2]string{a.user, a.account}]
		}
		if a.user != "" {
			tree.users++
		}
	}
	if counted {
		all[0].partOfUsage = 1
		tree.divide(all[0], all[0].usage)
		tree.rank(tree.children(all[0]))
	}
	return all
}

// A shareTree applies the Fair Tree rule: the users of an account that has had less than its
// share come before those of a sibling that has had more.
type shareTree struct {
	of map[*association]*share
	// ranked counts those of the users who have a factor.
	users, ranked int
}

func (t *shareTree) children(s *share) (children []*share) {
	for _, a := range s.children {
		children = append(children, t.of[a])
	}
	return children
}

// divide sets the parts of all that is below a share.
func (t *shareTree) divide(parent *share, total float64) {
	sum := 0
	for _, a := range parent.children {
		sum += max(a.shares, 0)
	}
	for _, s := range t.children(parent) {
		s.partOfShares, s.partOfUsage, s.ofAll = ratio(float64(max(s.shares, 0)), float64(sum)), ratio(s.usage, parent.usage), ratio(s.usage, total)
		t.divide(s, total)
	}
}

func ratio(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}

// rank gives factors to the users in and below some siblings. Accounts that are level count
// as one, and users who are level share a factor with each other and with the first below those accounts.
func (t *shareTree) rank(siblings []*share) {
	slices.SortStableFunc(siblings, func(a, b *share) int { return cmp.Compare(b.level(), a.level()) })
	for len(siblings) > 0 {
		var below []*share
		factor, users := float64(t.users-t.ranked)/float64(t.users), 0
		for level := siblings[0].level(); len(siblings) > 0 && siblings[0].level() == level; siblings = siblings[1:] {
			if siblings[0].user != "" {
				siblings[0].factor = factor
				users++
			}
			below = append(below, t.children(siblings[0])...)
		}
		t.rank(below)
		t.ranked += users
	}
}
