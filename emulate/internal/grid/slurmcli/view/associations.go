package view

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/protocol"
)

// An association is an account of a cluster, or a user's place in one.
type association struct {
	cluster *standin.Cluster
	id      int
	// user is empty for the account itself.
	account, user string
	// shares is negative for one that has its parent's standing.
	shares, priority int
	defaultQOS       string
	isDefault        bool

	parent   *association
	children []*association
}

// rootAccount holds all others.
const rootAccount = "root"

// associations returns a cluster's as Slurm lists them: each account, then its users, and
// then the accounts below it, all by name.
func associations(cluster *standin.Cluster) []*association {
	root := &association{cluster: cluster, id: 1, account: rootAccount, shares: 1}
	accounts := map[string]*association{"": root, rootAccount: root}
	lastID := root.id
	add := func(a *association) *association {
		lastID++
		a.cluster, a.id, a.parent = cluster, lastID, cmp.Or(a.parent, root)
		return a
	}
	// account also makes one that the grid accepts without its being listed.
	account := func(name string) *association {
		if accounts[name] == nil {
			accounts[name] = add(&association{account: name, shares: 1})
		}
		return accounts[name]
	}
	var all []*association
	members := func(atRoot bool) {
		for _, m := range cluster.Accounting.Members {
			if (accounts[m.Account] == root) == atRoot {
				in := account(m.Account)
				all = append(all, add(&association{
					parent: in, account: in.account, user: m.User, shares: m.Shares, priority: m.Priority, defaultQOS: m.DefaultQOS, isDefault: m.Default,
				}))
			}
		}
	}
	members(true)
	for _, listed := range cluster.Accounting.Accounts {
		a := account(listed.Name)
		a.shares, a.priority, a.defaultQOS = listed.Shares, listed.Priority, listed.DefaultQOS
		if a != root {
			a.parent = account(listed.Parent)
		}
	}
	members(false)
	for _, a := range accounts {
		if a != root {
			all = append(all, a)
		}
	}
	for _, a := range all {
		a.parent.children = append(a.parent.children, a)
	}
	return root.flatten()
}

// flatten sorts what is below a, and returns a and all of that.
func (a *association) flatten() []*association {
	slices.SortFunc(a.children, func(x, y *association) int {
		return cmp.Or(cmp.Compare(bit(x.user == ""), bit(y.user == "")), cmp.Compare(x.account, y.account), cmp.Compare(x.user, y.user))
	})
	all := []*association{a}
	for _, child := range a.children {
		all = append(all, child.flatten()...)
	}
	return all
}

func (a *association) sharesText() string { return pick(a.shares < 0, "parent", number(a.shares)) }

// inherited returns the first value that is not zero, from a up to the root.
func inherited[V comparable](a *association, value func(*association) V) (v V) {
	var zero V
	for ; a != nil && v == zero; a = a.parent {
		v = value(a)
	}
	return v
}

// limitOn returns the cluster's limit for just those terms and that scope, or one with no bounds.
func limitOn(cluster *standin.Cluster, terms protocol.Terms, per protocol.Scope) *protocol.Limit {
	for i, l := range cluster.Accounting.Limits {
		if l.Terms == terms && l.Per == per {
			return &cluster.Accounting.Limits[i]
		}
	}
	return &protocol.Limit{}
}

// qosNames returns those of a cluster, with normal first as in Slurm's database.
func qosNames(cluster *standin.Cluster) []string {
	names := []string{"normal"}
	for _, qos := range cluster.Accounting.QOS {
		if qos.Name != "normal" {
			names = append(names, qos.Name)
		}
	}
	return names
}
