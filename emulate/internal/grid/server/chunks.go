package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/emulate/internal/base/disk"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
)

// assigned returns a job that is running on a worker's site.
func (g *grid) assigned(caller api.Grant, id api.ID) *api.Job {
	onSite := func(p api.Part) bool { return p.Site == caller.Site }
	if j := g.state.Job(id); j != nil && !j.Ended() && j.Pending == nil && slices.ContainsFunc(j.Parts, onSite) {
		return j
	}
	return nil
}

func (g *grid) putChunk(ctx context.Context, caller api.Grant, c *api.Chunk) (*api.None, error) {
	if len(c.Data) > api.ChunkSize || api.ChunkName(c.Data) != c.Name {
		return nil, errors.New("a chunk does not match its checksum")
	}
	if caller.Role == token.Worker {
		return &api.None{}, g.putResult(ctx, caller, c)
	}
	return &api.None{}, g.putInput(ctx, caller, c)
}

// putInput does not wait for room: what is left is for the results of running jobs.
func (g *grid) putInput(ctx context.Context, caller api.Grant, c *api.Chunk) error {
	from := ledger.Sender{Token: caller.ID}
	err := g.storeChunk(ctx, from, c, func() error {
		if low := disk.Low(g.Dir, g.MinFree); low != "" {
			return noRoom{errors.New(low)}
		}
		return cmp.Or(g.uploads.shortage(time.Now()), g.roomForChunk(ctx))
	})
	if !errors.Is(err, ledger.ErrFull) {
		return err
	}
	g.uploads.endUser(from)
	_ = g.ledger.Discard(ctx, from) // prune takes what is left
	return fmt.Errorf("the grid takes no files just now, because %w", err)
}

// noRoom is a ledger.ErrFull in other words.
type noRoom struct{ error }

func (noRoom) Is(target error) bool { return target == ledger.ErrFull }

func (g *grid) putResult(ctx context.Context, caller api.Grant, c *api.Chunk) error {
	g.mu.Lock()
	j := g.assigned(caller, c.Job)
	if j == nil {
		g.mu.Unlock()
		return fmt.Errorf("refused: job %v does not run on site %s", c.Job, caller.Site)
	}
	from, mayBeState, stopping := ledger.Sender{Job: j.ID, Attempt: j.Attempt}, j.Resumable(), j.Verdict != nil
	g.mu.Unlock()

	err := g.storeChunk(ctx, from, c, func() error { return g.roomForChunk(ctx) })
	if err == nil && mayBeState {
		err = g.ledger.Credit(ctx, c.Name, c.Job)
	}
	if !errors.Is(err, ledger.ErrFull) {
		return err
	}
	if refused, bytes := g.uploads.lacksRoom(from, err, !stopping, time.Now()); refused {
		return fmt.Errorf("the grid had room for only %d MB of them, because %w", bytes/1e6, err)
	}
	return cmp.Or(api.Sleep(ctx, fullWait), error(tryAgain{err}))
}

func (g *grid) storeChunk(ctx context.Context, from ledger.Sender, c *api.Chunk, room func() error) error {
	began, size := time.Now(), int64(len(c.Data))
	g.arriving.Add(size)
	defer g.arriving.Add(-size)
	err := g.ledger.PutChunk(ctx, from, c.Name, c.Data, room)
	if err == nil {
		g.uploads.stored(from, len(c.Data), began)
	}
	return err
}

// requireInputs refuses a new submission that the store cannot take, or whose files it has lost.
func (g *grid) requireInputs(ctx context.Context, s *api.Submission) error {
	g.mu.Lock()
	_, repeated := g.state.Receipt(s.Nonce)
	g.mu.Unlock()
	if repeated {
		return nil
	}
	if err := g.roomForJobs(); err != nil {
		return err
	}
	for i := range s.Jobs {
		for _, input := range s.Jobs[i].Inputs {
			if err := g.ledger.Require(ctx, input.Chunks); err != nil {
				return fmt.Errorf("%w; submit it again", err)
			}
		}
	}
	return nil
}

// openBlob reads one for the grid itself.
func (g *grid) openBlob(ctx context.Context, blob api.Blob) io.Reader {
	return blob.Reader(0, func(name string) ([]byte, error) { return g.ledger.GetChunk(ctx, name) })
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
	if errors.Is(err, ledger.ErrLost) {
		if err := g.loseChunks(ctx, map[string]bool{c.Name: true}); err != nil {
			g.Log.Warn("cannot note which jobs have lost a chunk", zap.Error(err))
		}
		return nil, fmt.Errorf("%w; submit the job again", err)
	}
	return &api.Chunk{Data: data}, err
}

// mayRead reports whether a worker needs a chunk for a job. It is a worker that
// names the chunks of a saved state, so only those count that the job has stored.
func (g *grid) mayRead(ctx context.Context, caller api.Grant, c *api.Chunk) (bool, error) {
	var input, saved bool
	g.mu.Lock()
	if j := g.assigned(caller, c.Job); j != nil {
		input = slices.ContainsFunc(j.AllInputs(), func(b api.Blob) bool { return slices.Contains(b.Chunks, c.Name) })
		saved = slices.ContainsFunc(j.Saved, func(r api.Result) bool { return slices.Contains(r.Chunks(), c.Name) })
	}
	g.mu.Unlock()
	if input || !saved {
		return input, nil
	}
	return g.ledger.Credited(ctx, c.Name, c.Job)
}
