package koala

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors/internal/lease"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A plan puts components on sites.
type plan struct {
	lots []lot
	why  string
}

// A lot is some nodes of a site, for the component with that index.
type lot struct {
	component int
	site      *site
	nodes     int
}

// A need is the nodes that something takes, with one lot for each site.
type need []lot

func (n need) plus(s *site, nodes int) need {
	i := slices.IndexFunc(n, func(l lot) bool { return l.site == s })
	if i < 0 {
		return append(n, lot{site: s, nodes: nodes})
	}
	n[i].nodes += nodes
	return n
}

func (p *plan) need() (n need) {
	for _, l := range p.lots {
		n = n.plus(l.site, l.nodes)
	}
	return n
}

// A measure counts the nodes of a site that a job may take.
type measure func(*site) int

func idle(s *site) int      { return s.idle }
func soon(s *site) int      { return s.idle + s.coming }
func reachable(s *site) int { return s.idle + s.coming + s.spare }

func (n need) within(nodes measure) bool {
	return !slices.ContainsFunc(n, func(l lot) bool { return l.nodes > nodes(l.site) })
}

// whole returns the job as a placement policy is to see it, without the sites.
func (j *job) whole() policy.PlacementView {
	view := policy.PlacementView{Flexible: j.request.Flexible}
	for _, c := range j.request.Components {
		view.Components = append(view.Components, policy.Component{Nodes: c.Nodes, Site: c.Site})
	}
	return view
}

// place asks the policy where the components in view would go, and checks its
// answer. The plan is nil if they do not fit.
func (k *koala) place(now protocol.Time, j *job, view policy.PlacementView, nodes measure) (*plan, error) {
	view.Now, view.Job = now, j.ID
	sites := k.offered[:0]
	view.Sites = k.shown[:0]
	for _, s := range k.sites {
		if j.suits(s) {
			sites = append(sites, s)
			idle := max(0, nodes(s)-s.tooBrief(j, now))
			view.Sites = append(view.Sites, policy.PlacementSite{Name: s.Name, Idle: idle, Speed: s.Speed, Transfer: j.transfer[s]})
		}
	}
	k.offered, k.shown = sites, view.Sites
	if len(sites) == 0 {
		return nil, nil
	}
	answer := k.placement.Place(&view)
	if len(answer.Parts) == 0 {
		return nil, nil
	}
	if err := checkParts(&view, answer.Parts); err != nil {
		return nil, fmt.Errorf("placement policy %q, for job %s: %w", k.config.Placement, j.ID, err)
	}
	p := &plan{why: answer.Why}
	for _, part := range answer.Parts {
		p.lots = append(p.lots, lot{part.Component, sites[part.Site], part.Nodes})
	}
	return p, nil
}

// tooBrief counts the nodes of a site that leave before a job would end. KOALA does
// not know which nodes are idle, and so takes all of these to be.
func (s *site) tooBrief(j *job, now protocol.Time) int {
	if s.working.Leases == nil {
		return 0
	}
	return s.working.Nodes - lease.Count(s.working, lease.Need(j.Job, now))
}

func checkParts(view *policy.PlacementView, parts []policy.Part) error {
	given, taken := make([]int, len(view.Components)), make([]int, len(view.Sites))
	for _, p := range parts {
		if p.Component < 0 || p.Component >= len(given) || p.Site < 0 || p.Site >= len(taken) || p.Nodes < 1 {
			return fmt.Errorf("it put %d nodes of component %d of %d on site %d of %d", p.Nodes, p.Component, len(given), p.Site, len(taken))
		}
		c, s := view.Components[p.Component], view.Sites[p.Site]
		switch {
		case c.Site != "" && c.Site != s.Name:
			return fmt.Errorf("it put a component that needs %s on %s", c.Site, s.Name)
		case p.Nodes > s.Idle-taken[p.Site]:
			return fmt.Errorf("it overbooked %s, which has %d idle nodes", s.Name, s.Idle)
		case given[p.Component] > 0 && !view.Flexible:
			return fmt.Errorf("it split component %d, which is not flexible", p.Component)
		}
		given[p.Component] += p.Nodes
		taken[p.Site] += p.Nodes
	}
	for i, c := range view.Components {
		if given[i] != c.Nodes {
			return fmt.Errorf("it gave component %d %d nodes, and that needs %d", i, given[i], c.Nodes)
		}
	}
	return nil
}
