package koala

import (
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// Most of what happens on a site cannot lead to a decision. KOALA tells the site so, and
// its reports are then quiet: they wake nobody, and after a while they lapse.

// mayBeQuiet reports whether a change on a site would leave KOALA with nothing to do.
// Where reports come late, one that was sent as quiet might arrive when it matters.
func (k *koala) mayBeQuiet(s *site) bool {
	return k.prompt && !k.restless && len(s.malleable) == 0
}

func (k *koala) noteReport(ctx actors.Context, s *site, m *protocol.Availability) {
	s.available = m.Idle + m.Claimed
	if k.restless || s.hasTaker() {
		k.wake(ctx)
	}
}

// noteQuietReport needs no decision: if there is work, one has been asked for already.
func (k *koala) noteQuietReport(s *site, m *protocol.QuietAvailability) {
	s.available = m.Idle + m.Claimed
	if m.Last {
		s.lapsed, k.anyLapsed = true, true
	}
}

// renewWatches brings the reports that have lapsed up to date. The answers are ordinary
// messages, and so come before the instant settles.
func (k *koala) renewWatches(ctx actors.Context) {
	if !k.anyLapsed {
		return
	}
	k.anyLapsed = false
	for _, s := range k.sites {
		if s.lapsed {
			s.rewatch(ctx)
		}
	}
}

// adjustWatch tells a site if its reports have begun or ceased to matter.
func (k *koala) adjustWatch(ctx actors.Context, s *site) {
	if s.quiet != k.mayBeQuiet(s) {
		s.quiet = !s.quiet
		s.rewatch(ctx)
	}
}

func (s *site) rewatch(ctx actors.Context) {
	s.lapsed = false
	ctx.Send(protocol.BatchAddress(s.Name), &protocol.Rewatch{Quiet: s.quiet})
}

// unbooked counts the nodes that neither the site's own jobs nor KOALA's have.
func (s *site) unbooked() int { return s.available - s.booked }

func anyTaker(parts []*part) bool {
	return slices.ContainsFunc(parts, func(p *part) bool { return p.site.hasTaker() })
}

// hasTaker reports whether the site has idle nodes, and a job that might take some.
func (s *site) hasTaker() bool {
	return s.unbooked() > 0 && slices.ContainsFunc(s.malleable, (*job).mightGrow)
}

// mightGrow reports whether some share of the idle nodes would be of use to a job.
func (j *job) mightGrow() bool {
	if !j.adaptable() {
		return false
	}
	might := false
	for _, p := range j.parts {
		most := min(p.site.unbooked(), j.growth(p))
		if most <= 0 && p.target > 0 && j.request.Malleable.InStep {
			return false
		}
		might = might || most > 0 && p.target+most > p.declined
	}
	return might
}
