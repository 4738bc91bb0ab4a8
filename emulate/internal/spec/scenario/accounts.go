package scenario

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/protocol"
)

// Accounting holds the keys that tell a batch system of its users.
type Accounting struct {
	Accounts []Account `yaml:"accounts"`
	QOS      []QOS     `yaml:"qos"`
	Limits   []Limit   `yaml:"limits"`
}

// Account has the keys of protocol.Account, and lists its users.
type Account struct {
	yamldoc.Place
	protocol.Account
	Users []User `yaml:"users"`
}

// User is a member of an account. See protocol.Member.
type User struct {
	yamldoc.Place
	Name       string `yaml:"name"`
	Shares     int    `yaml:"shares"`
	Priority   int    `yaml:"priority"`
	Default    bool   `yaml:"default"`
	DefaultQOS string `yaml:"default_qos"`
}

// QOS has the keys of protocol.QOS.
type QOS struct {
	yamldoc.Place
	protocol.QOS
}

// AccountingMessage returns the keys as a batch system takes them, or nil if none is set.
func (a *Accounting) AccountingMessage() *protocol.Accounting {
	if len(a.Accounts)+len(a.QOS)+len(a.Limits) == 0 {
		return nil
	}
	m := new(protocol.Accounting)
	for _, account := range a.Accounts {
		account.Shares = sharesOrOne(account.Place, account.Shares)
		m.Accounts = append(m.Accounts, account.Account)
		for _, u := range account.Users {
			m.Members = append(m.Members, protocol.Member{
				User: u.Name, Account: account.Name, Shares: sharesOrOne(u.Place, u.Shares),
				Priority: u.Priority, Default: u.Default, DefaultQOS: u.DefaultQOS,
			})
		}
	}
	for _, qos := range a.QOS {
		m.QOS = append(m.QOS, qos.QOS)
	}
	for _, limit := range a.Limits {
		limit.Limit.Cores, limit.Limit.Memory = limit.Cores, int64(limit.Memory)
		m.Limits = append(m.Limits, limit.Limit)
	}
	return m
}

func sharesOrOne(at yamldoc.Place, shares int) int {
	if at.Has("shares") {
		return shares
	}
	return 1
}

func (a *Accounting) checkAccounting() error {
	err := cmp.Or(a.checkAccounts(), a.checkQOS())
	for i := range a.Limits {
		err = cmp.Or(err, a.Limits[i].check())
	}
	return err
}

func (a *Accounting) checkAccounts() error {
	names, tree := yamldoc.Names{}, graph{}
	for _, account := range a.Accounts {
		err := cmp.Or(names.Add(account.Place, "account", account.Name), checkStanding(account.Place, account.Shares, account.Priority))
		users := yamldoc.Names{}
		for _, u := range account.Users {
			err = cmp.Or(err, users.Add(u.Place, "user", u.Name), checkStanding(u.Place, u.Shares, u.Priority))
		}
		if err != nil {
			return err
		}
	}
	for _, account := range a.Accounts {
		if account.Parent == "" {
			continue
		}
		if names[account.Parent] == nil {
			return oneOf(account.At("parent"), "account", account.Parent, slices.Sorted(maps.Keys(names))...)
		}
		tree.add(account.Name, account.Parent, account.At("parent"))
	}
	return tree.checkAcyclic("accounts", "is below")
}

func checkStanding(at yamldoc.Place, shares, priority int) error {
	switch {
	case shares < -1:
		return at.At("shares").Errorf("shares must be 0 or more, or -1 for the standing of the parent")
	case priority < 0:
		return at.At("priority").Errorf("the priority of an account or a user cannot be negative")
	}
	return nil
}

func (a *Accounting) checkQOS() error {
	names, preempts := yamldoc.Names{}, graph{}
	for _, qos := range a.QOS {
		if err := cmp.Or(names.Add(qos.Place, "QOS", qos.Name), platform.CheckFate(qos.At("preempted"), qos.Preempted)); err != nil {
			return err
		}
		switch {
		case qos.Priority < 0:
			return qos.At("priority").Errorf("the priority of a QOS cannot be negative")
		case qos.UsageFactor != nil && *qos.UsageFactor < 0:
			return qos.At("usage_factor").Errorf("usage_factor cannot be negative")
		}
		for i, victim := range qos.Preempts {
			preempts.add(qos.Name, victim, qos.At("preempts").Items[i])
		}
	}
	return preempts.checkAcyclic("QOS", "preempts")
}
