package koala

import (
	"slices"

	"github.com/gridstage/gridstage/actors/internal/koala/resize"
)

// An offering hands out the idle nodes to the malleable jobs.
//
// The policy divides each site by itself, so a job may get a share that it cannot
// take. The newest such job then takes what it can and steps aside, and the rest
// is divided again.
type offering struct {
	*decision
	// unchecked are the jobs whose shares have changed since they were found to fit.
	unchecked line[byAge]
	// deals has those of a built-in policy, which need not begin again when a job steps aside.
	deals map[*site]*resize.Deal
}

func (d *decision) handOut() {
	if len(d.malleable) == 0 {
		return
	}
	d.offerings++
	o := &offering{decision: d, deals: map[*site]*resize.Deal{}}
	for _, s := range d.sites {
		o.offer(s)
	}
	for len(o.unchecked) > 0 {
		last := len(o.unchecked) - 1
		j := o.unchecked[last]
		o.unchecked = o.unchecked[:last]
		usable := j.usable()
		if !slices.EqualFunc(j.parts, usable, func(p *part, nodes int) bool { return p.share == nodes }) {
			o.stepAside(j, usable)
		}
	}
	for _, s := range d.sites {
		for _, p := range s.division.parts {
			p.take()
		}
	}
}

func (o *offering) isEligible(j *job) bool {
	return j.steppedAside < o.offerings && (j.runner == "" || j.adaptable() && j.asked == nil && !j.shrinking())
}

// offer divides the idle nodes of a site.
func (o *offering) offer(s *site) {
	div := o.newDivision(s, s.idle, up, o.isEligible)
	turns, builtIn := o.resize.(resize.Turns)
	if builtIn && len(div.parts) > 0 {
		o.deals[s] = turns.NewDeal(&div.view)
		o.deal(s, s.idle)
		return
	}
	o.divide(div, up)
	for _, p := range div.parts {
		if p.share > 0 {
			o.unchecked.add(p.job)
		}
	}
}

func (o *offering) deal(s *site, nodes int) {
	o.deals[s].Move(nodes, func(i, nodes int) {
		p := s.division.parts[i]
		p.share += nodes
		o.unchecked.add(p.job)
	})
}

// stepAside has a job take what it can use, and divides the rest among the others.
func (o *offering) stepAside(j *job, usable []int) {
	j.steppedAside = o.offerings
	var returned need
	for i, p := range j.parts {
		if !p.site.division.has(p) {
			continue
		}
		returned = returned.plus(p.site, p.share-usable[i])
		p.share = usable[i]
		p.take()
		if deal := o.deals[p.site]; deal != nil {
			deal.Leave(p.index)
		}
	}
	for _, l := range returned {
		if o.deals[l.site] != nil {
			o.deal(l.site, l.nodes)
			continue
		}
		for _, p := range l.site.division.parts {
			if p.share > 0 { // its job may fit no longer, even with nothing here
				o.unchecked.add(p.job)
			}
			p.share = 0
		}
		o.offer(l.site)
	}
}

func (div *division) has(p *part) bool { return p.index < len(div.parts) && div.parts[p.index] == p }

// usable returns what a job can take of its shares: no more than its max, the
// same for all parts if they are in step, and nothing that it has declined before.
func (j *job) usable() []int {
	total, _ := j.total()
	left, least := j.request.Malleable.Max-total, j.request.Malleable.Max
	usable := j.each(func(p *part) int {
		n := min(p.share, left)
		left -= n
		if p.target > 0 {
			least = min(least, n)
		}
		return n
	})
	news := false
	for i, p := range j.parts {
		if j.request.Malleable.InStep {
			usable[i] = min(usable[i], least)
		}
		news = news || usable[i] > 0 && p.target+usable[i] > p.declined
	}
	if !news {
		clear(usable)
	}
	return usable
}

// take gives a part its share of the idle nodes.
func (p *part) take() {
	if p.share > 0 && p.job.runner != "" {
		p.job.why = "nodes were idle"
	}
	p.give(p.share)
	p.share = 0
}
