package cache

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

// An input is a blob, and a grid that counts how often its chunks are fetched.
type input struct {
	blob    api.Blob
	data    []byte
	chunks  map[string][]byte
	fetches atomic.Int64
}

func newInput(seed byte, chunks int) *input {
	in := &input{data: make([]byte, chunks*api.ChunkSize-100), chunks: map[string][]byte{}}
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(in.data)
	in.blob.Size = int64(len(in.data))
	for chunk := range slices.Chunk(in.data, api.ChunkSize) {
		name := api.ChunkName(chunk)
		in.blob.Chunks, in.chunks[name] = append(in.blob.Chunks, name), chunk
	}
	return in
}

func (in *input) fetch(_ context.Context, name string) ([]byte, error) {
	in.fetches.Add(1)
	return in.chunks[name], nil
}

func (in *input) read(t *testing.T, c *Cache) {
	t.Helper()
	err := c.Read(t.Context(), in.blob, in.fetch, func(r io.Reader) error {
		got, err := io.ReadAll(r)
		if !bytes.Equal(got, in.data) {
			t.Error("the content differs")
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

func (in *input) expectFetches(t *testing.T, want int64) {
	t.Helper()
	if got := in.fetches.Load(); got != want {
		t.Errorf("%d chunks were fetched, want %d", got, want)
	}
}

func TestReadersAtTheSameTimeFetchOnce(t *testing.T) {
	dir := t.TempDir()
	c, in := New(dir, 3*api.ChunkSize), newInput(1, 3)
	var readers sync.WaitGroup
	for range 12 {
		readers.Go(func() { in.read(t, c) })
	}
	readers.Wait()
	in.expectFetches(t, 3)
	if names, _ := os.ReadDir(dir); len(names) > 0 {
		t.Errorf("a job could open %v", names)
	}
}

func TestDamageIsFetchedAgain(t *testing.T) {
	c, in := New(t.TempDir(), 3*api.ChunkSize), newInput(1, 3)
	in.read(t, c)
	if _, err := c.entries[in.blob.Key()].file.WriteAt([]byte("spoilt"), api.ChunkSize+5); err != nil {
		t.Fatal(err)
	}
	in.read(t, c)
	in.read(t, c)
	in.expectFetches(t, 4)
}

func discard(r io.Reader) error {
	_, err := io.Copy(io.Discard, r)
	return err
}

func TestAWrongChunkIsNeitherUsedNorKept(t *testing.T) {
	c, in := New(t.TempDir(), api.ChunkSize), newInput(1, 1)
	wrong := func(context.Context, string) ([]byte, error) { return []byte("wrong"), nil }
	if err := c.Read(t.Context(), in.blob, wrong, discard); err == nil || len(c.Largest(9)) > 0 {
		t.Errorf("got %v, and the cache offers %v", err, c.Largest(9))
	}
	in.read(t, c)
}

func TestACancelledJobStopsCopyingFromTheCache(t *testing.T) {
	c, in := New(t.TempDir(), 2*api.ChunkSize), newInput(1, 2)
	in.read(t, c)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := c.Read(ctx, in.blob, in.fetch, func(r io.Reader) error {
		_, _ = r.Read(make([]byte, 1))
		cancel()
		return discard(r)
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestTheLeastRecentlyUsedGoes(t *testing.T) {
	c := New(t.TempDir(), 4*api.ChunkSize)
	shared, old, fresh, huge := newInput(1, 2), newInput(2, 2), newInput(3, 1), newInput(4, 5)
	for _, in := range []*input{shared, old, shared, fresh, huge, shared} {
		in.read(t, c)
	}
	shared.expectFetches(t, 2)
	if got := c.Largest(9); !slices.Equal(got, []string{shared.blob.Key(), fresh.blob.Key()}) {
		t.Errorf("the cache has %v", got)
	}
	c.Clear()
	if c.size != 0 || len(c.Largest(9)) > 0 {
		t.Errorf("%d bytes are left", c.size)
	}
}

func TestWhatIsBeingReadStays(t *testing.T) {
	c, first, second := New(t.TempDir(), 2*api.ChunkSize), newInput(1, 2), newInput(2, 2)
	gaveUp := errors.New("the job was cancelled")
	err := c.Read(t.Context(), first.blob, first.fetch, func(r io.Reader) error {
		_, _ = r.Read(make([]byte, 1))
		second.read(t, c)
		c.Clear()
		return gaveUp
	})
	if !errors.Is(err, gaveUp) || len(c.Largest(9)) > 0 {
		t.Errorf("got %v, and the cache offers %v", err, c.Largest(9))
	}
	first.read(t, c)
	first.expectFetches(t, 2)
}
