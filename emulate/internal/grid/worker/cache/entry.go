package cache

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

// An entry is the file of one blob, which its readers fill as they go.
type entry struct {
	key  string
	size int64
	file *os.File
	// offsets has the place in the file of each chunk, by its name.
	offsets map[string]int64
	// fetching has a token while a reader asks the grid.
	fetching chan struct{}

	// These are guarded by the cache's lock.
	readers int
	lastUse uint64

	mu sync.Mutex
	// lengths has those of the chunks that are in the file.
	lengths map[string]int
}

func newEntry(key string, blob api.Blob, file *os.File) *entry {
	e := &entry{key: key, size: blob.Size, file: file, offsets: map[string]int64{}, fetching: make(chan struct{}, 1), lengths: map[string]int{}}
	for i, name := range blob.Chunks {
		e.offsets[name] = int64(i) * api.ChunkSize
	}
	return e
}

// A reader goes through an entry's blob. It hashes each chunk once, and has one buffer for all.
type reader struct {
	ctx   context.Context
	entry *entry
	fetch Fetch
	// chunks are those still to come after unread.
	chunks         []string
	buffer, unread []byte
}

func (r *reader) Read(p []byte) (n int, err error) {
	for len(r.unread) == 0 {
		if len(r.chunks) == 0 {
			return 0, io.EOF
		}
		if r.unread, err = r.chunk(r.chunks[0]); err != nil {
			return 0, err
		}
		r.chunks = r.chunks[1:]
	}
	n = copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// chunk returns one from the file, or fetches it if it is missing or damaged.
func (r *reader) chunk(name string) ([]byte, error) {
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	e := r.entry
	if data, ok := e.load(name, r.buffer); ok {
		return data, nil
	}
	select {
	case e.fetching <- struct{}{}:
		defer func() { <-e.fetching }()
	case <-r.ctx.Done():
		return nil, r.ctx.Err()
	}
	if data, ok := e.load(name, r.buffer); ok {
		return data, nil // another reader has fetched it meanwhile
	}
	data, err := r.fetch(r.ctx, name)
	if err != nil {
		return nil, err
	}
	if api.ChunkName(data) != name {
		return nil, fmt.Errorf("the stored chunk %s does not match its checksum", name)
	}
	e.store(name, data)
	return data, nil
}

// load reads a chunk into a buffer, and reports whether it is there and sound.
func (e *entry) load(name string, buffer []byte) ([]byte, bool) {
	e.mu.Lock()
	length, stored := e.lengths[name]
	e.mu.Unlock()
	if !stored {
		return nil, false
	}
	data := buffer[:length]
	_, err := e.file.ReadAt(data, e.offsets[name])
	return data, err == nil && api.ChunkName(data) == name
}

// store does nothing if the chunk does not fit its place, or the disk is full.
func (e *entry) store(name string, data []byte) {
	offset := e.offsets[name]
	if int64(len(data)) > min(api.ChunkSize, e.size-offset) {
		return
	}
	if _, err := e.file.WriteAt(data, offset); err != nil {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lengths[name] = len(data)
}

func (e *entry) complete() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.lengths) == len(e.offsets)
}
