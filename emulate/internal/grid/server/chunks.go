package server

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
)

// assigned returns a job that is running on a worker's site.
func (g *grid) assigned(caller api.Grant, id api.ID) *api.Job {
	if j := g.book.open(id); j != nil && slices.ContainsFunc(j.Parts, func(p api.Part) bool { return p.Site == caller.Site }) {
		return j
	}
	return nil
}

func (g *grid) putChunk(ctx context.Context, caller api.Grant, c *api.Chunk) (*api.None, error) {
	g.mu.Lock()
	j, paused := g.assigned(caller, c.Job), g.paused
	mayBeState := j != nil && j.Resumable()
	g.mu.Unlock()
	switch {
	case caller.Role == token.Worker && j == nil:
		return nil, fmt.Errorf("refused: job %v does not run on site %s", c.Job, caller.Site)
	case len(c.Data) > api.ChunkSize || api.ChunkName(c.Data) != c.Name:
		return nil, errors.New("a chunk does not match its checksum")
	case paused != "" && caller.Role != token.Worker:
		// What is left of the disk is for the results of running jobs.
		return nil, fmt.Errorf("the grid takes no files just now, because %s", paused)
	}
	err := g.ledger.PutChunk(ctx, c.Name, c.Data)
	if err == nil && mayBeState {
		err = g.ledger.Credit(ctx, c.Name, c.Job)
	}
	return &api.None{}, err
}

func (g *grid) getChunk(ctx context.Context, caller api.Grant, c *api.Chunk) (*api.Chunk, error) {
	if caller.Role == token.Worker {
		if allowed, err := g.mayRead(ctx, caller, c); err != nil {
			return nil, err
		} else if !allowed {
			return nil, fmt.Errorf("refused: that is neither an input nor a saved state of a job on site %s", caller.Site)
		}
	}
	data, err := g.ledger.GetChunk(ctx, c.Name)
	return &api.Chunk{Data: data}, err
}

// mayRead reports whether a worker needs a chunk for a job. It is a worker that
// names the chunks of a saved state, so only those count that the job has stored.
func (g *grid) mayRead(ctx context.Context, caller api.Grant, c *api.Chunk) (bool, error) {
	var input, saved bool
	g.mu.Lock()
	if j := g.assigned(caller, c.Job); j != nil {
		input = slices.ContainsFunc(j.Inputs, func(b api.Blob) bool { return slices.Contains(b.Chunks, c.Name) })
		saved = slices.ContainsFunc(j.Saved, func(r api.Result) bool { return slices.Contains(r.Chunks(), c.Name) })
	}
	g.mu.Unlock()
	if input || !saved {
		return input, nil
	}
	return g.ledger.Credited(ctx, c.Name, c.Job)
}
