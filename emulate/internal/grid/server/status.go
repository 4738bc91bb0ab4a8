package server

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/version"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

func (g *grid) inspect(context.Context, api.Grant, *api.None) (*api.Status, error) {
	return g.status(), nil
}

func (g *grid) status() *api.Status {
	s := &api.Status{Grid: g.access.Grid(), Scenario: g.Scenario.Name, Release: version.String(), Started: g.started, Time: g.Pacer.Now().Seconds()}
	for _, name := range g.realSites() {
		s.Sites = append(s.Sites, api.SiteStatus{Name: name, Real: true})
	}
	for _, site := range g.Scenario.Sites {
		s.Sites = append(s.Sites, api.SiteStatus{Name: site.Name, Nodes: site.Computing().Len()})
	}
	sites := map[string]*api.SiteStatus{}
	for i := range s.Sites {
		sites[s.Sites[i].Name] = &s.Sites[i]
	}

	for _, loss := range g.ledger.Losses() {
		s.Lost = append(s.Lost, loss.Text)
	}
	var trouble string
	if err := g.storeTrouble(); err != nil {
		trouble = err.Error()
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	s.Epoch, s.Paused, s.Submitted = g.book.epoch, cmp.Or(trouble, g.paused), uint64(g.book.lastID)
	if g.pool != nil {
		for _, wait := range g.pool.Waiting() {
			if time.Since(wait.Since) > time.Second {
				s.WaitingFor = append(s.WaitingFor, wait.Actor)
			}
		}
	}
	g.countWorkers(s, sites)
	g.countJobs(s, sites)
	return s
}

func (g *grid) countWorkers(s *api.Status, sites map[string]*api.SiteStatus) {
	now := time.Now()
	for _, w := range g.workers {
		if w.gone {
			continue
		}
		status := api.WorkerStatus{
			ID: w.id, Site: w.site, Machine: w.machine, Busy: len(w.parts),
			Unavailable: g.unavailable(w, now), Heartbeat: api.Stamp(w.heard.UnixMicro()),
		}
		if !w.expires.IsZero() {
			status.Expires = api.Stamp(w.expires.UnixMicro())
		}
		s.Workers = append(s.Workers, status)
		if site := sites[w.site]; site != nil && !w.silent(now) {
			site.Workers, site.Nodes = site.Workers+1, site.Nodes+w.machine.Slots
		}
	}
	slices.SortFunc(s.Workers, func(a, b api.WorkerStatus) int {
		return cmp.Or(cmp.Compare(a.Site, b.Site), cmp.Compare(a.Host, b.Host), cmp.Compare(a.ID, b.ID))
	})
}

func (g *grid) countJobs(s *api.Status, sites map[string]*api.SiteStatus) {
	for _, j := range g.book.jobs {
		switch j.State {
		case api.Running:
			s.Running++
			for name := range strings.SplitSeq(j.Site, ",") {
				if site := sites[name]; site != nil {
					site.Running++
				}
			}
		case api.Queued:
			s.Queued++
			name := j.Spec.To.Name()
			if p := g.door.inside[j.ID]; p != nil {
				name = p.site
			}
			if site := sites[name]; site != nil {
				site.Queued++
			}
		}
	}
}
