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
	"errors"
	"sync"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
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
	Jobs     []*api.Job  `msgpack:"jobs"`
	Batches  []api.Batch `msgpack:"batches"`
	Receipts []Receipt   `msgpack:"receipts"`
	// Studies, and the Observations of each application, stay in the journal.
	Studies      []api.Study             `msgpack:"studies"`
	Observations []protocol.Observations `msgpack:"observations"`
	// So do Usage and Drains.
	Usage  []api.Usage `msgpack:"usage"`
	Drains []api.Drain `msgpack:"drains"`
	// Date is how far the virtual calendar of a stand-in for Slurm has come.
	Date standin.Date `msgpack:"date"`
}

// Receipt says that a submission was accepted, and which new jobs it made.
type Receipt struct {
	Nonce string `msgpack:"nonce"`
	First api.ID `msgpack:"first"`
	Count int    `msgpack:"count"`
}

// Config says where and how a ledger is kept.
type Config struct {
	Grid string
	// Replicas and MaxBytes are those of the streams. Zero leaves them as they are.
	// New streams then have no limit, and three replicas unless the server is alone.
	Replicas int
	MaxBytes int64
	// Reserve is for a store with limits: see HoldReserve.
	Reserve bool
	// Blocked, if set, says why the server cannot write. A server whose disk is
	// full does not answer a write at all.
	Blocked func() error
	Log     *zap.Logger
}

// Ledger is safe for concurrent use, but for Append and Due. Its methods wait
// while the store is out of reach, and return ErrFull when it has no room.
type Ledger struct {
	store   *store
	files   files
	reserve reserve
	losses  losses
	// rewriting is held to replace a record of the archive.
	rewriting sync.Mutex

	last uint64 // of the journal
	// These describe the journal: the checkpoint, and what came after.
	wholeBytes, bytes, changes int
	objects                    []string
	// dueBytes is checkpointBytes, or less in a small stream.
	dueBytes int
	damaged  bool
}

// Open passes the journal to apply, change by change, and leaves out what is
// damaged: see Losses. The caller should then Append a new epoch, which fences
// off any clock that is still running.
func Open(ctx context.Context, conn *nats.Conn, c Config, apply func(*Change)) (*Ledger, error) {
	if c.Blocked == nil {
		c.Blocked = func() error { return nil }
	}
	s, err := openStore(ctx, conn, &c)
	if err != nil {
		return nil, err
	}
	l := &Ledger{store: s, files: files{pins: map[string]*pin{}}, reserve: reserve{wanted: c.Reserve}, dueBytes: checkpointBytes}
	if limit := s.records.CachedInfo().Config.MaxBytes; limit > 0 {
		l.dueBytes = int(min(checkpointBytes, limit/8))
	}
	if err := l.loadLosses(ctx); err != nil {
		return nil, err
	}
	return l, l.replay(ctx, apply)
}

func (l *Ledger) replay(ctx context.Context, apply func(*Change)) error {
	var damage journalDamage
	for {
		r, err := l.store.next(ctx, journalSubject, l.last)
		if err != nil {
			return err
		}
		if r == nil {
			return l.settle(ctx, &damage, apply)
		}
		var change Change
		switch err := l.store.value(ctx, r, &change); {
		case errors.Is(err, ErrLost):
			l.note(r, false)
			l.damaged = true
			damage.skip(r)
		case err != nil:
			return err
		default:
			l.note(r, change.Whole)
			damage.see(&change)
			apply(&change)
		}
	}
}

func (l *Ledger) note(r *record, whole bool) {
	l.last, l.bytes, l.changes = r.seq, l.bytes+r.size, l.changes+1
	if whole {
		l.wholeBytes, l.bytes, l.changes, l.damaged = r.size, 0, 0, false
	}
	if r.Object != "" {
		l.objects = append(l.objects, r.Object)
	}
}

// Append returns when a change is stored. It is a compare-and-set on the whole
// journal: if anyone else has written since we did, it fails. After ErrFull the
// change may be stored or not. Append it again, before any later one; a
// checkpoint may also be given up.
func (l *Ledger) Append(ctx context.Context, change *Change) error {
	if change.Whole {
		// The checkpoint takes the damaged records away.
		if err := l.SaveLosses(ctx); err != nil {
			return err
		}
	}
	r, err := l.put(ctx, journalSubject, l.last, change, false)
	if err != nil {
		return err
	}
	obsolete := len(l.objects)
	l.note(r, change.Whole)
	if !change.Whole {
		return nil
	}
	if err := l.store.dropRecords(ctx, journalSubject, r.seq, l.objects[:obsolete]...); err != nil {
		return unlessFull(err) // the next checkpoint drops them
	}
	l.objects = l.objects[obsolete:]
	return nil
}

// Due reports whether it is time for a checkpoint.
func (l *Ledger) Due() bool {
	return l.damaged || l.bytes > l.wholeBytes && (l.changes >= checkpointChanges || l.bytes >= l.dueBytes)
}
