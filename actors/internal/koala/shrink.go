package koala

import "slices"

// isDonor reports whether a job may be shrunk for another, the gainer.
func (d *decision) isDonor(j, gainer *job) bool {
	return d.config.FavourWaiting && j != gainer && j.adaptable() && !j.growing()
}

func (d *decision) countSpare(gainer *job) {
	for _, s := range d.sites {
		s.spare = 0
	}
	if !d.config.FavourWaiting {
		return
	}
	for _, j := range d.malleable {
		if d.isDonor(j, gainer) {
			for _, p := range j.parts {
				p.site.spare += j.slack(p)
			}
		}
	}
}

// makeRoom shrinks running jobs until a need that is within reach will be met, and
// keeps the nodes for it.
func (d *decision) makeRoom(n need, gainer *job, why string) {
	var donors line[byAge]
	for _, l := range n {
		div := d.newDivision(l.site, l.nodes-soon(l.site), down, func(j *job) bool { return d.isDonor(j, gainer) })
		d.divide(div, down)
		for _, p := range div.parts {
			if p.share > 0 {
				donors.add(p.job)
			}
		}
	}
	for _, j := range donors {
		j.why = why
		j.giveUpShares()
	}
	for _, l := range n {
		s := l.site
		now := min(l.nodes, max(0, s.idle))
		s.idle, s.coming = s.idle-now, s.coming-(l.nodes-now)
	}
	if donors != nil {
		d.countSpare(gainer)
	}
}

// giveUpShares shrinks each part by its share, or all by the largest if they are in step.
func (j *job) giveUpShares() {
	most := slices.Max(j.each(func(p *part) int { return p.share }))
	for _, p := range j.parts {
		if j.request.Malleable.InStep && p.target > 0 {
			p.share = most
		}
		p.target -= p.share
		p.site.coming += p.share
		p.share = 0
	}
}
