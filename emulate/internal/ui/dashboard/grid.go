package dashboard

import (
	"cmp"
	"container/list"

	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// A grid is what the messages have told so far. Each changes it in a time that
// does not depend on how many jobs there are.
type grid struct {
	domains map[string]string // by site

	sites  []*site
	byName map[string]*site

	jobs    map[protocol.JobID]*list.Element
	open    *list.List // of *job, oldest first
	queues  map[protocol.Address]int
	running int
	ended   map[protocol.State]int
	recent  []jobView // those that ended last

	classified protocol.Classified // without its pairs
}

type site struct {
	name, policy  string
	real          bool
	nodes, down   protocol.NodeSet
	busy, running int
}

type job struct {
	id      protocol.JobID
	nodes   int
	submit  protocol.Time
	at      protocol.Address // the last scheduler that it was submitted to
	running bool
	attempt int
	held    []holding
	why     string // it waits
}

type holding struct {
	site  *site
	nodes protocol.NodeSet
}

const recentJobs = 20

func newGrid(s *scenario.Scenario) grid {
	g := grid{domains: map[string]string{}, ended: map[protocol.State]int{}}
	for _, site := range s.Sites {
		g.domains[site.Name] = site.Domain
	}
	g.reset()
	return g
}

func (g *grid) reset() {
	g.sites, g.byName = nil, map[string]*site{}
	g.jobs, g.open, g.queues, g.running = map[protocol.JobID]*list.Element{}, list.New(), map[protocol.Address]int{}, 0
}

// on calls handle if e holds a message of its type.
func on[M any, P interface {
	*M
	protocol.Message
}](e *protocol.Envelope, handle func(P)) {
	if e.Kind == P(nil).Kind() {
		if m, err := protocol.Open[M, P](e); err == nil {
			handle(m)
		}
	}
}

func (g *grid) follow(e *protocol.Envelope) {
	g.followSites(e)
	g.followBatch(e)
	g.followRunners(e)
	on(e, func(m *protocol.Submit) {
		for i := range m.Jobs {
			g.submitted(&m.Jobs[i], e.To)
		}
	})
	on(e, func(m *protocol.Waiting) {
		for _, w := range m.Jobs {
			g.change(w.Job, func(j *job) { j.why = w.Why })
		}
	})
	on(e, func(m *protocol.Ended) {
		for i := range m.Outcomes {
			g.end(&m.Outcomes[i])
		}
	})
}

func (g *grid) followSites(e *protocol.Envelope) {
	on(e, func(m *protocol.BatchConfig) {
		s := g.site(m.Site)
		s.nodes, s.policy = m.Nodes, m.Policy
	})
	on(e, func(m *protocol.RealSiteConfig) { g.site(m.Name).real = true })
	on(e, func(m *protocol.NodesChanged) {
		if isBatch(e.To) {
			s := g.site(e.To.Name())
			s.nodes, s.down = s.nodes.Union(m.Up), s.down.Union(m.Down).Minus(m.Up)
			if s.real { // a worker's slots leave with it
				s.nodes, s.down = s.nodes.Minus(s.down), nil
			}
		}
	})
	on(e, func(m *protocol.Classified) {
		if m.Batch != "" { // and so no answer to a question
			g.classified = protocol.Classified{Batch: m.Batch, Classes: m.Classes}
		}
	})
}

func isBatch(a protocol.Address) bool { return a.Role() == "batch" }

// followBatch follows the jobs that a batch system runs itself.
func (g *grid) followBatch(e *protocol.Envelope) {
	stop := func(id protocol.JobID, attempt int) {
		g.change(id, func(j *job) {
			if j.attempt == attempt {
				j.running, j.held = false, nil
			}
		})
	}
	if isBatch(e.From) {
		on(e, func(m *protocol.Start) {
			for i := range m.Runs {
				run := &m.Runs[i]
				g.change(run.Job, func(j *job) {
					j.running, j.attempt, j.why = true, run.Attempt, ""
					j.take(g.site(e.From.Name()), run.Nodes)
				})
			}
		})
		on(e, func(m *protocol.Kill) { stop(m.Job, m.Attempt) })
	}
	if isBatch(e.To) {
		on(e, func(m *protocol.Done) {
			for _, exit := range m.Exits {
				g.change(exit.Job, func(j *job) {
					if j.attempt == exit.Attempt {
						j.held = nil // it counts as running until its outcome, so as not to seem queued
					}
				})
			}
		})
	}
}

// followRunners follows KOALA's jobs.
func (g *grid) followRunners(e *protocol.Envelope) {
	on(e, func(m *protocol.Granted) {
		g.change(m.Job, func(j *job) { j.take(g.site(e.From.Name()), m.Nodes) })
	})
	on(e, func(m *protocol.Release) {
		g.change(m.Job, func(j *job) {
			for i := range j.held {
				if h := &j.held[i]; h.site.name == e.To.Name() {
					if h.nodes = h.nodes.Minus(m.Nodes); m.All {
						h.nodes = nil
					}
				}
			}
		})
	})
	on(e, func(m *protocol.Started) { g.change(m.Job, func(j *job) { j.running, j.why = true, "" }) })
	on(e, func(m *protocol.Requeue) { g.change(m.Job, func(j *job) { j.running, j.why = false, m.Why }) })
}

func (g *grid) site(name string) *site {
	if g.byName[name] == nil {
		g.byName[name] = &site{name: name}
		g.sites = append(g.sites, g.byName[name])
	}
	return g.byName[name]
}

func (g *grid) domain(s *site) string { return cmp.Or(g.domains[s.name], s.name) }

func (j *job) take(s *site, nodes protocol.NodeSet) {
	for i := range j.held {
		if h := &j.held[i]; h.site == s {
			h.nodes = h.nodes.Union(nodes)
			return
		}
	}
	j.held = append(j.held, holding{s, nodes})
}

// change is the only way to change a job, and keeps the totals in step with it.
func (g *grid) change(id protocol.JobID, apply func(*job)) {
	if element := g.jobs[id]; element != nil {
		j := element.Value.(*job)
		g.count(j, -1)
		apply(j)
		g.count(j, 1)
	}
}

func (g *grid) count(j *job, sign int) {
	if j.running {
		g.running += sign
	} else if g.queues[j.at] += sign; g.queues[j.at] == 0 {
		delete(g.queues, j.at) // metaschedulers come and go
	}
	for _, h := range j.held {
		h.site.busy += sign * h.nodes.Len()
		if j.running && h.nodes != nil {
			h.site.running += sign
		}
	}
}

func (g *grid) submitted(spec *protocol.Job, to protocol.Address) {
	if g.jobs[spec.ID] == nil {
		j := &job{id: spec.ID, nodes: spec.Nodes, submit: spec.Submit}
		g.jobs[j.id] = g.open.PushBack(j)
		g.count(j, 1)
	}
	g.change(spec.ID, func(j *job) { j.at = to })
}

func (g *grid) end(o *protocol.Outcome) {
	element := g.jobs[o.Job]
	if element == nil {
		return
	}
	j := g.open.Remove(element).(*job)
	delete(g.jobs, j.id)
	g.count(j, -1)
	g.ended[o.State]++
	if len(g.recent) == recentJobs {
		g.recent = g.recent[1:]
	}
	g.recent = append(g.recent, jobView{ID: j.id, State: string(o.State), At: j.at, Nodes: j.nodes, Submit: j.submit.Seconds(), Why: o.Reason})
}
