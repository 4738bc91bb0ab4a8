// Package accounts applies a site's Accounting: the defaults of a job's account and
// QOS, and the limits. It does not know in which order jobs are served.
package accounts

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Book finds the entries of an Accounting by name.
type Book struct {
	accounts map[string]protocol.Account
	members  map[string][]protocol.Member // by user
	qos      map[string]protocol.QOS
}

// NewBook returns the book of an Accounting, which may be nil.
func NewBook(a *protocol.Accounting) *Book {
	b := &Book{accounts: map[string]protocol.Account{}, members: map[string][]protocol.Member{}, qos: map[string]protocol.QOS{}}
	if a == nil {
		return b
	}
	for _, account := range a.Accounts {
		b.accounts[account.Name] = account
	}
	for _, m := range a.Members {
		b.members[m.User] = append(b.members[m.User], m)
	}
	for _, qos := range a.QOS {
		b.qos[qos.Name] = qos
	}
	return b
}

// QOS returns that of a name. One that is not listed has no settings.
func (b *Book) QOS(name string) protocol.QOS { return b.qos[name] }

// Fate returns what becomes of a job that is preempted. Its QOS overrides its partition.
func (b *Book) Fate(job *policy.BatchJob) protocol.Fate {
	var byPartition protocol.Fate
	if job.Partition != nil {
		byPartition = job.Partition.Preempted
	}
	return cmp.Or(b.qos[job.Terms.QOS].Preempted, byPartition, protocol.FateRequeue)
}

// Complete fills in the account and the QOS of a job that names none. A user with no
// default account gets the first that lists them.
func (b *Book) Complete(terms protocol.Terms) protocol.Terms {
	members := b.members[terms.User]
	if terms.Account == "" && len(members) > 0 {
		i := slices.IndexFunc(members, func(m protocol.Member) bool { return m.Default })
		terms.Account = members[max(i, 0)].Account
	}
	if terms.QOS != "" {
		return terms
	}
	for _, m := range members {
		if m.Account == terms.Account {
			terms.QOS = m.DefaultQOS
		}
	}
	for _, name := range b.lineage(terms.Account) {
		terms.QOS = cmp.Or(terms.QOS, b.accounts[name].DefaultQOS)
	}
	return terms
}

// lineage returns an account and those above it.
func (b *Book) lineage(account string) (names []string) {
	for ; account != "" && !slices.Contains(names, account); account = b.accounts[account].Parent {
		names = append(names, account)
	}
	return names
}
