package multifactor

import (
	"cmp"
	"math"
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// A tree shares a site among accounts and their members by the Fair Tree rule: all
// the members of an account that has had less than its share rank above all those
// of a sibling that has had more.
type tree struct {
	root     *holder
	accounts map[string]*holder
	members  map[membership]*holder
	// defaults holds the account of each user's jobs that name none.
	defaults map[string]string
	// topPriority is the highest priority that any holder has.
	topPriority int
	// stale is set when the members' factors are out of date.
	stale bool
}

type membership struct{ user, account string }

// A holder is an account, or a user's membership in one.
type holder struct {
	isMember bool
	// shares is negative for a member that has the standing of its account.
	shares   int
	priority int
	children []*holder

	usage float64
	// standing is the holder's part of its siblings' shares over its part of their usage.
	standing float64
	// factor is a member's rank, from 1 for the first down towards 0.
	factor float64
}

func newTree(accounting *protocol.Accounting) *tree {
	t := &tree{root: &holder{}, members: map[membership]*holder{}, defaults: map[string]string{}}
	t.accounts = map[string]*holder{"": t.root}
	listed := map[string]protocol.Account{}
	for _, a := range accounting.Accounts {
		listed[a.Name] = a
	}
	for _, a := range accounting.Accounts {
		t.account(a.Name, listed)
	}
	for _, m := range accounting.Members {
		t.addMember(m)
		if _, known := t.defaults[m.User]; m.Default || !known {
			t.defaults[m.User] = m.Account
		}
	}
	return t
}

// account returns the holder under which the children of an account compete. It adds
// the account and its ancestors if they are new. One that is not listed has one share.
func (t *tree) account(name string, listed map[string]protocol.Account) *holder {
	if h := t.accounts[name]; h != nil {
		return h
	}
	a, ok := listed[name]
	if !ok {
		a.Shares = 1
	}
	h := &holder{shares: a.Shares}
	t.accounts[name] = h
	parent := t.account(a.Parent, listed)
	h.priority = cmp.Or(a.Priority, parent.priority)
	t.topPriority = max(t.topPriority, h.priority)
	parent.children = append(parent.children, h)
	return h
}

func (t *tree) addMember(m protocol.Member) *holder {
	account := t.account(m.Account, nil)
	h := &holder{isMember: true, shares: m.Shares, priority: cmp.Or(m.Priority, account.priority)}
	account.children = append(account.children, h)
	t.members[membership{m.User, m.Account}] = h
	t.topPriority = max(t.topPriority, h.priority)
	t.stale = true
	return h
}

// member returns the holder that a job counts against. A user whom the accounts do
// not list joins with one share.
func (t *tree) member(terms *protocol.Terms) *holder {
	key := membership{terms.User, terms.Account}
	if key.account == "" {
		key.account = t.defaults[key.user]
	}
	if h := t.members[key]; h != nil {
		return h
	}
	return t.addMember(protocol.Member{User: key.user, Account: key.account, Shares: 1})
}

// fade multiplies all usage by a factor.
func (t *tree) fade(factor float64) {
	t.root.fade(factor)
	t.stale = true
}

func (h *holder) fade(factor float64) {
	h.usage *= factor
	for _, child := range h.children {
		child.fade(factor)
	}
}

// competitors returns the children of h, with each account that has no shares of
// its own replaced by those below it.
func (h *holder) competitors() []*holder {
	var all []*holder
	for _, child := range h.children {
		if child.shares < 0 && !child.isMember {
			all = append(all, child.competitors()...)
		} else {
			all = append(all, child)
		}
	}
	return all
}

// weigh sums up the usage of an account, and sets the standing of all below it.
func (h *holder) weigh() {
	competitors := h.competitors()
	shares := 0
	h.usage = 0
	for _, c := range competitors {
		if !c.isMember {
			c.weigh()
		}
		h.usage += c.usage
		shares += max(c.shares, 0)
	}
	for _, c := range competitors {
		switch {
		case c.shares == 0:
			c.standing = 0
		case c.shares < 0 || c.usage == 0:
			c.standing = math.Inf(1)
		default:
			c.standing = (float64(c.shares) / float64(shares)) / (c.usage / h.usage)
		}
	}
}

// rank gives every member its factor.
func (t *tree) rank() {
	t.root.weigh()
	r := ranking{members: len(t.members), left: len(t.members)}
	r.visit(t.root.competitors())
	t.stale = false
}

// A ranking hands out ranks from the highest down.
type ranking struct {
	members, left int
	// tied is the rank of the members that the next one is level with, or zero.
	tied int
}

// visit ranks the members in and below some siblings. Members of equal standing share
// a rank, also with the best member of an account of that standing. Accounts of equal
// standing count as one.
func (r *ranking) visit(siblings []*holder) {
	slices.SortStableFunc(siblings, func(a, b *holder) int { return cmp.Compare(b.standing, a.standing) })
	for len(siblings) > 0 {
		var below []*holder
		for level := siblings[0].standing; len(siblings) > 0 && siblings[0].standing == level; siblings = siblings[1:] {
			h := siblings[0]
			if !h.isMember {
				below = append(below, h.competitors()...)
				continue
			}
			r.tied = cmp.Or(r.tied, r.left)
			h.factor = float64(r.tied) / float64(r.members)
			r.left--
		}
		r.visit(below)
		r.tied = 0
	}
}
