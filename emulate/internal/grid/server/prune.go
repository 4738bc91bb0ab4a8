package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
	"github.com/gridstage/gridstage/emulate/internal/grid/state"
)

const (
	// pruneRounds bounds the passes over a full store. Each frees room for the next.
	pruneRounds = 4
	// longestTransfer is when a chunk that no job has claimed is surely left over.
	longestTransfer = 24 * time.Hour
	// clockSkew is what the clock of a bus, which dates the chunks, may be behind ours.
	clockSkew = time.Minute
)

// A pruning is one call of prune.
type pruning struct {
	*grid
	cutoff api.Stamp
	dryRun bool
	// jobs are those that are old enough, and recent the batches that have another job.
	jobs   map[api.ID]bool
	recent map[string]bool
	// awaited are those whose end or outputs a held job still needs.
	awaited map[api.ID]bool
	// full is why a page could not be rewritten in this round.
	full error
}

// prune forgets old jobs, their files and old traces. A batch goes whole or not
// at all: with a part of it gone, submitting it again would repeat that part.
func (g *grid) prune(ctx context.Context, _ api.Grant, request *api.Pruning) (*api.Pruned, error) {
	g.submitting.Lock()
	defer g.submitting.Unlock()
	g.archiving.Lock()
	defer g.archiving.Unlock()
	p := &pruning{grid: g, cutoff: api.Now() - api.Stamp(request.Age), dryRun: request.DryRun, jobs: map[api.ID]bool{}}
	pruned := new(api.Pruned)
	g.pruneSegments(p.cutoff.Time(), p.dryRun, pruned)
	for round := 1; ; round++ {
		freed, err := p.round(ctx)
		pruned.Jobs, pruned.Bytes = len(p.jobs), pruned.Bytes+freed
		if !errors.Is(err, ledger.ErrFull) {
			return pruned, err
		}
		if round == pruneRounds {
			return nil, fmt.Errorf("%.1f MB are freed, but the jobs are still listed, because %w", float64(pruned.Bytes)/1e6, err)
		}
		if err := api.Sleep(ctx, time.Second); err != nil {
			return nil, err
		}
	}
}

// round forgets jobs before it deletes their files. That takes some room, so in a
// full store it deletes the files all the same, and returns ledger.ErrFull.
func (p *pruning) round(ctx context.Context) (freed int64, err error) {
	p.full = p.save(true)
	if p.full != nil && !errors.Is(p.full, ledger.ErrFull) {
		return 0, p.full
	}
	mark := func() (map[string]bool, error) { return p.forgetJobs(ctx) }
	freed, err = p.ledger.Sweep(ctx, ledger.Sweeping{Mark: mark, Since: p.oldestTransfer(), DryRun: p.dryRun})
	if errors.Is(err, ledger.ErrFull) {
		p.access.ReopenStore(err)
	}
	if err != nil || p.dryRun {
		return freed, err
	}
	if err := p.ledger.ForgetLosses(ctx, p.cutoff); err != nil || len(p.jobs) > 0 {
		return freed, cmp.Or(err, p.full)
	}
	return freed, nil
}

// oldestTransfer returns a time before any transfer that may be under way. A
// running job may have stored chunks before the grid last started.
func (p *pruning) oldestTransfer() time.Time {
	since := p.uploads.oldest(p.cutoff.Time())
	p.mu.Lock()
	started := p.state.OldestAttempt()
	p.mu.Unlock()
	if earliest := started.Time().Add(-clockSkew); started != 0 && earliest.Before(since) {
		since = earliest
	}
	if limit := time.Now().Add(-longestTransfer); since.Before(limit) {
		return limit
	}
	return since
}

func (p *pruning) endedInTime(j *api.Job) bool {
	return j.Ended() && j.Finished <= p.cutoff && !p.awaited[j.ID]
}

func (p *pruning) isOld(j *api.Job) bool { return p.endedInTime(j) && !p.recent[j.Batch] }

// forgetJobs removes the old jobs from the archive, and says of each chunk that it
// meets whether it is still needed.
func (p *pruning) forgetJobs(ctx context.Context) (needed map[string]bool, err error) {
	needed, p.recent = map[string]bool{}, map[string]bool{}
	p.mu.Lock()
	p.awaited = p.state.AwaitedJobs()
	p.mu.Unlock()
	err = p.eachJob(ctx, func(j *api.Job) error {
		if j.Batch != "" && !p.endedInTime(j) {
			p.recent[j.Batch] = true
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = p.eachJob(ctx, func(j *api.Job) error {
		if p.isOld(j) {
			p.jobs[j.ID] = true
		}
		for _, chunk := range j.Chunks() {
			needed[chunk] = needed[chunk] || !p.isOld(j)
		}
		return nil
	})
	if err != nil || p.dryRun {
		return needed, err
	}
	forgotten := map[string]bool{"": true}
	return needed, p.eachPage(ctx, func(page uint64, jobs []*api.Job) error {
		for _, j := range jobs {
			if p.isOld(j) && !forgotten[j.Batch] {
				forgotten[j.Batch] = true
				p.lockAndApply(state.Pruned{Batch: j.Batch})
				if err := p.ledger.ForgetBatch(ctx, j.Batch); err != nil {
					return err
				}
			}
		}
		return p.forgetPage(ctx, page, jobs)
	})
}

func (p *pruning) forgetPage(ctx context.Context, page uint64, jobs []*api.Job) error {
	// A page without jobs is a damaged one, and goes too.
	if len(jobs) > 0 && !slices.ContainsFunc(jobs, p.isOld) {
		return nil
	}
	err := p.ledger.Forget(ctx, page, p.isOld)
	if errors.Is(err, ledger.ErrFull) {
		p.full = err
		return nil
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
