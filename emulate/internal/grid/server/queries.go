package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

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

func (g *grid) resolve(ctx context.Context, _ api.Grant, name *string) (*api.Selection, error) {
	if id, ok := api.ParseID(*name); ok {
		j, err := (&finder{grid: g}).find(ctx, id)
		if err == nil && j == nil {
			err = g.errNoJob(id)
		}
		return &api.Selection{Jobs: []api.ID{id}}, err
	}
	var ids []api.ID
	var err error
	if api.IsBatchName(*name) {
		ids, err = g.batch(ctx, *name)
	}
	if err == nil && ids == nil {
		err = badinput.Errorf("", 0, "there is no job or batch %q; gridstage jobs lists them", *name)
	}
	return &api.Selection{Jobs: ids}, err
}

func (g *grid) get(ctx context.Context, _ api.Grant, s *api.Selection) (*api.Page, error) {
	jobs, page, size := finder{grid: g}, new(api.Page), 0
	for i := 0; i < len(s.Jobs) && size < pageBytes; i++ {
		j, err := jobs.find(ctx, s.Jobs[i])
		if err != nil || j == nil {
			return nil, cmp.Or(err, g.errNoJob(s.Jobs[i]))
		}
		page.Jobs, size = append(page.Jobs, *j), size+sizeOf(j)
	}
	g.present(page.Jobs)
	return page, nil
}

func (g *grid) list(ctx context.Context, _ api.Grant, l *api.Listing) (*api.Page, error) {
	// The book is read before the archive, where its jobs may go meanwhile.
	var jobs []api.Job
	g.mu.Lock()
	last := g.book.lastID
	for _, j := range g.book.sorted() {
		if len(jobs) == 16*ledger.PageSize {
			last = j.ID - 1
			break
		}
		if j.ID > l.After && (!l.Open || !j.Ended()) {
			jobs = append(jobs, j.Copy())
		}
	}
	g.mu.Unlock()
	if !l.Open {
		archived, upTo, err := g.listArchived(ctx, l.After, last)
		if err != nil {
			return nil, err
		}
		jobs = slices.DeleteFunc(slices.Concat(archived, jobs), func(j api.Job) bool { return j.ID > upTo })
		slices.SortStableFunc(jobs, func(a, b api.Job) int { return cmp.Compare(a.ID, b.ID) })
		jobs = slices.CompactFunc(jobs, func(a, b api.Job) bool { return a.ID == b.ID })
	}
	page := new(api.Page)
	for size := 0; len(page.Jobs) < len(jobs) && size < pageBytes; {
		j := jobs[len(page.Jobs)].Copy()
		j.Inputs = nil
		for i := range j.Parts {
			j.Parts[i].Result = j.Parts[i].Result.Brief()
		}
		page.Jobs, size = append(page.Jobs, j), size+sizeOf(&j)
	}
	g.present(page.Jobs)
	return page, nil
}

// listArchived returns the first archived jobs in a range, and the id up to which
// they are all.
func (g *grid) listArchived(ctx context.Context, after, last api.ID) (jobs []api.Job, upTo api.ID, err error) {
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
					jobs = append(jobs, *j)
				}
			}
		}
	}
	return jobs, last, err
}

// present makes copies of jobs fit to show: it says why they wait, and hides their environment.
func (g *grid) present(jobs []api.Job) {
	g.mu.Lock()
	defer g.mu.Unlock()
	fits := g.newFitting(time.Now())
	for i := range jobs {
		j := &jobs[i]
		if j.IsTask() {
			g.presentTask(j)
		} else if p := g.door.inside[j.ID]; j.State == api.Queued && p != nil && !p.over {
			j.Site, j.Reason = p.site, g.whyInside(p)
		} else if j.State == api.Queued {
			j.Reason = g.whyOutside(j, fits)
		}
		if j.Real() {
			command := *j.Spec.Command
			command.Env, j.Spec.Command = nil, &command
		}
	}
}

const whyDelayed = "its submit time has not come"

// whyInside says why a job waits among the actors.
func (g *grid) whyInside(p *passage) string {
	if p.job.Spec.Submit > 0 && p.arrival > g.Pacer.Now() {
		return whyDelayed
	}
	return cmp.Or(p.why, "its scheduler has not placed it yet")
}

// whyOutside says why a job waits at the door.
func (g *grid) whyOutside(j *api.Job, fits *fitting) string {
	switch {
	case g.quarantined(j):
		return "it may have crashed an actor, and such jobs enter one at a time"
	case !j.Real() && g.misdirected(&j.Spec, nil) != "":
		return "the grid's present scenario does not have " + string(j.Spec.To)
	case !j.Real():
	case delayed(j, fits.now):
		return whyDelayed
	case g.paused != "":
		return g.paused
	case fits.sites(j, false) == nil:
		return g.whyUnfit(j, fits.now)
	case fits.sitesNow(j) == nil:
		return "the workers that can take it are busy"
	}
	if ahead, _ := g.door.place(j); ahead > 0 || len(g.door.queued) > 0 {
		return "earlier jobs were still queued"
	}
	return "its scheduler has not seen it yet"
}

func (g *grid) whyUnfit(j *api.Job, now time.Time) string {
	var available, fit int
	var excuse string
	only := j.Spec.Command.Sites
	if j.Spec.To.Role() == "batch" {
		only = []string{j.Spec.To.Name()}
	}
	for _, w := range g.workers {
		if w.gone || len(only) > 0 && !slices.Contains(only, w.site) {
			continue
		}
		if why := g.unavailable(w, now); why != "" {
			excuse = max(excuse, fmt.Sprintf(": %s takes no jobs because %s", w.machine.Host, why))
		} else if available += w.machine.Slots; g.takes(w, j, now) {
			fit += w.machine.Slots
		}
	}
	switch {
	case available == 0 && excuse == "" && len(only) > 0:
		return "there is no worker at site " + strings.Join(only, " or ")
	case available == 0 && excuse == "":
		return "no worker has joined; gridstage token --site NAME gives a token for one"
	case available == 0:
		return "no worker is available" + excuse
	case fit < j.Spec.Nodes && available >= j.Spec.Nodes && j.Spec.Walltime == 0:
		return "it has no walltime, and the workers have a limited lifetime"
	case fit < j.Spec.Nodes && available >= j.Spec.Nodes:
		return "its walltime is longer than the workers have left"
	case fit < j.Spec.Nodes:
		return fmt.Sprintf("it needs %d nodes, and the workers have %d", j.Spec.Nodes, available)
	}
	return "too few nodes of one site were free"
}

func (g *grid) awaitJobs(ctx context.Context, _ api.Grant, s *api.Selection) (*api.Selection, error) {
	ctx, cancel := context.WithTimeout(ctx, longPoll)
	defer cancel()
	g.mu.Lock()
	defer g.mu.Unlock()
	left := s.Jobs
	for len(left) > 0 {
		if g.book.open(left[0]) == nil {
			left = left[1:]
		} else if !g.await(ctx, &g.ended) {
			break
		}
	}
	return &api.Selection{Jobs: slices.DeleteFunc(left, func(id api.ID) bool { return g.book.open(id) == nil })}, nil
}

// readLog answers with nothing for an attempt that is not the job's last.
func (g *grid) readLog(ctx context.Context, _ api.Grant, r *api.LogRequest) (*api.Log, error) {
	j, err := (&finder{grid: g}).find(ctx, r.Part.Job)
	switch {
	case err != nil || j == nil:
		return nil, cmp.Or(err, g.errNoJob(r.Part.Job))
	case r.Offset < 0 || r.Part.Rank < 0:
		return nil, errors.New("the request is malformed")
	case r.Part.Attempt != j.Attempt || r.Part.Rank >= len(j.Parts):
		return &api.Log{}, nil
	}
	switch part := j.Parts[r.Part.Rank]; {
	case part.Result != nil:
		return &api.Log{Whole: part.Result.Log(r.Stderr)}, nil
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
