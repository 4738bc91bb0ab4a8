package ledger

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

// The two kinds of object. Beside a chunk there may be empty ones, as
// chunk/NAME/JOB, that tell which jobs have made it. They go when it does.
const (
	chunkObjects  = "chunk/"
	recordObjects = "record/"
)

// orphanAge is when a chunk that no job has claimed is taken to be left over
// from a transfer that was given up.
const orphanAge = 24 * time.Hour

// files keeps a sweep from the chunks of transfers that are under way.
type files struct {
	mu sync.Mutex
	// pinned has the chunks that were put, and that no job refers to yet.
	pinned   map[string]time.Time
	sweeping bool
	// busy holds locks that names share by a hash. Two puts of one object at
	// once would each delete the data of the other.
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

// PutChunk stores a chunk, whose name the caller has checked.
func (l *Ledger) PutChunk(ctx context.Context, name string, data []byte) error {
	defer l.files.lock(name)()
	l.files.mu.Lock()
	if l.files.pinned == nil {
		l.files.pinned = map[string]time.Time{}
	}
	l.files.pinned[name] = time.Now()
	l.files.mu.Unlock()

	// An object may be listed although a crash lost its data, so only reading it
	// shows that it is there.
	bounded, cancel := context.WithTimeout(ctx, firstTimeout)
	defer cancel()
	if _, err := l.store.objects.GetBytes(bounded, chunkObjects+name); err == nil {
		return nil
	}
	return l.store.putObject(ctx, chunkObjects+name, data)
}

// GetChunk reads a chunk.
func (l *Ledger) GetChunk(ctx context.Context, name string) ([]byte, error) {
	return l.store.getObject(ctx, chunkObjects+name)
}

func creditObject(name string, job api.ID) string { return chunkObjects + name + "/" + job.String() }

// Credit notes that a job has made a chunk that was just put.
func (l *Ledger) Credit(ctx context.Context, name string, job api.ID) error {
	defer l.files.lock(name)()
	return l.store.putObject(ctx, creditObject(name, job), nil)
}

// Credited reports whether a job has made a chunk.
func (l *Ledger) Credited(ctx context.Context, name string, job api.ID) (bool, error) {
	_, err := l.store.getObject(ctx, creditObject(name, job))
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		return false, nil
	}
	return err == nil, err
}

// Claim says that a job now refers to these chunks.
func (l *Ledger) Claim(chunks []string) {
	l.files.mu.Lock()
	defer l.files.mu.Unlock()
	// A sweep may have looked at the jobs already, and relies on the pins.
	if !l.files.sweeping {
		for _, name := range chunks {
			delete(l.files.pinned, name)
		}
	}
}

// Sweep deletes the chunks that jobs no longer need, and returns their size. Mark
// returns true for each chunk that a job refers to, and false for each that only
// a forgotten job did. Sweeps must not overlap.
func (l *Ledger) Sweep(ctx context.Context, dryRun bool, mark func() (map[string]bool, error)) (freed int64, err error) {
	l.files.setSweeping(true)
	defer l.files.setSweeping(false)
	needed, err := mark()
	if err != nil {
		return 0, err
	}
	var objects []*jetstream.ObjectInfo
	err = l.store.retry(ctx, "list the files", func(ctx context.Context) (err error) {
		if objects, err = l.store.objects.List(ctx); errors.Is(err, jetstream.ErrNoObjectsFound) {
			return nil
		}
		return err
	})
	for i := 0; i < len(objects) && err == nil; i++ {
		name, isChunk := strings.CutPrefix(objects[i].Name, chunkObjects)
		name, _, _ = strings.Cut(name, "/")
		if keep, known := needed[name]; !isChunk || keep || !known && time.Since(objects[i].ModTime) < orphanAge {
			continue
		}
		unlock := l.files.lock(name)
		if !l.files.isPinned(name) {
			if freed += int64(objects[i].Size); !dryRun {
				err = l.store.deleteObject(ctx, objects[i].Name)
			}
		}
		unlock()
	}
	return freed, err
}

func (f *files) setSweeping(sweeping bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sweeping = sweeping
	maps.DeleteFunc(f.pinned, func(_ string, at time.Time) bool { return time.Since(at) > orphanAge })
}

func (f *files) isPinned(name string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, pinned := f.pinned[name]
	return pinned
}
