package server

import (
	"cmp"
	"context"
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
	for _, loss := range g.ledger.Losses() {
		s.Lost = append(s.Lost, loss.Text)
	}
	var trouble string
	if err := g.storeTrouble(); err != nil {
		trouble = err.Error()
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	g.state.Describe(api.Now(), s)
	s.Paused = cmp.Or(trouble, s.Paused)
	if g.pool != nil {
		for _, wait := range g.pool.Waiting() {
			if time.Since(wait.Since) > time.Second {
				s.WaitingFor = append(s.WaitingFor, wait.Actor)
			}
		}
	}
	return s
}
