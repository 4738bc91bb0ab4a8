// Package ledger is what a standing grid remembers, in JetStream: a journal of
// the jobs that are under way, an archive of those that have ended, and their
// files. It holds facts and no decisions, so any release can go on from it. It
// does not know what a job's state means.
//
// A start reads only the journal, which begins at the last checkpoint. Its
// length depends on the jobs under way, and not on the age of the grid.
package ledger

import (
	"context"
	"sync"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

const (
	journalSubject = "journal"
	// A checkpoint is due after this many changes or bytes, once they also
	// outweigh the last checkpoint.
	checkpointChanges = 2048
	checkpointBytes   = 4 << 20
)

// Change is one atomic step of the journal. Each record in it replaces any
// earlier one of that job or batch.
type Change struct {
	// Whole marks a checkpoint, which replaces all earlier changes.
	Whole    bool        `msgpack:"whole"`
	Epoch    uint64      `msgpack:"epoch"`
	LastID   api.ID      `msgpack:"last_id"`
	Jobs     []api.Job   `msgpack:"jobs"`
	Batches  []api.Batch `msgpack:"batches"`
	Receipts []Receipt   `msgpack:"receipts"`
	// Studies, and the Observations of each application, stay in the journal.
	Studies      []api.Study             `msgpack:"studies"`
	Observations []protocol.Observations `msgpack:"observations"`
}

// Receipt says that a submission was accepted, and which new jobs it made.
type Receipt struct {
	Nonce string `msgpack:"nonce"`
	First api.ID `msgpack:"first"`
	Count int    `msgpack:"count"`
}

// Ledger is safe for concurrent use, but for Append and Due.
type Ledger struct {
	store *store
	files files
	// archiving keeps a reader from a record whose object is being replaced.
	archiving sync.RWMutex

	last uint64 // of the journal
	// These describe the journal: the checkpoint, and what came after.
	wholeBytes, bytes, changes int
	objects                    []string
}

// Open passes the journal to apply, change by change. The caller should then
// Append a new epoch, which fences off any clock that is still running.
func Open(ctx context.Context, conn *nats.Conn, grid string, log *zap.Logger, apply func(*Change)) (*Ledger, error) {
	s, err := openStore(ctx, conn, grid, log)
	if err != nil {
		return nil, err
	}
	l := &Ledger{store: s}
	for {
		r, err := s.next(ctx, journalSubject, l.last)
		if err != nil || r == nil {
			return l, err
		}
		var change Change
		size, err := s.value(ctx, r, &change)
		if err != nil {
			return nil, err
		}
		l.note(r, size, change.Whole)
		apply(&change)
	}
}

func (l *Ledger) note(r *record, size int, whole bool) {
	l.last, l.bytes, l.changes = r.seq, l.bytes+size, l.changes+1
	if whole {
		l.wholeBytes, l.bytes, l.changes = size, 0, 0
	}
	if r.Object != "" {
		l.objects = append(l.objects, r.Object)
	}
}

// Append returns when a change is on disk. It is a compare-and-set on the whole
// journal: if anyone else has written since we did, it fails.
func (l *Ledger) Append(ctx context.Context, change *Change) error {
	r, size, err := l.store.put(ctx, journalSubject, l.last, change, false)
	if err != nil {
		return err
	}
	var obsolete []string
	if change.Whole {
		obsolete, l.objects = l.objects, nil
	}
	if l.note(r, size, change.Whole); !change.Whole {
		return nil
	}
	return l.store.purge(ctx, journalSubject, r.seq, obsolete...)
}

// Due reports whether it is time for a checkpoint.
func (l *Ledger) Due() bool {
	return l.bytes > l.wholeBytes && (l.changes >= checkpointChanges || l.bytes >= checkpointBytes)
}
