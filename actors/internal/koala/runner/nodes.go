package runner

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors/internal/lease"
	"github.com/gridstage/gridstage/protocol"
)

// A part is a component on its site. Its Nodes are those to launch it with.
type part struct {
	protocol.Part
	// held are the nodes that were granted, and used those that the application is on.
	held, used protocol.NodeSet
	// claiming is the size of its open claim, which may be an advance reservation.
	claiming int
	reserved bool
	// refusal says why its last claim was refused.
	refusal string
}

func holding(p *part) int { return p.held.Len() }
func using(p *part) int   { return p.used.Len() }
func planned(p *part) int { return p.Nodes }

func (r *runner) sizes(size func(*part) int) []int {
	sizes := make([]int, len(r.parts))
	for i, p := range r.parts {
		sizes[i] = size(p)
	}
	return sizes
}

// pick returns n of the nodes held, and first those that the application is on.
func (p *part) pick(n int) protocol.NodeSet {
	kept := p.used.Intersect(p.held).Lowest(n)
	return kept.Union(p.held.Minus(kept).Lowest(n - kept.Len()))
}

// layout returns the job at some sizes.
func (r *runner) layout(sizes []int) (l layout) {
	for i, p := range r.parts {
		if sizes[i] > 0 {
			l = append(l, group{site: p.Site, speed: p.Speed, size: sizes[i], nodes: p.pick(sizes[i])})
		}
	}
	return l
}

// claim asks for more nodes for a part, from a time that may be ahead.
func (r *runner) claim(i, nodes int, from, until protocol.Time) {
	p := r.parts[i]
	p.claiming, p.reserved, p.refusal = nodes, from > r.ctx.Now(), ""
	r.ctx.Send(protocol.BatchAddress(p.Site), &protocol.Claim{
		Job: r.job.ID, Part: i, Nodes: nodes, From: from, Until: until, Malleable: r.adapter != nil, Lasting: r.lasting(),
	})
}

// lasting returns the time until which the job's nodes must stay at their site. Only
// those of real sites ever leave.
func (r *runner) lasting() protocol.Time {
	if r.job.Command == nil {
		return 0
	}
	return lease.Need(r.job, r.ctx.Now())
}

// claiming reports whether an answer is due that does not wait for a reserved time.
func (r *runner) claiming() bool {
	return slices.ContainsFunc(r.parts, func(p *part) bool { return p.claiming > 0 && !p.reserved })
}

func (r *runner) granted(m *protocol.Granted) {
	p := r.parts[m.Part]
	p.claiming, p.held = 0, p.held.Union(m.Nodes)
	r.ready = max(r.ready, m.Ready)
	r.past.Tally.Submissions += m.Submissions
	r.note(p.Site, false)
}

func (r *runner) refused(m *protocol.Refused) {
	p := r.parts[m.Part]
	nodes, why := p.claiming, fmt.Sprintf("%s refused its claim: %s", p.Site, m.Why)
	p.claiming = 0
	switch {
	case r.launch == nil:
		r.adapter.refused(m.Part, nodes, why)
	case !p.reserved: // else a plain claim takes its place
		p.refusal = why
	}
}

// release gives back some of a part's nodes. Until is the job's new expected end,
// or zero.
func (r *runner) release(p *part, nodes protocol.NodeSet, until protocol.Time) {
	if nodes != nil {
		p.held = p.held.Minus(nodes)
		r.ctx.Send(protocol.BatchAddress(p.Site), &protocol.Release{Job: r.job.ID, Nodes: nodes, Until: until})
		r.note(p.Site, false)
	}
}

func (r *runner) releaseAll() {
	var sites []string
	for _, p := range r.parts {
		if (p.held != nil || p.claiming > 0) && !slices.Contains(sites, p.Site) {
			sites = append(sites, p.Site)
		}
		p.held = nil
	}
	for _, site := range sites {
		r.ctx.Send(protocol.BatchAddress(site), &protocol.Release{Job: r.job.ID, All: true})
		r.note(site, r.launch == nil && r.past.Start == r.ctx.Now())
	}
}

// note brings the history up to date with what the job holds of a site.
func (r *runner) note(site string, keepEmpty bool) {
	var nodes protocol.NodeSet
	for _, p := range r.parts {
		if p.Site == site {
			nodes = nodes.Union(p.held)
		}
	}
	r.history.set(r.ctx.Now(), site, nodes, keepEmpty)
}

// A history lists the spans during which a job held the same nodes of a site. Those
// that last end at Never.
type history struct{ spans []protocol.Span }

// set records the nodes that the job holds of a site from now on. What it held for
// no time leaves no mark, unless keepEmpty says that this was the job's whole run.
func (h *history) set(now protocol.Time, site string, nodes protocol.NodeSet, keepEmpty bool) {
	i := h.ending(site, protocol.Never)
	if i >= 0 {
		h.spans[i].End = now
		if h.spans[i].Start == now && !keepEmpty {
			h.spans = slices.Delete(h.spans, i, i+1)
		}
	}
	i = h.ending(site, now)
	if i >= 0 && slices.Equal(h.spans[i].Nodes, nodes) {
		h.spans[i].End = protocol.Never
	} else if nodes != nil {
		h.spans = append(h.spans, protocol.Span{Site: site, Nodes: nodes, Start: now, End: protocol.Never})
	}
}

// ending returns the index of a site's last span if that ends at a time, or -1.
func (h *history) ending(site string, end protocol.Time) int {
	for i, s := range slices.Backward(h.spans) {
		if s.Site != site {
			continue
		}
		if s.End == end {
			return i
		}
		break
	}
	return -1
}
