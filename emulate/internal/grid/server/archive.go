package server

import (
	"cmp"
	"context"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
)

// A finder looks jobs up in the state, and else in the archive.
type finder struct {
	*grid
	archived []*api.Job // the page that was read last
}

// find returns a copy of a job, or nil if there is none.
func (f *finder) find(ctx context.Context, id api.ID) (_ *api.Job, err error) {
	f.mu.Lock()
	j := f.state.Job(id)
	f.mu.Unlock()
	if j != nil {
		return new(j.Copy()), nil
	}
	if j := f.search(id); j != nil {
		return j, nil
	}
	// A checkpoint may have added to the page since it was read.
	f.archived, err = f.ledger.Page(ctx, ledger.PageOf(id))
	return f.search(id), err
}

func (f *finder) search(id api.ID) *api.Job {
	i, found := slices.BinarySearchFunc(f.archived, id, func(j *api.Job, id api.ID) int { return cmp.Compare(j.ID, id) })
	if !found {
		return nil
	}
	return f.archived[i]
}

// batch returns the jobs of a batch, or nil.
func (g *grid) batch(ctx context.Context, name string) ([]api.ID, error) {
	g.mu.Lock()
	batch := g.state.Batch(name)
	g.mu.Unlock()
	if batch != nil {
		return batch, nil
	}
	return g.ledger.Batch(ctx, name)
}

func (g *grid) eachPage(ctx context.Context, visit func(page uint64, jobs []*api.Job) error) error {
	pages, err := g.ledger.Pages(ctx)
	for i := 0; i < len(pages) && err == nil; i++ {
		var jobs []*api.Job
		if jobs, err = g.ledger.Page(ctx, pages[i]); err == nil {
			err = visit(pages[i], jobs)
		}
	}
	return err
}

// eachJob visits the state and then the archive, so it misses no job and may meet one twice.
func (g *grid) eachJob(ctx context.Context, visit func(*api.Job) error) error {
	visitAll := func(_ uint64, jobs []*api.Job) error {
		for _, j := range jobs {
			if err := visit(j); err != nil {
				return err
			}
		}
		return nil
	}
	for jobs := g.jobsAfter(0, false); len(jobs) > 0; jobs = g.jobsAfter(jobs[len(jobs)-1].ID, false) {
		if err := visitAll(0, jobs); err != nil {
			return err
		}
	}
	return g.eachPage(ctx, visitAll)
}

// jobsAtOnce bounds how long a reader of many jobs holds the lock.
const jobsAtOnce = 16 * ledger.PageSize

// jobsAfter returns the first records after an id that are not archived.
func (g *grid) jobsAfter(id api.ID, onlyOpen bool) (jobs []*api.Job) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for j := range g.state.JobsAfter(id) {
		if len(jobs) == jobsAtOnce {
			break
		}
		if !onlyOpen || !j.Ended() {
			jobs = append(jobs, j)
		}
	}
	return jobs
}
