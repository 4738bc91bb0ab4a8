package ledger

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

// The two kinds of object. Beside a chunk there may be empty ones, as
// chunk/NAME/JOB, that tell which jobs have made it. They go when it does.
const (
	chunkObjects  = "chunk/"
	recordObjects = "record/"
)

// A Sender stores chunks: either an attempt of a job, or the bearer of a user's token.
type Sender struct {
	Job     api.ID
	Attempt int
	Token   string
}

// A pin keeps a sweep from a chunk that is stored, and that no job refers to yet.
type pin struct {
	at time.Time
	// only is the sender for whom the chunk was made, while nobody else wants it.
	only *Sender
}

type files struct {
	mu       sync.Mutex
	pins     map[string]*pin
	sweeping bool
	// busy holds locks that names share by a hash, so that a chunk is not stored
	// and deleted at once.
	busy [256]sync.Mutex
}

func (f *files) lock(name string) (unlock func()) {
	var n byte
	for i := range len(name) {
		n = 31*n + name[i]
	}
	f.busy[n].Lock()
	return f.busy[n].Unlock
}

// pin notes that a sender wants a chunk, and whether it was made for that sender.
func (f *files) pin(name string, from Sender, made bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	p := &pin{at: time.Now()}
	old := f.pins[name]
	if made || old != nil && old.only != nil && old.only.Job == from.Job && old.only.Token == from.Token {
		p.only = &from
	}
	f.pins[name] = p
}

func (f *files) pinOf(name string) (p pin, pinned bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if found := f.pins[name]; found != nil {
		return *found, true
	}
	return pin{}, false
}

func (f *files) unpin(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.pins, name)
}

// PutChunk stores a chunk, whose name the caller has checked, or mends a damaged
// one. If the store lacks it, room is asked first, and its error returned.
func (l *Ledger) PutChunk(ctx context.Context, from Sender, name string, data []byte, room func() error) error {
	defer l.files.lock(name)()
	old, err := l.store.findObject(ctx, chunkObjects+name)
	if err != nil {
		return err
	}
	// Only reading a chunk shows that it is sound.
	if _, err = l.store.content(ctx, old); errors.Is(err, ErrLost) {
		if err = room(); err == nil {
			err = l.store.putObject(ctx, chunkObjects+name, data, old)
		}
	}
	if err == nil {
		l.files.pin(name, from, old == nil)
	}
	return err
}

// GetChunk reads a chunk, or returns ErrLost.
func (l *Ledger) GetChunk(ctx context.Context, name string) ([]byte, error) {
	data, err := l.store.getObject(ctx, chunkObjects+name)
	if errors.Is(err, ErrLost) {
		// It may just be mended.
		defer l.files.lock(name)()
		data, err = l.store.getObject(ctx, chunkObjects+name)
	}
	return data, chunkError(name, err)
}

func chunkError(name string, err error) error {
	if errors.Is(err, ErrLost) {
		return fmt.Errorf("the stored chunk %.12s is %w", name, err)
	}
	return err
}

// Require returns ErrLost unless the chunks are stored, and keeps them so until they are claimed.
func (l *Ledger) Require(ctx context.Context, chunks []string) error {
	for _, name := range chunks {
		if err := l.require(ctx, name); err != nil {
			return chunkError(name, err)
		}
	}
	return nil
}

func (l *Ledger) require(ctx context.Context, name string) error {
	defer l.files.lock(name)()
	if _, pinned := l.files.pinOf(name); !pinned {
		o, err := l.store.findObject(ctx, chunkObjects+name)
		if err != nil {
			return err
		}
		if o == nil || o.Deleted {
			return ErrLost
		}
	}
	l.files.pin(name, Sender{}, false)
	return nil
}

func creditObject(name string, job api.ID) string { return chunkObjects + name + "/" + job.String() }

// Credit notes that a job has made a chunk that was just put.
func (l *Ledger) Credit(ctx context.Context, name string, job api.ID) error {
	defer l.files.lock(name)()
	old, err := l.store.findObject(ctx, creditObject(name, job))
	if err != nil || old != nil && !old.Deleted {
		return err
	}
	return l.store.putObject(ctx, creditObject(name, job), nil, old)
}

// Credited reports whether a job has made a chunk.
func (l *Ledger) Credited(ctx context.Context, name string, job api.ID) (bool, error) {
	o, err := l.store.findObject(ctx, creditObject(name, job))
	return o != nil && !o.Deleted, err
}

// Claim says that a job now refers to these chunks. It does not wait.
func (l *Ledger) Claim(chunks []string) {
	l.files.mu.Lock()
	defer l.files.mu.Unlock()
	for _, name := range chunks {
		if l.files.sweeping {
			// The sweep may have looked at the jobs already.
			l.files.pins[name] = &pin{at: time.Now()}
		} else {
			delete(l.files.pins, name)
		}
	}
}

// Discard deletes the chunks that were made for a sender alone, and never claimed.
func (l *Ledger) Discard(ctx context.Context, from Sender) error {
	var names []string
	l.files.mu.Lock()
	for name, p := range l.files.pins {
		if p.only != nil && *p.only == from {
			names = append(names, name)
		}
	}
	l.files.mu.Unlock()
	for _, name := range names {
		if err := l.discard(ctx, from, name); err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) discard(ctx context.Context, from Sender, name string) error {
	defer l.files.lock(name)()
	if p, _ := l.files.pinOf(name); p.only == nil || *p.only != from {
		return nil
	}
	l.files.unpin(name)
	return l.store.deleteObject(ctx, chunkObjects+name)
}

// sweepGCPercent bounds the memory of an embedded server during a sweep, which has
// it read every block. A block that it has let go counts as live for three more
// collections, so a heap that may grow by a third or more in each grows with the store.
const sweepGCPercent = 20

// Sweeping says which chunks a sweep deletes.
type Sweeping struct {
	// Mark returns true for each chunk that a job refers to, and false for each
	// that only a forgotten job did.
	Mark func() (map[string]bool, error)
	// Since is when the oldest transfer began that may be under way. Any chunk
	// from before then that no job refers to is left over from one that was given up.
	Since  time.Time
	DryRun bool
}

// Sweep deletes the chunks that jobs no longer need, and returns their size. Sweeps must not overlap.
func (l *Ledger) Sweep(ctx context.Context, s Sweeping) (freed int64, err error) {
	l.files.setSweeping(true)
	defer l.files.setSweeping(false)
	defer debug.SetGCPercent(debug.SetGCPercent(sweepGCPercent))
	needed, err := s.Mark()
	if err != nil {
		return 0, err
	}
	unmet, err := l.store.settledSubjects(ctx)
	if err != nil {
		return 0, err
	}
	for o, err := range l.store.allObjects(ctx) {
		if err != nil {
			return freed, err
		}
		delete(unmet, l.store.infoSubject(o.Name))
		delete(unmet, l.store.pieceSubject(o.NUID))
		name, isChunk := strings.CutPrefix(o.Name, chunkObjects)
		name, _, _ = strings.Cut(name, "/")
		keep, known := needed[name]
		if !isChunk || keep || !known && o.ModTime.After(s.Since) {
			continue
		}
		size, err := l.sweepChunk(ctx, name, o, &s)
		if err != nil {
			return freed, err
		}
		freed += size
	}
	if s.DryRun {
		return freed, nil
	}
	l.files.dropPins(s.Since)
	return freed, l.store.dropLoosePieces(ctx, unmet)
}

// sweepChunk deletes a chunk or a credit for it, unless the chunk was wanted lately.
func (l *Ledger) sweepChunk(ctx context.Context, name string, o *object, s *Sweeping) (size int64, err error) {
	defer l.files.lock(name)()
	if p, _ := l.files.pinOf(name); p.at.After(s.Since) {
		return 0, nil
	}
	if !s.DryRun {
		l.files.unpin(name)
		err = l.store.drop(ctx, o)
	}
	return int64(o.Size), err
}

func (f *files) setSweeping(sweeping bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sweeping = sweeping
}

func (f *files) dropPins(before time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.pins, func(_ string, p *pin) bool { return p.at.Before(before) })
}
