// Package accounts applies a site's Accounting: the defaults of a job's account and
// QOS, and the limits. It does not know in which order jobs are served.
package accounts

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Directory finds the entries of an Accounting by name.
type Directory struct {
	accounts map[string]protocol.Account
	members  map[string][]protocol.Member // by user
	qos      map[string]protocol.QOS
}

// NewDirectory returns the directory of an Accounting, which may be nil.
func NewDirectory(a *protocol.Accounting) *Directory {
	d := &Directory{accounts: map[string]protocol.Account{}, members: map[string][]protocol.Member{}, qos: map[string]protocol.QOS{}}
	if a == nil {
		return d
	}
	for _, account := range a.Accounts {
		d.accounts[account.Name] = account
	}
	for _, m := range a.Members {
		d.members[m.User] = append(d.members[m.User], m)
	}
	for _, qos := range a.QOS {
		d.qos[qos.Name] = qos
	}
	return d
}

// QOS returns that of a name. One that is not listed has no settings.
func (d *Directory) QOS(name string) protocol.QOS { return d.qos[name] }

// Fate returns what becomes of a job that is preempted. Its QOS overrides its partition.
func (d *Directory) Fate(job *policy.BatchJob) protocol.Fate {
	var byPartition protocol.Fate
	if job.Partition != nil {
		byPartition = job.Partition.Preempted
	}
	return cmp.Or(d.qos[job.Terms.QOS].Preempted, byPartition, protocol.FateRequeue)
}

// Complete fills in the account and the QOS of a job that names none. A user with no
// default account gets the first that lists them.
func (d *Directory) Complete(terms protocol.Terms) protocol.Terms {
	members := d.members[terms.User]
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
	for _, name := range d.lineage(terms.Account) {
		terms.QOS = cmp.Or(terms.QOS, d.accounts[name].DefaultQOS)
	}
	return terms
}

// lineage returns an account and those above it.
func (d *Directory) lineage(account string) (names []string) {
	for ; account != "" && !slices.Contains(names, account); account = d.accounts[account].Parent {
		names = append(names, account)
	}
	return names
}
