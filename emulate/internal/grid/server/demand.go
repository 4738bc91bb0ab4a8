package server

import (
	"context"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

func (g *grid) demand(_ context.Context, caller api.Grant, q *api.DemandQuery) (*api.Demand, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.state.Demand(api.Now(), caller.Site, q.Lifetime), nil
}
