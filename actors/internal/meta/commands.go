package meta

import (
	"slices"

	"github.com/gridstage/gridstage/actors/internal/slots"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// What makes one real site better for a command than another.

// fetchRate is the bytes per second at which a worker is taken to get an input.
const fetchRate = 100e6

// noteCached counts, for each input, the workers of the site that have it.
func (s *site) noteCached(m *protocol.Cached) {
	if s.cached == nil {
		s.cached = map[string]int{}
	}
	for _, key := range m.Added {
		s.cached[key]++
	}
	for _, key := range m.Dropped {
		s.cached[key]--
		if s.cached[key] <= 0 {
			delete(s.cached, key)
		}
	}
}

// fetchTime returns how long the site would take to get the inputs that it lacks.
func (s *site) fetchTime(task *protocol.Job) protocol.Duration {
	if task.Command == nil {
		return 0
	}
	var bytes int64
	for _, input := range task.Command.Stored {
		if s.cached[input.Key] == 0 {
			bytes += input.Bytes
		}
	}
	return protocol.Seconds(float64(bytes) / fetchRate)
}

// elsewhere narrows the offers for a command that has failed: to the sites where it has
// not, or else to those that have workers where it has not.
func (m *meta) elsewhere(now protocol.Time, task *protocol.Job, offers []policy.Offer) []policy.Offer {
	if task.Past == nil || task.Past.Setbacks.FailedOn == nil {
		return offers
	}
	failedOn := task.Past.Setbacks.FailedOn
	siteTried := func(o policy.Offer) bool { return slots.FailedAt(o.Site, failedOn) }
	workersTried := func(o policy.Offer) bool {
		working := m.sites[o.Rank].load.Working
		return slots.Place(task, slots.Except(slots.Lasting(task, working.Workers, working.Leases, now), failedOn)) == nil
	}
	justTried := func(o policy.Offer) bool { return o.Site == failedOn[len(failedOn)-1].Site() }
	for _, tried := range []func(policy.Offer) bool{siteTried, workersTried, justTried} {
		left := slices.DeleteFunc(slices.Clone(offers), tried)
		if len(left) > 0 {
			return left
		}
	}
	return offers
}
