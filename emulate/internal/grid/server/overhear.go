package server

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// overheard has what to do on each kind of message that tells of a submitted job.
// Nothing here answers within the instant: all goes back through the door. So a
// replay needs no stand-in for it.
var overheard = map[string]func(*grid, *protocol.Envelope) error{}

func on[M any, P interface {
	*M
	protocol.Message
}](hear func(*grid, *protocol.Envelope, P)) {
	overheard[P(new(M)).Kind()] = func(g *grid, e *protocol.Envelope) error {
		m, err := protocol.Open[M, P](e)
		if err == nil {
			hear(g, e, m)
		}
		return err
	}
}

func init() {
	on((*grid).heardSubmit)
	on((*grid).heardWaiting)
	on((*grid).heardStart)
	on((*grid).heardPlacement)
	on((*grid).heardStarted)
	on((*grid).heardLaunch)
	on((*grid).heardSuspend)
	on((*grid).heardKill)
	on((*grid).heardEnded)
}

func (g *grid) overhear(e *protocol.Envelope) error {
	if hear := overheard[e.Kind]; hear != nil && len(g.door.inside) > 0 {
		return hear(g, e)
	}
	return nil
}

// passage returns that of a submitted job, or nil for one of the scenario's own.
func (g *grid) passage(job protocol.JobID) *passage {
	workload, name := job.Split()
	if id, ok := api.ParseID(name); ok && workload == api.Workload {
		return g.door.inside[id]
	}
	return nil
}

func (g *grid) heardSubmit(e *protocol.Envelope, m *protocol.Submit) {
	for i := range m.Jobs {
		if p := g.passage(m.Jobs[i].ID); p != nil {
			if p.handled = e.Time; e.To.Role() == "batch" {
				p.site = e.To.Name()
			}
		}
	}
}

func (g *grid) heardWaiting(_ *protocol.Envelope, m *protocol.Waiting) {
	for _, w := range m.Jobs {
		if p := g.passage(w.Job); p != nil {
			p.why = w.Why
		}
	}
}

func (g *grid) heardPlacement(e *protocol.Envelope, m *protocol.RunnerConfig) {
	if p := g.passage(m.Job.ID); p != nil {
		var sites []string
		for _, part := range m.Parts {
			sites = append(sites, part.Site)
		}
		p.handled, p.site, p.why = e.Time, joinSites(sites), "its runner is claiming nodes"
	}
}

func (g *grid) heardStart(e *protocol.Envelope, m *protocol.Start) {
	for i := range m.Runs {
		g.heardStarted(e, &protocol.Started{Job: m.Runs[i].Job})
	}
}

func (g *grid) heardStarted(e *protocol.Envelope, m *protocol.Started) {
	if p := g.passage(m.Job); p != nil && !p.over {
		if p.handled = e.Time; !p.job.Real() && p.job.State == api.Queued {
			g.begin(p.job, p.site)
		}
	}
}

// heardLaunch gives a job to workers, once all its sites have been told to start it.
func (g *grid) heardLaunch(e *protocol.Envelope, m *protocol.Launch) {
	p := g.passage(m.Job)
	if p == nil || p.over {
		g.door.recallRelaunched(p)
		return // its Cancel is on the way
	}
	d := g.door
	p.attempt, p.sites, p.nodes = m.Attempt, append(p.sites, e.From), p.nodes.Union(m.Nodes)
	for number := range numbers(m.Nodes) {
		if n := d.nodes[number]; n != nil {
			n.job = p.job.ID
		}
	}
	if m.Peers.Minus(p.nodes) != nil {
		return
	}
	d.stirred = true
	delete(d.queued, p.job.ID)
	delete(d.bounced, p.job.ID)
	if workers := g.workersFor(p, time.Now()); workers != nil {
		g.assign(p.job, workers)
		return
	}
	d.bounced[p.job.ID] = time.Now()
	d.dismiss(p.job.ID, api.Verdict{State: protocol.Killed, Reason: "the workers of its nodes could not take it, so it is queued again"})
}

func (g *grid) heardKill(e *protocol.Envelope, m *protocol.Kill) {
	p := g.passage(m.Job)
	if p == nil || p.over || e.To != protocol.Workers || p.nodes == nil || m.Attempt != p.attempt {
		return
	}
	g.door.vacate(p)
	g.door.queued[p.job.ID] = p
	if j := p.job; j.Verdict != nil {
		g.conclude(j, *j.Verdict)
	} else if j.State == api.Running {
		g.requeue(j, m.Why)
	}
}

func (g *grid) heardEnded(e *protocol.Envelope, m *protocol.Ended) {
	d := g.door
	for _, o := range m.Outcomes {
		p := g.passage(o.Job)
		if p == nil {
			continue
		}
		j := p.job
		d.vacate(p)
		delete(d.inside, j.ID)
		delete(d.queued, j.ID)
		switch d.stirred = true; {
		case j.Ended():
		case p.over:
			d.wait(j)
		case j.Real() && (o.State == protocol.Killed || o.State == protocol.Rejected && e.From == protocol.Meta):
			// Its nodes went before it ran, which is no fault of the job.
			d.bounced[j.ID] = time.Now()
			g.requeue(j, o.Reason)
		default:
			g.end(j, verdictOf(&o))
		}
	}
}

func verdictOf(o *protocol.Outcome) api.Verdict {
	v := api.Verdict{State: o.State, Reason: o.Reason, ExitCode: api.ExitOther}
	switch o.State {
	case protocol.Succeeded:
		v.ExitCode = 0
	case protocol.WalltimeReached:
		v.ExitCode, v.Reason = api.ExitWalltime, cmp.Or(o.Reason, "it reached its walltime")
	}
	return v
}

func joinSites(sites []string) string {
	slices.Sort(sites)
	return strings.Join(slices.Compact(sites), ",")
}
