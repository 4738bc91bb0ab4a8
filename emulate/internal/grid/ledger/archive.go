package ledger

import (
	"cmp"
	"context"
	"encoding/hex"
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

// Page returns the archived jobs of a page, by id.
func (l *Ledger) Page(ctx context.Context, page uint64) ([]api.Job, error) {
	return read[api.Job](ctx, l, pageSubject(page))
}

// Pages lists the pages that have jobs, in order.
func (l *Ledger) Pages(ctx context.Context) ([]uint64, error) {
	subjects, err := l.store.subjects(ctx, "page.*")
	var pages []uint64
	for _, subject := range subjects {
		if page, err := strconv.ParseUint(strings.TrimPrefix(subject, "page."), 10, 64); err == nil {
			pages = append(pages, page)
		}
	}
	slices.Sort(pages)
	return pages, err
}

// Batch returns the jobs of an archived batch, or nil.
func (l *Ledger) Batch(ctx context.Context, name string) ([]api.ID, error) {
	return read[api.ID](ctx, l, batchSubject(name))
}

// Archive stores jobs that have ended, which ascend by id, and batches.
func (l *Ledger) Archive(ctx context.Context, jobs []api.Job, batches []api.Batch) error {
	for len(jobs) > 0 {
		page, n := PageOf(jobs[0].ID), 1
		for n < len(jobs) && PageOf(jobs[n].ID) == page {
			n++
		}
		err := rewrite(ctx, l, pageSubject(page), func(old []api.Job) []api.Job {
			// A crash before the checkpoint has the same jobs archived again.
			all := slices.Concat(jobs[:n], old)
			slices.SortStableFunc(all, func(a, b api.Job) int { return cmp.Compare(a.ID, b.ID) })
			return slices.CompactFunc(all, func(a, b api.Job) bool { return a.ID == b.ID })
		})
		if err != nil {
			return err
		}
		jobs = jobs[n:]
	}
	for _, batch := range batches {
		if err := rewrite(ctx, l, batchSubject(batch.Name), func([]api.ID) []api.ID { return batch.Jobs }); err != nil {
			return err
		}
	}
	return nil
}

// Forget removes the jobs of a page for which drop is true.
func (l *Ledger) Forget(ctx context.Context, page uint64, drop func(api.Job) bool) error {
	return rewrite(ctx, l, pageSubject(page), func(jobs []api.Job) []api.Job { return slices.DeleteFunc(jobs, drop) })
}

// ForgetBatch removes a batch, and not its jobs.
func (l *Ledger) ForgetBatch(ctx context.Context, name string) error {
	return rewrite(ctx, l, batchSubject(name), func([]api.ID) []api.ID { return nil })
}

func read[T any](ctx context.Context, l *Ledger, subject string) ([]T, error) {
	l.archiving.RLock()
	defer l.archiving.RUnlock()
	list, _, err := load[T](ctx, l.store, subject)
	return list, err
}

// load returns the list under a subject and its record, which is empty if there is none.
func load[T any](ctx context.Context, s *store, subject string) (list []T, r *record, err error) {
	if r, err = s.last(ctx, subject); err != nil || r == nil {
		return nil, &record{}, err
	}
	_, err = s.value(ctx, r, &list)
	return list, r, err
}

func rewrite[T any](ctx context.Context, l *Ledger, subject string, change func([]T) []T) error {
	l.archiving.Lock()
	defer l.archiving.Unlock()
	list, old, err := load[T](ctx, l.store, subject)
	if err != nil {
		return err
	}
	if list = change(list); len(list) == 0 {
		if old.seq == 0 {
			return nil
		}
		return l.store.purge(ctx, subject, old.seq+1, old.Object)
	}
	if _, _, err := l.store.put(ctx, subject, old.seq, list, true); err != nil {
		return err
	}
	return l.store.deleteObject(ctx, old.Object)
}
