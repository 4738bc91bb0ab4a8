// Package real is a site whose nodes are the slots of real workers. To the
// schedulers it looks like an emulated one. It is told what is true of each worker,
// and turns that into the nodes that its batch system may use. Package slots says how
// cores, memory and GPUs go with those.
package real

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/retry"
	"github.com/gridstage/gridstage/protocol"
)

// Register adds the real site to r.
func Register(r *actors.Registry) {
	r.Messages(&protocol.Start{}, &protocol.Kill{}, &protocol.Suspend{}, &protocol.Done{}, &protocol.NodesChanged{},
		&protocol.WorkerChanged{}, &protocol.Outlived{}, &protocol.Launch{}, &protocol.Numbered{}, &protocol.Requested{})
	actors.Register(r, func(_ actors.Context, config *protocol.RealSiteConfig) (actors.Actor, error) {
		return &site{name: config.Name, batch: protocol.BatchAddress(config.Name), runs: map[runID]run{}}, nil
	})
}

type site struct {
	name  string
	batch protocol.Address
	// up holds the nodes that take jobs.
	up      protocol.NodeSet
	workers []*protocol.WorkerChanged
	runs    map[runID]run
}

type runID struct {
	job     protocol.JobID
	attempt int
}

type run struct {
	// starter is the batch system or a KOALA runner. It gets the Done.
	starter protocol.Address
	nodes   protocol.NodeSet
}

func (s *site) Receive(ctx actors.Context, from protocol.Address, msg protocol.Message) error {
	switch m := msg.(type) {
	case *protocol.Start:
		for i := range m.Runs {
			s.start(ctx, from, &m.Runs[i])
		}
	case *protocol.Kill:
		id := runID{m.Job, m.Attempt}
		if _, running := s.runs[id]; running {
			delete(s.runs, id)
			ctx.Send(protocol.Workers, m)
		}
	case *protocol.Suspend:
		if _, running := s.runs[runID{m.Job, m.Attempt}]; running {
			ctx.Send(protocol.Workers, m)
		}
	case *protocol.Done:
		for _, exit := range m.Exits {
			s.finish(ctx, exit)
		}
	case *protocol.WorkerChanged:
		s.changeWorker(ctx, m)
	case *protocol.NodesChanged: // as the traces of the first release have it
		s.changeNodes(ctx, m)
	case *protocol.Outlived:
		s.endOutlived(ctx, m)
	default:
		return actors.Unexpected(msg)
	}
	return nil
}

func (s *site) start(ctx actors.Context, from protocol.Address, r *protocol.Run) {
	id := runID{r.Job, r.Attempt}
	// A runner starts each component by itself, and two may share a site.
	s.runs[id] = run{starter: from, nodes: s.runs[id].nodes.Union(r.Nodes)}
	if r.Command == nil {
		s.finish(ctx, protocol.Exit{Job: r.Job, Attempt: r.Attempt, State: protocol.Failed, Reason: "it has no command for a real site to run"})
		return
	}
	launch := &protocol.Launch{Job: r.Job, Attempt: r.Attempt, Nodes: r.Nodes, Peers: r.Peers.Union(r.Nodes)}
	for _, w := range s.workers {
		if w.Nodes.Intersect(r.Nodes) != nil && !slices.Contains(launch.Hosts, w.Host) {
			launch.Hosts = append(launch.Hosts, w.Host)
		}
	}
	ctx.Send(protocol.Workers, launch)
}

// changeWorker never takes a node down, which would kill a job whose process there
// has ended well. If a job has lost a process, its Done says so.
func (s *site) changeWorker(ctx actors.Context, w *protocol.WorkerChanged) {
	s.workers = slices.DeleteFunc(s.workers, func(old *protocol.WorkerChanged) bool { return slices.Equal(old.Nodes, w.Nodes) })
	if !w.Gone {
		s.workers = append(s.workers, w)
	}
	if w.Gone || w.Unavailable != "" {
		s.changeNodes(ctx, &protocol.NodesChanged{Closed: w.Nodes})
		return
	}
	offer := &protocol.NodeGroup{
		Name: string(w.ID), Nodes: w.Nodes, Resources: protocol.Resources{Memory: w.Memory, GPUs: w.GPUs}, Features: w.Features,
	}
	s.changeNodes(ctx, &protocol.NodesChanged{Up: w.Nodes.Minus(w.Occupied), Closed: w.Occupied, Until: w.Until, Worker: offer})
}

func (s *site) changeNodes(ctx actors.Context, m *protocol.NodesChanged) {
	s.up = s.up.Minus(m.Down).Minus(m.Closed).Union(m.Up)
	ctx.Send(s.batch, m)
}

// endOutlived does for an attempt of an earlier epoch what its batch system or
// runner would have done.
func (s *site) endOutlived(ctx actors.Context, m *protocol.Outlived) {
	job, exit := m.Job, m.Exit
	var past protocol.Past
	if job.Past != nil {
		past = *job.Past
	}
	if retry.Again(ctx, &job, &past.Setbacks, &exit) {
		job.Past = &past
		ctx.Send(job.To, &protocol.Submit{Jobs: []protocol.Job{job}, Why: "it was queued again after an attempt of an earlier epoch"})
		return
	}
	ctx.Send(cmp.Or(job.Owner, protocol.Record), &protocol.Ended{Outcomes: []protocol.Outcome{{
		Job: job.ID, State: exit.State, Reason: exit.Reason, Result: exit.Result, Attempts: past.Attempts,
		Start: job.Submit, Finish: ctx.Now(), Spans: []protocol.Span{{Site: s.name, Start: job.Submit, End: ctx.Now()}},
	}}})
}

func (s *site) finish(ctx actors.Context, exit protocol.Exit) {
	id := runID{exit.Job, exit.Attempt}
	if r, running := s.runs[id]; running {
		delete(s.runs, id)
		ctx.Send(r.starter, &protocol.Done{Exits: []protocol.Exit{exit}})
	}
}

// Inspect implements actors.Inspector.
func (s *site) Inspect() any {
	state := struct {
		Up      string   `json:"up"`
		Running []string `json:"running"`
	}{Up: cmp.Or(s.up.String(), "none")}
	for _, id := range slices.SortedFunc(maps.Keys(s.runs), func(a, b runID) int {
		return cmp.Or(cmp.Compare(a.job, b.job), cmp.Compare(a.attempt, b.attempt))
	}) {
		r := s.runs[id]
		state.Running = append(state.Running, fmt.Sprintf("%s on nodes %v for %s", id.job, r.nodes, r.starter))
	}
	return state
}
