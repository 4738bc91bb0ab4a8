package timeline

import (
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

const (
	// pageSteps is the usual length of a page. One that has twice as many is split.
	pageSteps = 24
	// Pages pay from manySteps on, and no longer when they have dwindled to fewPages.
	manySteps = 256
	fewPages  = 4
)

// Paged is a Profile that stays quick under the reservations of a deep queue. It is cut
// into pages, so that a change moves few steps, and a search passes over the pages
// that have no gap for its job. A short one is a plain Profile. Reset makes it ready.
type Paged struct {
	// Either short or pages is in use.
	short Profile
	// A page lasts until the next one starts, even if that is with the same count.
	pages  []Profile
	starts []protocol.Time
	gaps   gaps
}

// Reset makes it a profile, whose memory it takes.
func (p *Paged) Reset(free Profile) {
	*p = Paged{short: free}
	p.cutIfLong()
}

// Profile returns its steps. They may share its memory.
func (p *Paged) Profile() Profile {
	if p.pages == nil {
		return p.short
	}
	return slices.CompactFunc(slices.Concat(p.pages...), func(a, b protocol.Step) bool { return a.Free == b.Free })
}

// Advance forgets the time before now.
func (p *Paged) Advance(now protocol.Time) {
	for len(p.pages) > 1 && p.starts[1] <= now {
		p.pages[0], p.pages, p.starts = nil, p.pages[1:], p.starts[1:]
		p.gaps.dropFirst()
	}
	if p.pages != nil && len(p.pages) <= fewPages {
		p.Reset(p.Profile())
	}
	if p.pages == nil {
		p.short.Advance(now)
		return
	}
	p.pages[0].Advance(now)
	p.starts[0] = now
}

// First returns the step that holds now.
func (p *Paged) First() protocol.Step {
	if p.pages == nil {
		return p.short[0]
	}
	return p.pages[0][0]
}

// Last returns the step that lasts for ever.
func (p *Paged) Last() protocol.Step {
	page := p.short
	if p.pages != nil {
		page = p.pages[len(p.pages)-1]
	}
	return page[len(page)-1]
}

// Fits is Profile.Fits.
func (p *Paged) Fits(nodes int, d protocol.Duration) bool {
	if p.pages == nil {
		return p.short.Fits(nodes, d)
	}
	end := p.starts[0].Add(d)
	for k := 0; k < len(p.pages) && p.starts[k] < end; k++ {
		if !p.pages[k].Fits(nodes, end.Sub(p.starts[k])) {
			return false
		}
	}
	return true
}

// Earliest is Profile.Earliest.
func (p *Paged) Earliest(nodes int, d protocol.Duration) protocol.Time {
	if p.pages == nil {
		return p.short.Earliest(nodes, d)
	}
	at, found := p.earlier(nodes, d, protocol.Never)
	if !found {
		return protocol.Never
	}
	return p.step(at).At
}

// Reserve takes nodes for d at their earliest fit, and returns its start or Never.
func (p *Paged) Reserve(nodes int, d protocol.Duration) protocol.Time {
	return p.Move(nodes, d, protocol.Never)
}

// Move is Reserve for a job that has already taken its nodes from the time held on.
// The result is never later than that.
func (p *Paged) Move(nodes int, d protocol.Duration, held protocol.Time) protocol.Time {
	if p.pages == nil {
		start := p.short.Earlier(nodes, d, held)
		if start < held {
			// Only the parts of the two spans that do not overlap change.
			end := start.Add(d)
			p.Take(start, min(end, held), nodes)
			p.Give(max(end, held), held.Add(d), nodes)
		}
		return start
	}
	at, found := p.earlier(nodes, d, held)
	if !found {
		return held
	}
	start := p.step(at).At
	end := start.Add(d)
	p.change(at, start, min(end, held), -nodes)
	if held != protocol.Never {
		from := max(end, held)
		p.change(p.findNear(at.page, from), from, held.Add(d), nodes)
	}
	return start
}

// earlier is Profile.Earlier. A job finds a gap that holds all of it, or else begins
// in the one that ends where it is now.
func (p *Paged) earlier(nodes int, d protocol.Duration, held protocol.Time) (at place, found bool) {
	if held <= p.starts[0] {
		return at, false
	}
	before := p.find(held - 1)
	longest := p.gaps.of(nodes, d, len(p.pages))[:before.page+1]
	for page, bound := range longest {
		if bound < d {
			continue
		}
		var start protocol.Time
		start, longest[page] = p.search(page, nodes, d, bound)
		if start < held {
			return p.findNear(page, start), true
		}
	}
	for more := true; more && p.step(before).Free >= nodes; before, more = p.previous(before) {
		at, found = before, true
	}
	return at, found
}

// search returns the first time in a page from which nodes are free for d, and the old
// bound on the page's gaps. If there is none, it returns Never and the longest gap.
func (p *Paged) search(page, nodes int, d, bound protocol.Duration) (protocol.Time, protocol.Duration) {
	start, longest := protocol.Never, protocol.Duration(-1)
	for k := page; k < len(p.pages); k++ {
		for _, s := range p.pages[k] {
			if start != protocol.Never {
				longest = max(longest, s.At.Sub(start))
			}
			switch {
			case longest >= d:
				return start, bound
			case k > page && (start == protocol.Never || s.Free < nodes):
				return protocol.Never, longest
			case s.Free < nodes:
				start = protocol.Never
			default:
				start = min(start, s.At)
			}
		}
	}
	if start == protocol.Never {
		return start, longest
	}
	return start, bound
}

// Take marks nodes as busy during [from, to).
func (p *Paged) Take(from, to protocol.Time, nodes int) { p.Give(from, to, -nodes) }

// Give marks nodes as free during [from, to).
func (p *Paged) Give(from, to protocol.Time, nodes int) {
	if p.pages == nil {
		p.short.Give(from, to, nodes)
		p.cutIfLong()
		return
	}
	from = max(from, p.starts[0])
	p.change(p.find(from), from, to, nodes)
}

// change is Give, with the step that holds at from.
func (p *Paged) change(first place, from, to protocol.Time, nodes int) {
	if from >= to {
		return
	}
	last := first.page
	first.index = p.pages[last].change(first.index, from, p.within(last, to), nodes)
	for last+1 < len(p.pages) && p.starts[last+1] < to {
		last++
		p.pages[last].change(0, p.starts[last], p.within(last, to), nodes)
	}
	if nodes > 0 {
		p.noteGaps(first, to, nodes)
	}
	p.balance(last)
	if first.page < last {
		p.balance(first.page)
	}
}

// within returns an end as a page sees it, which is Never if the page is over by then.
func (p *Paged) within(page int, end protocol.Time) protocol.Time {
	if page+1 < len(p.starts) && p.starts[page+1] <= end {
		return protocol.Never
	}
	return end
}

// noteGaps tells p.gaps of those that have grown, since some nodes were freed from a
// step until a time. It widens that span step by step, to the side with more free
// nodes, and so meets the gaps from the widest down.
func (p *Paged) noteGaps(first place, to protocol.Time, freed int) {
	widest, narrowest := p.step(first).Free, p.step(first).Free
	lastPage := first.page
	right, hasRight := p.next(first)
	for ; hasRight && p.step(right).At < to; right, hasRight = p.next(right) {
		free := p.step(right).Free
		widest, narrowest, lastPage = max(widest, free), min(narrowest, free), right.page
	}
	unchanged := narrowest - freed // gaps no wider than this were there before
	for widest > unchanged {
		left, hasLeft := p.previous(first)
		onLeft, onRight, length := unchanged, unchanged, forever
		if hasLeft {
			onLeft = p.step(left).Free
		}
		if hasRight {
			onRight, length = p.step(right).Free, p.step(right).At.Sub(p.step(first).At)
		}
		beside := max(onLeft, onRight, unchanged)
		if beside < widest && length >= p.gaps.shortest {
			p.gaps.raise(beside+1, widest, first.page, lastPage, length)
		}
		widest = min(widest, beside)
		if onLeft >= onRight {
			first = left
		} else if hasRight {
			right, hasRight = p.next(right)
		}
	}
}

func (p *Paged) cutIfLong() {
	if len(p.short) <= manySteps {
		return
	}
	for steps := range slices.Chunk(p.short, pageSteps) {
		p.pages, p.starts = append(p.pages, slices.Clone(steps)), append(p.starts, steps[0].At)
	}
	p.short = nil
}

// balance splits a page that has grown long, or joins a short one to the next.
func (p *Paged) balance(k int) {
	page := p.pages[k]
	switch {
	case len(page) >= 2*pageSteps:
		p.pages[k] = page[:pageSteps]
		p.pages = slices.Insert(p.pages, k+1, slices.Clone(page[pageSteps:]))
		p.starts = slices.Insert(p.starts, k+1, page[pageSteps].At)
		p.gaps.split(k)
	case k+1 < len(p.pages) && len(page)+len(p.pages[k+1]) <= pageSteps:
		p.pages[k] = append(page, p.pages[k+1]...)
		p.pages[k].join(len(page))
		p.pages, p.starts = slices.Delete(p.pages, k+1, k+2), slices.Delete(p.starts, k+1, k+2)
		p.gaps.join(k)
	}
}

// A place is where a step is.
type place struct{ page, index int }

func (p *Paged) step(at place) *protocol.Step { return &p.pages[at.page][at.index] }

// find returns the step that holds at a time.
func (p *Paged) find(t protocol.Time) place {
	page := 0
	for n := len(p.starts); n > 1; n -= n / 2 {
		page += n / 2 & notAbove(p.starts[page+n/2], t)
	}
	return place{page, p.pages[page].index(t)}
}

// findNear is find for a time that is in a page, or not far behind it.
func (p *Paged) findNear(page int, t protocol.Time) place {
	for page+1 < len(p.starts) && p.starts[page+1] <= t {
		page++
	}
	return place{page, p.pages[page].index(t)}
}

func (p *Paged) next(at place) (place, bool) {
	if at.index+1 < len(p.pages[at.page]) {
		return place{at.page, at.index + 1}, true
	}
	return place{at.page + 1, 0}, at.page+1 < len(p.pages)
}

func (p *Paged) previous(at place) (place, bool) {
	switch {
	case at.index > 0:
		return place{at.page, at.index - 1}, true
	case at.page > 0:
		return place{at.page - 1, len(p.pages[at.page-1]) - 1}, true
	}
	return at, false
}
