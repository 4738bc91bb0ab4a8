package server

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

// prune forgets old jobs, their files and old traces. A batch goes whole or not
// at all: with a part of it gone, submitting it again would repeat that part.
func (g *grid) prune(ctx context.Context, _ api.Grant, p *api.Pruning) (*api.Pruned, error) {
	g.submitting.Lock()
	defer g.submitting.Unlock()
	g.archiving.Lock()
	defer g.archiving.Unlock()
	cutoff := api.Now() - api.Stamp(p.Age)
	if err := g.save(true); err != nil {
		return nil, err
	}
	pruned := new(api.Pruned)
	freed, err := g.ledger.Sweep(ctx, p.DryRun, func() (map[string]bool, error) {
		return g.forget(ctx, cutoff, p.DryRun, pruned)
	})
	if err != nil {
		return nil, err
	}
	pruned.Bytes = freed
	g.pruneSegments(cutoff.Time(), p.DryRun, pruned)
	return pruned, nil
}

// forget removes the jobs that ended before cutoff, and says of each chunk that
// it meets whether it is still needed.
func (g *grid) forget(ctx context.Context, cutoff api.Stamp, dryRun bool, pruned *api.Pruned) (map[string]bool, error) {
	needed, recent := map[string]bool{}, map[string]bool{}
	keep := func(j *api.Job) {
		for _, chunk := range j.Chunks() {
			needed[chunk] = true
		}
		recent[j.Batch] = j.Batch != ""
	}
	g.mu.Lock()
	for _, j := range g.book.jobs {
		keep(j)
	}
	g.mu.Unlock()
	err := g.eachPage(ctx, func(_ uint64, jobs []api.Job) error {
		for i := range jobs {
			if jobs[i].Finished > cutoff {
				keep(&jobs[i])
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	old := func(j api.Job) bool { return j.Finished <= cutoff && !recent[j.Batch] }
	forgotten := map[string]bool{"": true}
	return needed, g.eachPage(ctx, func(page uint64, jobs []api.Job) error {
		for _, j := range jobs {
			for _, chunk := range j.Chunks() {
				needed[chunk] = needed[chunk] || !old(j)
			}
			if !old(j) {
				continue
			}
			if pruned.Jobs++; !dryRun && !forgotten[j.Batch] {
				forgotten[j.Batch] = true
				g.forgetStudies(j.Batch)
				if err := g.ledger.ForgetBatch(ctx, j.Batch); err != nil {
					return err
				}
			}
		}
		if dryRun || !slices.ContainsFunc(jobs, old) {
			return nil
		}
		return g.ledger.Forget(ctx, page, old)
	})
}

func (g *grid) eachPage(ctx context.Context, visit func(page uint64, jobs []api.Job) error) error {
	pages, err := g.ledger.Pages(ctx)
	for i := 0; i < len(pages) && err == nil; i++ {
		var jobs []api.Job
		if jobs, err = g.ledger.Page(ctx, pages[i]); err == nil {
			err = visit(pages[i], jobs)
		}
	}
	return err
}

func (g *grid) pruneSegments(cutoff time.Time, dryRun bool, pruned *api.Pruned) {
	epochs := g.segments()
	for _, epoch := range epochs[:max(0, len(epochs)-1)] {
		path := g.segmentPath(epoch)
		if info, err := os.Stat(path); err == nil && info.ModTime().Before(cutoff) && (dryRun || os.Remove(path) == nil) {
			pruned.Segments, pruned.Bytes = pruned.Segments+1, pruned.Bytes+info.Size()
		}
	}
}
