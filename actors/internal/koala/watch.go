package koala

import (
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/tidings"
	"github.com/gridstage/gridstage/protocol"
)

// Most of what happens on a site cannot lead to a decision. KOALA tells the site so, and
// its reports are then quiet: they wake nobody, and after a while they lapse.

// mayBeQuiet reports whether a change on a site would leave KOALA with nothing to do.
// Where reports come late, one that was sent as quiet might arrive when it matters.
func (k *koala) mayBeQuiet(s *site) bool {
	return k.prompt && k.patience == 0 && len(s.malleable) == 0
}

func (k *koala) noteReport(ctx actors.Context, s *site, m *protocol.Availability) {
	s.available = m.Idle + m.Claimed
	if k.restless || s.hasTaker() {
		k.wake(ctx)
	} else if k.patience > 0 {
		k.patience--
		if k.patience == 0 {
			k.adjustWatches(ctx)
		}
	}
}

// heedAll makes every site's reports count. To quieten them again takes a message to each,
// so KOALA waits until needless reports have cost a part of that. Otherwise a queue that is
// often empty for a moment would keep a large grid talking.
func (k *koala) heedAll() { k.patience = 1 + len(k.sites)/4 }

// noteQuietReport needs no decision: if there is work, one has been asked for already.
func (k *koala) noteQuietReport(s *site, m *tidings.QuietAvailability) {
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

func (k *koala) adjustWatches(ctx actors.Context) {
	for _, s := range k.sites {
		k.adjustWatch(ctx, s)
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
	ctx.Send(protocol.BatchAddress(s.Name), &tidings.Rewatch{Quiet: s.quiet})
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
