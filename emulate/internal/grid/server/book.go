package server

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
	"github.com/gridstage/gridstage/protocol"
)

// keptReceipts is how many submissions may come between one whose answer was
// lost and its repetition.
const keptReceipts = 1024

// A book is the journal in memory: the jobs under way, and what has ended since
// the last checkpoint. It may be ahead of the disk.
type book struct {
	epoch    uint64
	lastID   api.ID
	jobs     map[api.ID]*api.Job
	batches  map[string]*api.Batch
	receipts []ledger.Receipt

	studies      map[api.ID]*api.Study
	observations map[string]*protocol.Observations

	// unsaved and dirty are what the next change will hold.
	unsaved *ledger.Change
	dirty   map[api.ID]*api.Job
}

func newBook() book {
	return book{
		jobs: map[api.ID]*api.Job{}, batches: map[string]*api.Batch{}, dirty: map[api.ID]*api.Job{},
		studies: map[api.ID]*api.Study{}, observations: map[string]*protocol.Observations{},
	}
}

// apply takes a change that is read from the journal.
func (b *book) apply(c *ledger.Change) {
	if c.Whole {
		*b = newBook()
	}
	b.epoch, b.lastID = c.Epoch, c.LastID
	for _, job := range c.Jobs {
		b.jobs[job.ID] = &job
	}
	for _, batch := range c.Batches {
		b.batches[batch.Name] = &batch
	}
	for _, study := range c.Studies {
		b.putStudy(&study)
	}
	for _, o := range c.Observations {
		b.observations[o.Application] = &o
	}
	b.keep(c.Receipts...)
}

func (b *book) keep(receipts ...ledger.Receipt) {
	b.receipts = append(b.receipts, receipts...)
	b.receipts = b.receipts[max(0, len(b.receipts)-keptReceipts):]
}

// receipt returns that of a submission, if it was accepted lately.
func (b *book) receipt(nonce string) (ledger.Receipt, bool) {
	if i := slices.IndexFunc(b.receipts, func(r ledger.Receipt) bool { return r.Nonce == nonce }); i >= 0 {
		return b.receipts[i], true
	}
	return ledger.Receipt{}, false
}

// pending returns the change that the next commit will write.
func (b *book) pending() *ledger.Change {
	if b.unsaved == nil {
		b.unsaved = new(ledger.Change)
	}
	return b.unsaved
}

// touch notes that a job has changed.
func (b *book) touch(j *api.Job) {
	b.pending()
	b.dirty[j.ID] = j
}

// take returns what is not yet on disk, or nil.
func (b *book) take() *ledger.Change {
	c := b.unsaved
	if c == nil {
		return nil
	}
	c.Epoch, c.LastID = b.epoch, b.lastID
	for _, j := range b.dirty {
		c.Jobs = append(c.Jobs, j.Copy())
	}
	b.unsaved, b.dirty = nil, map[api.ID]*api.Job{}
	return c
}

// sorted returns the jobs by id.
func (b *book) sorted() []*api.Job {
	return slices.SortedFunc(maps.Values(b.jobs), func(x, y *api.Job) int { return cmp.Compare(x.ID, y.ID) })
}

// open returns the job with an id, if it has not ended.
func (b *book) open(id api.ID) *api.Job {
	if j := b.jobs[id]; j != nil && !j.Ended() {
		return j
	}
	return nil
}

// commit returns when all that has changed so far is on disk. Those who call it
// at about the same time share one write, so a result and the job that takes its
// slot cost a single sync. An error stops the grid.
func (g *grid) commit() error { return g.save(false) }

// save is commit, and may force a checkpoint. To force one, hold g.archiving.
func (g *grid) save(checkpoint bool) (err error) {
	g.storing.Lock()
	defer g.storing.Unlock()
	if g.life.Err() != nil {
		return context.Cause(g.life)
	}
	if !checkpoint && g.ledger.Due() && g.archiving.TryLock() {
		defer g.archiving.Unlock()
		checkpoint = true
	}
	var whole, past *ledger.Change
	g.mu.Lock()
	change := g.book.take()
	if checkpoint {
		whole, past = g.book.split()
	}
	g.mu.Unlock()

	if change != nil {
		err = g.ledger.Append(g.life, change)
	}
	if err == nil && checkpoint {
		err = g.checkpoint(whole, past)
	}
	if err != nil {
		g.stop(err)
	}
	return err
}

// split copies the book into what a checkpoint keeps and what it archives.
func (b *book) split() (whole, past *ledger.Change) {
	whole = &ledger.Change{Whole: true, Epoch: b.epoch, LastID: b.lastID, Receipts: slices.Clone(b.receipts)}
	past = new(ledger.Change)
	for _, j := range b.sorted() {
		if j.Ended() {
			past.Jobs = append(past.Jobs, j.Copy())
		} else {
			whole.Jobs = append(whole.Jobs, j.Copy())
		}
	}
	for _, batch := range b.batches {
		past.Batches = append(past.Batches, *batch)
	}
	for _, study := range b.studies {
		whole.Studies = append(whole.Studies, study.Copy())
	}
	for _, o := range b.observations {
		whole.Observations = append(whole.Observations, *o)
	}
	return whole, past
}

// checkpoint archives first and forgets last, so that a job is always somewhere.
func (g *grid) checkpoint(whole, past *ledger.Change) error {
	if err := g.ledger.Archive(g.life, past.Jobs, past.Batches); err != nil {
		return err
	}
	if err := g.ledger.Append(g.life, whole); err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for i := range past.Jobs {
		delete(g.book.jobs, past.Jobs[i].ID)
	}
	for _, batch := range past.Batches {
		if slices.Equal(g.book.batches[batch.Name].Jobs, batch.Jobs) {
			delete(g.book.batches, batch.Name)
		}
	}
	return nil
}

// A finder looks jobs up in the book, and else in the archive.
type finder struct {
	*grid
	archived []api.Job // the page that was read last
}

// find returns a copy of a job, or nil if there is none.
func (f *finder) find(ctx context.Context, id api.ID) (_ *api.Job, err error) {
	f.mu.Lock()
	if j := f.book.jobs[id]; j != nil {
		defer f.mu.Unlock()
		return new(j.Copy()), nil
	}
	f.mu.Unlock()
	search := func() *api.Job {
		if i, ok := slices.BinarySearchFunc(f.archived, id, func(j api.Job, id api.ID) int { return cmp.Compare(j.ID, id) }); ok {
			return &f.archived[i]
		}
		return nil
	}
	if j := search(); j != nil {
		return j, nil
	}
	// A checkpoint may have added to the page since it was read.
	f.archived, err = f.ledger.Page(ctx, ledger.PageOf(id))
	return search(), err
}

// batch returns the jobs of a batch, or nil.
func (g *grid) batch(ctx context.Context, name string) ([]api.ID, error) {
	g.mu.Lock()
	batch := g.book.batches[name]
	g.mu.Unlock()
	if batch != nil {
		return batch.Jobs, nil
	}
	return g.ledger.Batch(ctx, name)
}
