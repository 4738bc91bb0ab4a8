package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
	"github.com/gridstage/gridstage/protocol"
)

// pageBytes is about the size of an answer that lists jobs.
const pageBytes = 2 << 20

func (g *grid) errNoJob(id api.ID) error {
	for _, loss := range g.ledger.Losses() {
		if loss.First <= id && id <= loss.Last && loss.Last != 0 {
			return fmt.Errorf("there is no job %v: %s", id, loss.Text)
		}
	}
	return badinput.Errorf("", 0, "there is no job %v, or it was pruned; gridstage jobs lists them", id)
}

func (g *grid) resolve(ctx context.Context, caller api.Grant, name *string) (*api.Selection, error) {
	if id, ok := api.ParseID(*name); ok {
		j, err := (&finder{grid: g}).find(ctx, id)
		if err == nil && j == nil {
			err = g.errNoJob(id)
		}
		return &api.Selection{Jobs: []api.ID{id}}, err
	}
	ids, err := g.findTask(ctx, *name)
	if ids == nil && err == nil && api.IsBatchName(api.PlainBatch(*name)) {
		ids, err = g.batch(ctx, api.BatchOf(caller.User, *name))
	}
	if err == nil && ids == nil {
		err = badinput.Errorf("", 0, "there is no job or batch %q; gridstage jobs lists them", *name)
	}
	return &api.Selection{Jobs: ids}, err
}

func (g *grid) get(ctx context.Context, caller api.Grant, s *api.Selection) (*api.Page, error) {
	jobs, page, size := finder{grid: g}, new(api.Page), 0
	for i := 0; i < len(s.Jobs) && size < pageBytes; i++ {
		j, err := jobs.find(ctx, s.Jobs[i])
		if err != nil || j == nil {
			return nil, cmp.Or(err, g.errNoJob(s.Jobs[i]))
		}
		page.Jobs, size = append(page.Jobs, *j), size+sizeOf(j)
	}
	g.present(page.Jobs)
	showTo(caller, page.Jobs)
	return page, nil
}

func (g *grid) list(ctx context.Context, caller api.Grant, l *api.Listing) (*api.Page, error) {
	// The state is read before the archive, where its jobs may go meanwhile.
	g.mu.Lock()
	last := g.state.LastID()
	g.mu.Unlock()
	jobs := g.jobsAfter(l.After, l.Open)
	if len(jobs) == jobsAtOnce {
		last = min(last, jobs[len(jobs)-1].ID)
	}
	if !l.Open {
		archived, upTo, err := g.listArchived(ctx, l.After, last)
		if err != nil {
			return nil, err
		}
		jobs = slices.DeleteFunc(slices.Concat(archived, jobs), func(j *api.Job) bool { return j.ID > upTo })
		slices.SortStableFunc(jobs, func(a, b *api.Job) int { return cmp.Compare(a.ID, b.ID) })
		jobs = slices.CompactFunc(jobs, func(a, b *api.Job) bool { return a.ID == b.ID })
	}
	page := new(api.Page)
	for size := 0; len(page.Jobs) < len(jobs) && size < pageBytes; {
		j := jobs[len(page.Jobs)].Copy()
		j.Inputs, j.Received, j.After = nil, nil, nil
		for i := range j.Parts {
			j.Parts[i].Result = j.Parts[i].Result.Brief()
		}
		page.Jobs, size = append(page.Jobs, j), size+sizeOf(&j)
	}
	g.present(page.Jobs)
	showTo(caller, page.Jobs)
	return page, nil
}

// listArchived returns the first archived jobs in a range, and the id up to which
// they are all.
func (g *grid) listArchived(ctx context.Context, after, last api.ID) (jobs []*api.Job, upTo api.ID, err error) {
	pages, err := g.ledger.Pages(ctx)
	for i := 0; i < len(pages) && err == nil && pages[i] <= ledger.PageOf(last); i++ {
		if len(jobs) >= 8*ledger.PageSize {
			return jobs, min(last, jobs[len(jobs)-1].ID), nil
		}
		if pages[i] >= ledger.PageOf(after) {
			var page []*api.Job
			page, err = g.ledger.Page(ctx, pages[i])
			for _, j := range page {
				if j.ID > after {
					jobs = append(jobs, j)
				}
			}
		}
	}
	return jobs, last, err
}

// present makes copies of records fit to show.
func (g *grid) present(jobs []api.Job) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.state.Present(api.Now(), g.Pacer.Now(), jobs)
	g.blamePause(jobs)
}

// sizeOf returns how many bytes a value takes in a message.
func sizeOf(value any) int {
	data, _ := protocol.Encode(value) // it came in one
	return len(data)
}

func (g *grid) awaitJobs(ctx context.Context, _ api.Grant, s *api.Selection) (*api.Selection, error) {
	ctx, cancel := context.WithTimeout(ctx, longPoll)
	defer cancel()
	g.mu.Lock()
	defer g.mu.Unlock()
	// The answer begins at the first job that is open. Looking at the others too would
	// be a scan of all that a large submission has.
	left := s.Jobs
	for len(left) > 0 {
		if !g.state.IsOpen(left[0]) {
			left = left[1:]
		} else if !g.await(ctx, &g.ended) {
			break
		}
	}
	return &api.Selection{Jobs: left}, nil
}

// readLog answers with nothing for an attempt that is not the job's last.
func (g *grid) readLog(ctx context.Context, caller api.Grant, r *api.LogRequest) (*api.Log, error) {
	j, err := (&finder{grid: g}).find(ctx, r.Part.Job)
	switch {
	case err != nil || j == nil:
		return nil, cmp.Or(err, g.errNoJob(r.Part.Job))
	case !owns(caller, j):
		return nil, mustOwn(caller, j, "read the logs of")
	case r.Offset < 0 || r.Part.Rank < 0:
		return nil, errors.New("the request is malformed")
	case r.Part.Attempt != j.Attempt || r.Part.Rank >= len(j.Parts):
		return &api.Log{}, nil
	}
	switch part := j.Parts[r.Part.Rank]; {
	case part.Result != nil:
		return &api.Log{Whole: part.Result.Log(r.Stderr)}, nil
	case j.Pending != nil:
		return &api.Log{}, nil
	case j.Ended():
		return &api.Log{Whole: &api.Blob{}}, nil
	default:
		ctx, cancel := context.WithTimeout(ctx, longPoll)
		defer cancel()
		request, err := protocol.Encode(r)
		if err != nil {
			return nil, err
		}
		data, err := g.access.Ask(ctx, part.Site, part.Worker, request)
		return &api.Log{Data: data, Unreachable: err != nil}, nil
	}
}
