package runner

import (
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// A launch takes a job from its placement to its start.
//
// Nodes that are claimed early stand idle while the files move, and nodes that are
// claimed late may be gone. So the first try comes after a fraction of the wait,
// each further one after that fraction of what is left, and the last at the start.
type launch struct {
	*runner
	planned protocol.Time
	copies  []protocol.Copy // under way
	tries   int
	nextTry protocol.Time
	// moving says that KOALA is looking for other sites.
	moving bool
}

// follow sets out for a placement, the first or one with parts moved.
func (l *launch) follow(p protocol.Placement) {
	copies := slices.Concat(l.copies, p.Copies)
	if len(copies) > 0 {
		l.copies = slices.DeleteFunc(copies, func(c protocol.Copy) bool {
			return !slices.ContainsFunc(l.parts, func(p *part) bool { return p.Site == c.To })
		})
		l.ctx.Send(protocol.Network, &protocol.Transfer{Job: l.job.ID, Copies: slices.Clone(l.copies)})
	}
	l.planned, l.tries = p.Start, 0
	l.planTry()
	for i, p := range l.parts {
		if p.Reservable && p.lacking() && l.planned > l.ctx.Now() {
			l.claim(i, p.Nodes, l.planned, l.expectedEnd())
		}
	}
}

func (p *part) lacking() bool { return p.held == nil && p.claiming == 0 }

func (l *launch) planTry() {
	now := l.ctx.Now()
	l.tries++
	if l.tries >= l.settings.ClaimTries {
		l.nextTry = l.planned
	} else {
		l.nextTry = now.Add(protocol.Seconds(l.settings.ClaimAfter * l.planned.Sub(now).Seconds()))
	}
}

func (l *launch) expectedEnd() protocol.Time {
	return max(l.planned, l.ctx.Now()).Add(l.app.estimate(l.ctx.Now(), l.layout(l.sizes(planned))))
}

func (l *launch) arrived(c protocol.Copy) {
	l.copies = slices.DeleteFunc(l.copies, func(other protocol.Copy) bool { return other == c })
	l.past.Copies = append(l.past.Copies, c)
}

func (l *launch) proceed() {
	if l.moving || l.claiming() {
		return
	}
	refused := l.refusedParts()
	if refused != nil && l.settings.Incremental {
		l.moving = true
		l.ctx.Send(protocol.Koala, &protocol.Move{Job: l.job.ID, Parts: refused})
		return
	}
	if refused != nil {
		l.retry()
		if l.stopped {
			return
		}
	}
	now := l.ctx.Now()
	for i, p := range l.parts {
		if p.lacking() && now >= l.nextTry {
			l.claim(i, p.Nodes, 0, l.expectedEnd())
		}
	}
	if len(l.copies) == 0 && now >= l.ready && !slices.ContainsFunc(l.parts, func(p *part) bool { return p.held == nil }) {
		l.start()
	}
}

func (l *launch) refusedParts() (refused []int) {
	for i, p := range l.parts {
		if p.refusal != "" {
			refused = append(refused, i)
		}
	}
	return refused
}

// retry follows a refusal. After the last try, the job goes back to KOALA.
func (l *launch) retry() {
	if l.ctx.Now() >= l.planned {
		l.requeue(l.parts[l.refusedParts()[0]].refusal)
		return
	}
	for _, p := range l.parts {
		p.refusal = ""
		if !l.settings.Incremental {
			l.release(p, p.held, 0)
			l.ready = 0
		}
	}
	l.planTry()
}

func (l *launch) moved(to protocol.Placement) {
	l.moving = false
	if to.Parts == nil {
		l.retry()
		return
	}
	for i, p := range l.parts {
		p.Part, p.refusal = to.Parts[i], ""
	}
	l.follow(to)
}

func (l *launch) abandon() {
	if len(l.copies) > 0 {
		l.ctx.Send(protocol.Network, &protocol.Transfer{Job: l.job.ID})
	}
}
