package server

import (
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// checkLimits refuses a new command that would get around a limit. KOALA claims idle slots
// and queues nothing at a site, and only a site's queue applies limits. Reused is as in
// state.Submitted.
func checkLimits(rules *scenario.Accounting, s *api.Submission, reused []api.ID) error {
	for i := range s.Jobs {
		r := &s.Jobs[i]
		if reused[i] != 0 || r.Spec.To != protocol.Koala || r.Spec.Command == nil {
			continue
		}
		var terms protocol.Terms
		if r.Spec.Terms != nil {
			terms = *r.Spec.Terms
		}
		if isLimited(rules, terms) {
			return r.Errorf("one of the grid's batch.limits is for this job's user, and KOALA would not heed it; " +
				"give the job to meta or a site, without components or malleable")
		}
	}
	return nil
}

// isLimited reports whether a limit selects a job's user and account, whatever its QOS and partition.
func isLimited(rules *scenario.Accounting, terms protocol.Terms) bool {
	return slices.ContainsFunc(rules.Limits, func(limit scenario.Limit) bool {
		return (limit.User == "" || limit.User == terms.User) &&
			(limit.Account == "" || slices.Contains(accountsOf(rules, terms), limit.Account))
	})
}

// accountsOf returns the account that a job names and those that list its user, with all above them.
func accountsOf(rules *scenario.Accounting, terms protocol.Terms) []string {
	names, parents := []string{terms.Account}, map[string]string{}
	for _, account := range rules.Accounts {
		parents[account.Name] = account.Parent
		if slices.ContainsFunc(account.Users, func(u scenario.User) bool { return u.Name == terms.User }) {
			names = append(names, account.Name)
		}
	}
	for i := 0; i < len(names); i++ {
		if parent := parents[names[i]]; !slices.Contains(names, parent) {
			names = append(names, parent)
		}
	}
	return names
}
