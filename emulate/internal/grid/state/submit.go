package state

import (
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
)

// keptReceipts is how many submissions may come between one whose answer was
// lost and its repetition.
const keptReceipts = 1024

func (t *jobTable) keep(receipts ...ledger.Receipt) {
	t.receipts = append(t.receipts, receipts...)
	t.receipts = t.receipts[max(0, len(t.receipts)-keptReceipts):]
}

// Receipt says which new jobs a submission has made, if it was accepted lately.
func (s *State) Receipt(nonce string) (ledger.Receipt, bool) {
	if i := slices.IndexFunc(s.jobs.receipts, func(r ledger.Receipt) bool { return r.Nonce == nonce }); i >= 0 {
		return s.jobs.receipts[i], true
	}
	return ledger.Receipt{}, false
}

// accept makes a job of each request that has none, unless it has done so before.
func (s *State) accept(e Submitted) {
	if _, repeated := s.Receipt(e.Nonce); repeated {
		return
	}
	receipt := ledger.Receipt{Nonce: e.Nonce, First: s.jobs.lastID + 1}
	members := slices.Clone(e.Others)
	for i, id := range e.Reused {
		if id == 0 {
			j := s.create(&api.Job{Batch: e.Batch, Request: e.Jobs[i]})
			s.link(j, members[len(e.Others):], e.Archived)
			if e.Study != nil {
				j.Study = receipt.First
			} else {
				s.admit(j)
			}
			s.notify(j.ID, "submitted")
			id = j.ID
			receipt.Count++
		}
		members = append(members, id)
	}
	s.jobs.keep(receipt)
	change := s.change()
	change.Receipts = append(change.Receipts, receipt)
	if e.Batch != "" {
		slices.Sort(members)
		batch := api.Batch{Name: e.Batch, Jobs: members}
		s.jobs.batches[e.Batch], change.Batches = &batch, append(change.Batches, batch)
	}
	if e.Study != nil && receipt.Count > 0 {
		study := e.Study.Copy()
		study.ID, study.Tasks = receipt.First, receipt.Count
		s.beginStudy(&study)
	}
}
