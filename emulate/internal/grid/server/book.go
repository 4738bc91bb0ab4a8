package server

import (
	"cmp"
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
		b.jobs[job.ID] = job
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
		c.Jobs = append(c.Jobs, new(j.Copy()))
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

// snapshot returns copies of the jobs by id, as they are now.
func (b *book) snapshot() []*api.Job {
	jobs := b.sorted()
	for i, j := range jobs {
		jobs[i] = new(j.Copy())
	}
	return jobs
}

// split copies the book into what a checkpoint keeps and what it archives.
func (b *book) split() (whole, past *ledger.Change) {
	whole = &ledger.Change{Whole: true, Epoch: b.epoch, LastID: b.lastID, Receipts: slices.Clone(b.receipts)}
	past = new(ledger.Change)
	for _, j := range b.snapshot() {
		if j.Ended() {
			past.Jobs = append(past.Jobs, j)
		} else {
			whole.Jobs = append(whole.Jobs, j)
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

// forget drops what a checkpoint has archived.
func (b *book) forget(past *ledger.Change) {
	for _, j := range past.Jobs {
		delete(b.jobs, j.ID)
	}
	for _, batch := range past.Batches {
		if slices.Equal(b.batches[batch.Name].Jobs, batch.Jobs) {
			delete(b.batches, batch.Name)
		}
	}
}
