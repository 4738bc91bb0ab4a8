// Package real is a site whose nodes are the slots of real workers. To the
// schedulers it looks like an emulated one. It does not know which worker has
// which node, nor anything else that a replay would have to do without.
package real

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// Register adds the real site to r.
func Register(r *actors.Registry) {
	r.Messages(&protocol.Start{}, &protocol.Kill{}, &protocol.Suspend{}, &protocol.Done{}, &protocol.NodesChanged{}, &protocol.Launch{})
	actors.Register(r, func(_ actors.Context, config *protocol.RealSiteConfig) (actors.Actor, error) {
		return &site{batch: protocol.BatchAddress(config.Name), runs: map[runID]run{}}, nil
	})
}

type site struct {
	batch protocol.Address
	up    protocol.NodeSet
	runs  map[runID]run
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
	case *protocol.NodesChanged:
		s.up = s.up.Minus(m.Down).Union(m.Up)
		ctx.Send(s.batch, m)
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
	ctx.Send(protocol.Workers, &protocol.Launch{Job: r.Job, Attempt: r.Attempt, Nodes: r.Nodes, Peers: r.Peers.Union(r.Nodes)})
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
