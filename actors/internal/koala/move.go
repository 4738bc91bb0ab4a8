package koala

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// move looks for other sites for the parts of a job that were refused. No part
// goes to a site that has refused the job, so the moves come to an end.
func (d *decision) move(j *job) {
	var view policy.PlacementView
	var movable []*part
	for _, i := range j.moving {
		p := j.parts[i]
		j.refusedBy = append(j.refusedBy, p.site)
		if p.component.Site == "" {
			movable = append(movable, p)
		}
	}
	slices.SortStableFunc(movable, func(a, b *part) int { return cmp.Compare(b.min, a.min) })
	for _, p := range movable {
		view.Components = append(view.Components, policy.Component{Nodes: p.min})
	}
	j.moving = nil
	var elsewhere *plan
	if movable != nil {
		elsewhere = d.try(j, view, func(s *site) int {
			if slices.Contains(j.refusedBy, s) {
				return 0
			}
			return s.idle
		})
	}
	if elsewhere == nil {
		d.ctx.Send(j.runner, &protocol.Moved{Job: j.ID, Placement: protocol.Placement{Why: "no other site would do"}})
		return
	}
	var supplied []*site
	for _, p := range j.parts {
		supplied = append(supplied, p.site)
	}
	j.leaveSites()
	for _, l := range elsewhere.lots {
		p := movable[l.component]
		p.site.idle += p.size
		p.setSize(0)
		p.site, p.target, p.declined = l.site, l.nodes, 0
		p.setSize(l.nodes)
		p.site.idle -= p.size
	}
	j.joinSites()
	j.why = elsewhere.why
	d.ctx.Send(j.runner, &protocol.Moved{Job: j.ID, Placement: d.describe(d.ctx.Now(), j, supplied)})
}
