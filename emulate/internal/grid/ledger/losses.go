package ledger

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

const (
	lossesSubject  = "losses"
	checkedSubject = "checked"
	// leastJobSize is less than any job takes in a record.
	leastJobSize = 32
	// namedRanges is how many ranges of ids a sentence lists.
	namedRanges = 20
)

// A Loss is damage that was found in the store.
type Loss struct {
	Found api.Stamp `msgpack:"found"`
	// Text says what is lost, and what to do about it.
	Text string `msgpack:"text"`
	// The records of jobs from First to Last may be gone for this reason.
	First api.ID `msgpack:"first"`
	Last  api.ID `msgpack:"last"`
}

type losses struct {
	mu   sync.Mutex
	list []Loss
	// changes counts those of the list, of which saved are stored.
	changes, saved int
}

func lostPage(page uint64) Loss {
	first, last := api.ID(max(1, page*PageSize)), api.ID((page+1)*PageSize-1)
	return Loss{First: first, Last: last, Text: fmt.Sprintf(
		"a page of the archive is damaged, with the ended jobs among %v-%v that are no longer listed; submit them again", first, last)}
}

func lostBatch(name string) Loss {
	return Loss{Text: fmt.Sprintf("the list of the jobs of batch %s is damaged; fetch them by their ids, or submit it again", name)}
}

// NoteLoss logs a loss that is not known yet, and adds it to Losses.
func (l *Ledger) NoteLoss(loss Loss) {
	l.losses.mu.Lock()
	defer l.losses.mu.Unlock()
	if slices.ContainsFunc(l.losses.list, func(known Loss) bool { return known.Text == loss.Text }) {
		return
	}
	l.store.log.Warn(loss.Text)
	loss.Found = api.Now()
	l.losses.list = append(l.losses.list, loss)
	l.losses.changes++
}

// Losses lists the damage that has been found, oldest first.
func (l *Ledger) Losses() []Loss {
	l.losses.mu.Lock()
	defer l.losses.mu.Unlock()
	return slices.Clone(l.losses.list)
}

// ForgetLosses drops those that were found up to cutoff.
func (l *Ledger) ForgetLosses(ctx context.Context, cutoff api.Stamp) error {
	l.losses.mu.Lock()
	before := len(l.losses.list)
	l.losses.list = slices.DeleteFunc(l.losses.list, func(loss Loss) bool { return loss.Found <= cutoff })
	l.losses.changes += before - len(l.losses.list)
	l.losses.mu.Unlock()
	return l.SaveLosses(ctx)
}

// SaveLosses stores Losses, as each checkpoint does.
func (l *Ledger) SaveLosses(ctx context.Context) error {
	l.losses.mu.Lock()
	changes, saved := l.losses.changes, l.losses.saved
	l.losses.mu.Unlock()
	if changes == saved {
		return nil
	}
	if err := rewrite(ctx, l, lossesSubject, lostLosses, func([]Loss) []Loss { return l.Losses() }); err != nil {
		return err
	}
	l.losses.mu.Lock()
	defer l.losses.mu.Unlock()
	l.losses.saved = max(l.losses.saved, changes)
	return nil
}

var lostLosses = Loss{Text: "the list of earlier losses is damaged"}

func (l *Ledger) loadLosses(ctx context.Context) error {
	stored, _, err := load[Loss](ctx, l, lossesSubject, lostLosses)
	l.losses.list = append(l.losses.list, stored...)
	return err
}

// Checked reports whether MarkChecked has been called for this ledger.
func (l *Ledger) Checked(ctx context.Context) (bool, error) {
	r, err := l.store.last(ctx, checkedSubject)
	return r != nil, err
}

// MarkChecked notes that all that the first release may have damaged has been read.
func (l *Ledger) MarkChecked(ctx context.Context) error {
	_, err := l.put(ctx, checkedSubject, 0, api.Now(), true)
	return err
}

// journalDamage works out from the sound changes of a journal what the damaged ones held.
type journalDamage struct {
	epoch  uint64
	lastID api.ID
	// gaps are the ids that the damaged records may have given out. The last has no
	// end until a sound change follows. Meanwhile unbounded counts the damaged bytes.
	gaps      []Loss
	unbounded int
	// seen has the jobs of the sound changes after the first damage.
	seen map[api.ID]bool
}

func (d *journalDamage) skip(r *record) {
	if d.unbounded == 0 {
		d.gaps = append(d.gaps, Loss{First: d.lastID + 1, Text: fmt.Sprintf("record %d of the journal is damaged", r.seq)})
	}
	if d.seen == nil {
		d.seen = map[api.ID]bool{}
	}
	d.unbounded += max(r.size, leastJobSize)
}

func (d *journalDamage) see(c *Change) {
	if d.unbounded > 0 {
		d.gaps[len(d.gaps)-1].Last, d.unbounded = c.LastID, 0
	}
	d.epoch, d.lastID = c.Epoch, c.LastID
	if d.seen != nil {
		for _, j := range c.Jobs {
			d.seen[j.ID] = true
		}
	}
}

// settle names the jobs that damaged records have taken along. If the journal ends
// in damage, it also passes over every id that users may have been told.
func (l *Ledger) settle(ctx context.Context, d *journalDamage, apply func(*Change)) error {
	if len(d.gaps) == 0 {
		return nil
	}
	archived, err := l.noteArchived(ctx, d.seen)
	if err != nil {
		return err
	}
	if d.unbounded > 0 {
		lastID := max(d.lastID, archived) + api.ID(d.unbounded/leastJobSize)
		apply(&Change{Epoch: d.epoch, LastID: lastID})
		d.gaps[len(d.gaps)-1].Last = lastID
	}
	for _, gap := range d.gaps {
		if missing := missingRanges(gap.First, gap.Last, d.seen); missing != "" {
			gap.Text += fmt.Sprintf(", and any jobs that had the ids %s are lost; submit them again", missing)
		}
		gap.Text += "; jobs whose end it recorded run again"
		l.NoteLoss(gap)
	}
	return nil
}

// noteArchived adds the archived jobs to seen, and returns the last id that a page may have.
func (l *Ledger) noteArchived(ctx context.Context, seen map[api.ID]bool) (last api.ID, err error) {
	pages, err := l.Pages(ctx)
	for i := 0; i < len(pages) && err == nil; i++ {
		var jobs []*api.Job
		jobs, err = l.Page(ctx, pages[i])
		for _, j := range jobs {
			seen[j.ID] = true
		}
		last = lostPage(pages[i]).Last
	}
	return last, err
}

func missingRanges(first, last api.ID, seen map[api.ID]bool) string {
	var missing []api.ID
	for id := first; id <= last; id++ {
		if !seen[id] {
			missing = append(missing, id)
		}
	}
	return Ranges(missing)
}

// Ranges writes ascending ids as in "1-4, 7". A long list is cut short.
func Ranges(ids []api.ID) string {
	var ranges []string
	for len(ids) > 0 && len(ranges) < namedRanges {
		n := 1
		for n < len(ids) && ids[n] == ids[n-1]+1 {
			n++
		}
		text := ids[0].String()
		if n > 1 {
			text += "-" + ids[n-1].String()
		}
		ranges, ids = append(ranges, text), ids[n:]
	}
	if len(ids) > 0 {
		ranges = append(ranges, fmt.Sprintf("and %d more up to %v", len(ids), ids[len(ids)-1]))
	}
	return strings.Join(ranges, ", ")
}
