package koala

import (
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// timeTransfers finds how long a job's inputs take to each site.
func (k *koala) timeTransfers(j *job) {
	if j.request.Inputs == nil {
		return
	}
	j.transfer = map[*site]protocol.Duration{}
	for _, s := range k.sites {
		if copies, ok := k.copiesTo(j, s); ok {
			j.transfer[s], _ = k.routes.Estimate(copies...)
		}
	}
}

// copiesTo returns the copies that bring a job's inputs to a site. It is false if one
// cannot get there.
func (k *koala) copiesTo(j *job, s *site) (copies []protocol.Copy, ok bool) {
	return k.routes.Copies(j.request.Inputs, s.Name, j.past.Copies)
}

// describe returns a job's placement for its runner, and plans its start for when
// the files will have arrived. They are already on their way to the supplied sites.
func (k *koala) describe(now protocol.Time, j *job, supplied []*site) protocol.Placement {
	placement := protocol.Placement{Why: j.why}
	for _, p := range j.parts {
		placement.Parts = append(placement.Parts, protocol.Part{
			Label: p.component.Label, Site: p.site.Name, Nodes: p.size, Min: p.min, Max: p.max,
			Speed: p.site.Speed, Reservable: slices.Contains(k.config.Reservable, p.site.Name),
		})
		if !slices.Contains(supplied, p.site) {
			copies, _ := k.copiesTo(j, p.site) // the site suits the job
			placement.Copies, supplied = append(placement.Copies, copies...), append(supplied, p.site)
		}
	}
	wait, _ := k.routes.Estimate(placement.Copies...)
	j.start = max(j.start, now.Add(wait))
	placement.Start = j.start
	return placement
}
