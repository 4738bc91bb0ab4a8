package koala

import "slices"

// donors returns the jobs that may be shrunk, other than the one that would gain.
func (d *decision) donors(gainer *job) (jobs []*job) {
	for _, j := range d.placed {
		if d.config.FavourWaiting && j != gainer && j.adaptable() && !j.growing() {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

func (d *decision) countSpare(gainer *job) {
	for _, s := range d.sites {
		s.spare = 0
	}
	for _, j := range d.donors(gainer) {
		for _, p := range j.parts {
			p.site.spare += j.slack(p)
		}
	}
}

// makeRoom shrinks running jobs until a need that is within reach will be met, and
// keeps the nodes for it.
func (d *decision) makeRoom(n need, gainer *job, why string) {
	donors, taken := d.donors(gainer), shares{}
	for _, l := range n {
		d.divide(taken, l.site, l.nodes-soon(l.site), down, donors)
	}
	for _, j := range donors {
		most := slices.Max(j.each(func(p *part) int { return taken[p] }))
		if most == 0 {
			continue
		}
		j.why = why
		for _, p := range j.parts {
			if j.request.Malleable.InStep && p.target > 0 {
				taken[p] = most
			}
			p.target -= taken[p]
			p.site.coming += taken[p]
		}
	}
	for _, l := range n {
		s := l.site
		now := min(l.nodes, max(0, s.idle))
		s.idle, s.coming = s.idle-now, s.coming-(l.nodes-now)
	}
	d.countSpare(gainer)
}
