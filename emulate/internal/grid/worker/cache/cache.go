// Package cache keeps the inputs that a worker has fetched, for its later jobs.
//
// No job can spoil it. A job gets a copy, the cache's files have no names, and each
// chunk is checked whenever it is read. So the cache also ends with its worker.
package cache

import (
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

// maxEntries bounds the open files.
const maxEntries = 256

// A Cache holds whole inputs, and forgets the one that has been unused for longest.
type Cache struct {
	dir   string
	limit int64

	mu      sync.Mutex
	entries map[string]*entry
	size    int64
	uses    uint64
}

// New returns a cache of at most limit bytes, on the disk of dir.
func New(dir string, limit int64) *Cache {
	return &Cache{dir: dir, limit: limit, entries: map[string]*entry{}}
}

// Fetch gets a chunk from the grid.
type Fetch func(ctx context.Context, name string) ([]byte, error)

// Read calls use with the content of a blob. Readers of one blob at the same time
// fetch each chunk once. A blob for which there is no room is fetched and not kept.
func (c *Cache) Read(ctx context.Context, blob api.Blob, fetch Fetch, use func(io.Reader) error) error {
	e := c.acquire(blob)
	if e == nil {
		return use(blob.Reader(0, func(name string) ([]byte, error) { return fetch(ctx, name) }))
	}
	defer c.release(e)
	return use(&reader{ctx: ctx, entry: e, fetch: fetch, chunks: blob.Chunks, buffer: make([]byte, api.ChunkSize)})
}

// acquire returns the blob's entry, which stays until it is released, or nil.
func (c *Cache) acquire(blob api.Blob) *entry {
	key := blob.Key()
	if key == "" || (blob.Size+api.ChunkSize-1)/api.ChunkSize != int64(len(blob.Chunks)) {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[key]
	if e == nil {
		if !c.makeRoom(blob.Size) {
			return nil
		}
		file, err := os.CreateTemp(c.dir, "cache-")
		if err != nil {
			return nil // the job can do without
		}
		_ = os.Remove(file.Name()) // or it goes with the folder
		e = newEntry(key, blob, file)
		c.entries[key] = e
		c.size += e.size
	}
	c.uses++
	e.readers, e.lastUse = e.readers+1, c.uses
	return e
}

func (c *Cache) release(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.readers--
}

// makeRoom forgets entries until one of this size fits. If it cannot, it forgets none.
func (c *Cache) makeRoom(size int64) bool {
	unused := c.unused()
	room, count, victims := c.limit-c.size, len(c.entries), 0
	for ; room < size || count-victims >= maxEntries; victims++ {
		if victims == len(unused) {
			return false
		}
		room += unused[victims].size
	}
	c.forget(unused[:victims])
	return true
}

// unused lists the entries that nobody reads, the least recently used first.
func (c *Cache) unused() []*entry {
	entries := slices.SortedFunc(maps.Values(c.entries), func(a, b *entry) int { return cmp.Compare(a.lastUse, b.lastUse) })
	return slices.DeleteFunc(entries, func(e *entry) bool { return e.readers > 0 })
}

func (c *Cache) forget(entries []*entry) {
	for _, e := range entries {
		_ = e.file.Close() // nothing in it is wanted
		delete(c.entries, e.key)
		c.size -= e.size
	}
}

// Clear gives back the space of all that is not being read.
func (c *Cache) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forget(c.unused())
}

// Largest returns the keys of up to n blobs that are here in full, the largest first.
func (c *Cache) Largest(n int) (keys []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	bySize := func(a, b *entry) int { return cmp.Or(cmp.Compare(b.size, a.size), cmp.Compare(a.key, b.key)) }
	for _, e := range slices.SortedFunc(maps.Values(c.entries), bySize) {
		if len(keys) < n && e.complete() {
			keys = append(keys, e.key)
		}
	}
	return keys
}
