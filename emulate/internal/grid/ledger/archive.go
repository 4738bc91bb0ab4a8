package ledger

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

// PageSize is how many consecutive ids share a page of the archive. JetStream
// keeps every subject in memory, so a subject for each job would not do.
const PageSize = 256

// PageOf returns the number of the page that has a job.
func PageOf(id api.ID) uint64 { return uint64(id) / PageSize }

func pageSubject(page uint64) string { return "page." + strconv.FormatUint(page, 10) }

func batchSubject(name string) string { return "batch." + hex.EncodeToString([]byte(name)) }

// Page returns the archived jobs of a page, by id. A damaged page has none: see Losses.
func (l *Ledger) Page(ctx context.Context, page uint64) ([]*api.Job, error) {
	jobs, _, err := load[*api.Job](ctx, l, pageSubject(page), lostPage(page))
	return jobs, err
}

// Pages lists the pages that have jobs, in order.
func (l *Ledger) Pages(ctx context.Context) ([]uint64, error) {
	subjects, err := l.store.subjects(ctx, l.store.records, l.store.prefix+"page.*")
	var pages []uint64
	for subject := range subjects {
		if page, err := strconv.ParseUint(strings.TrimPrefix(subject, l.store.prefix+"page."), 10, 64); err == nil {
			pages = append(pages, page)
		}
	}
	slices.Sort(pages)
	return pages, err
}

// Batch returns the jobs of an archived batch, or nil.
func (l *Ledger) Batch(ctx context.Context, name string) ([]api.ID, error) {
	ids, _, err := load[api.ID](ctx, l, batchSubject(name), lostBatch(name))
	return ids, err
}

// Archive stores jobs that have ended, which ascend by id, and batches. Each
// replaces any earlier record of it.
func (l *Ledger) Archive(ctx context.Context, jobs []*api.Job, batches []api.Batch) error {
	for len(jobs) > 0 {
		page, n := PageOf(jobs[0].ID), 1
		for n < len(jobs) && PageOf(jobs[n].ID) == page {
			n++
		}
		err := rewrite(ctx, l, pageSubject(page), lostPage(page), func(old []*api.Job) []*api.Job {
			all := slices.Concat(jobs[:n], old)
			slices.SortStableFunc(all, func(a, b *api.Job) int { return cmp.Compare(a.ID, b.ID) })
			return slices.CompactFunc(all, func(a, b *api.Job) bool { return a.ID == b.ID })
		})
		if err != nil {
			return err
		}
		jobs = jobs[n:]
	}
	for _, batch := range batches {
		if err := l.putBatch(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// Forget removes the jobs of a page for which drop is true. It needs room only if some stay.
func (l *Ledger) Forget(ctx context.Context, page uint64, drop func(*api.Job) bool) error {
	return rewrite(ctx, l, pageSubject(page), lostPage(page), func(jobs []*api.Job) []*api.Job { return slices.DeleteFunc(jobs, drop) })
}

// ForgetBatch removes a batch, and not its jobs.
func (l *Ledger) ForgetBatch(ctx context.Context, name string) error {
	return l.putBatch(ctx, api.Batch{Name: name})
}

func (l *Ledger) putBatch(ctx context.Context, batch api.Batch) error {
	return rewrite(ctx, l, batchSubject(batch.Name), lostBatch(batch.Name), func([]api.ID) []api.ID { return batch.Jobs })
}

// load returns the list under a subject and its record, which is empty if there
// is none. A damaged list is taken to be empty, and is noted as that loss.
func load[T any](ctx context.Context, l *Ledger, subject string, loss Loss) ([]T, *record, error) {
	for unreadable := uint64(0); ; {
		r, err := l.store.last(ctx, subject)
		switch {
		case r == nil:
			return nil, &record{}, err
		case r.seq == unreadable:
			l.NoteLoss(loss)
			return nil, r, nil
		}
		var list []T
		if err := l.store.value(ctx, r, &list); !errors.Is(err, ErrLost) {
			return list, r, err
		}
		unreadable = r.seq // it may just have been replaced, and its object deleted
	}
}

func rewrite[T any](ctx context.Context, l *Ledger, subject string, loss Loss, change func([]T) []T) error {
	l.rewriting.Lock()
	defer l.rewriting.Unlock()
	list, old, err := load[T](ctx, l, subject, loss)
	if err != nil {
		return err
	}
	list = change(list)
	switch {
	case len(list) == 0 && old.seq == 0:
		return nil
	case len(list) == 0:
		return l.store.dropRecords(ctx, subject, old.seq+1, old.Object)
	}
	if _, err := l.put(ctx, subject, old.seq, list, true); err != nil {
		return err
	}
	return l.store.deleteObject(ctx, old.Object)
}
