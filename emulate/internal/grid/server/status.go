package server

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/version"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/process/remote"
	"github.com/gridstage/gridstage/protocol"
)

func (g *grid) inspect(context.Context, api.Grant, *api.None) (*api.Status, error) {
	return g.status(), nil
}

func (g *grid) status() *api.Status {
	pace := g.Pacer.Pace()
	s := &api.Status{
		Grid: g.access.Grid(), Scenario: g.Scenario.Name, Release: version.String(), Started: g.started,
		Time: pace.Time.Seconds(), ClockPaused: pace.Paused, Unhosted: g.unhosted(),
	}
	if !math.IsInf(pace.Speed, 1) {
		s.Speed = pace.Speed
	}
	for _, name := range g.realSites() {
		s.Sites = append(s.Sites, api.SiteStatus{Name: name, Real: true})
	}
	for _, site := range g.Scenario.Sites {
		s.Sites = append(s.Sites, api.SiteStatus{Name: site.Name, Nodes: site.Computing().Len()})
	}
	g.load.describe(s)
	for _, loss := range g.ledger.Losses() {
		s.Lost = append(s.Lost, loss.Text)
	}
	var trouble string
	if err := cmp.Or(g.busLoss(), g.storeTrouble()); err != nil {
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

// unhosted lists the actors of the cast that no connected host would run.
func (g *grid) unhosted() []protocol.Address {
	launcher, hasHosts := g.launcher.(*remote.Launcher)
	if !hasHosts {
		return nil
	}
	cast := g.plan.Cast()
	for _, name := range g.realSites() {
		cast = append(cast, g.plan.RealCast(name)...)
	}
	var actors []protocol.Address
	for _, member := range cast {
		actors = append(actors, member.Address)
	}
	return launcher.Unhosted(actors)
}

// blamePause gives the reason that comes before all others to the jobs that wait.
func (g *grid) blamePause(jobs []api.Job) {
	if !g.Pacer.Pace().Paused {
		return
	}
	for i := range jobs {
		if jobs[i].State == api.Queued {
			jobs[i].Reason = clockIsPaused
		}
	}
}

const clockIsPaused = "the clock is paused; the dashboard resumes it"
