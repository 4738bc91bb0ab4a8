package slurm

import (
	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/protocol"
)

// maxShapes bounds the shapes that a site remembers.
const maxShapes = 1024

// A shape is what jobs have in common that ask for the same. Long queues have few.
type shape struct {
	// nodes are the indexes of those that suit the jobs when idle, of siteSize in all.
	nodes    []int
	siteSize int
	// needs leaves out the features, which those nodes all have.
	needs *protocol.Needs
	// failed is the last era in which such a job did not fit.
	failed *era
}

type shapeKey struct {
	kind     pool.Kind
	estimate protocol.Duration
}

func (s *site) shapeOf(e *entry) *shape {
	if e.shape == nil || e.shape.siteSize != len(s.nodes) {
		e.shape = s.findShape(e)
	}
	return e.shape
}

func (s *site) findShape(e *entry) *shape {
	key := shapeKey{pool.KindOf(e.BatchJob), e.Estimate}
	if known := s.shapes[key]; known != nil {
		return known
	}
	found := &shape{siteSize: len(s.nodes)}
	if e.Spec.Needs != nil {
		found.needs = new(*e.Spec.Needs)
		found.needs.Features = nil
	}
	for i, n := range s.nodes {
		n.Down = false
		if pool.RoomOn(e.BatchJob, &n, n.Group.Capacity()).Tasks > 0 {
			found.nodes = append(found.nodes, i)
		}
	}
	if len(s.shapes) == maxShapes {
		clear(s.shapes)
	}
	s.shapes[key] = found
	return found
}
