package state

import (
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// What users have consumed outlives an epoch, so that a restart is no amnesty.

const (
	day = api.Stamp(protocol.Day)
	// usageKept is far more than a half-life of fair-share.
	usageKept = 120 * day
)

// A usageTable has one entry for each site, user and day, the earliest day first.
type usageTable []api.Usage

// find returns the index of the entry that u belongs to, or -1.
func (t usageTable) find(u api.Usage) int {
	for i := len(t) - 1; i >= 0 && t[i].At/day >= u.At/day; i-- {
		if t[i].At/day == u.At/day && t[i].Site == u.Site && t[i].Terms == u.Terms {
			return i
		}
	}
	return -1
}

// keep replaces an entry, or adds it and drops those that are too old beside it.
func (t *usageTable) keep(u api.Usage) {
	i := t.find(u)
	if i >= 0 {
		(*t)[i] = u
		return
	}
	*t = append(*t, u)
	for (*t)[0].At < u.At-usageKept {
		*t = (*t)[1:]
	}
}

// charge counts the attempt of a command that is ending now.
func (s *State) charge(j *job) {
	if j.Spec.Terms == nil || s.now <= j.Started {
		return
	}
	each := since(j.Started, s.now).Seconds() * float64(j.Each().Cores)
	change := s.change()
	for _, part := range j.Parts {
		u := api.Usage{Site: part.Site, Terms: *j.Spec.Terms, At: s.now, CoreSeconds: each}
		i := s.usage.find(u)
		if i >= 0 {
			before := s.usage[i]
			u.CoreSeconds += before.CoreSeconds
			u.At = before.At + api.Stamp(float64(s.now-before.At)*each/u.CoreSeconds)
		}
		s.usage.keep(u)
		change.Usage = slices.DeleteFunc(change.Usage, func(old api.Usage) bool { return old.Site == u.Site && old.Terms == u.Terms })
		change.Usage = append(change.Usage, u)
	}
}

// pastUsage returns that of a site in virtual time, for its new batch system.
func (s *State) pastUsage(site string) (past []protocol.PastUsage) {
	for _, u := range s.usage {
		if u.Site == site {
			past = append(past, protocol.PastUsage{
				User: u.Terms.User, Account: u.Terms.Account, QOS: u.Terms.QOS,
				CoreSeconds: u.CoreSeconds * s.epoch.scale, Age: s.epoch.virtual(protocol.Duration(max(s.now-u.At, 0))),
			})
		}
	}
	return past
}
