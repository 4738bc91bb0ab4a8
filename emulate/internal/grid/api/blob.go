package api

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"
)

const (
	// ChunkSize is the size of every chunk of a blob but the last.
	ChunkSize = 1 << 20
	// inlineSize is the most that a blob holds by itself. Most jobs print so
	// little that they need no file at all.
	inlineSize = 2048
)

// Blob stands for bytes of any length. They travel and are stored in chunks, each
// named by its SHA-256. So a transfer needs little memory, goes on after a
// restart of the grid, is checked at both ends, and stores equal data once.
type Blob struct {
	Size   int64    `msgpack:"size"`
	Inline []byte   `msgpack:"inline"`
	Chunks []string `msgpack:"chunks"`
}

// ChunkName returns the name of a chunk with this content.
func ChunkName(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Chunk is the request to store or to read one.
type Chunk struct {
	// Job is the one on whose behalf a worker asks.
	Job  ID     `msgpack:"job"`
	Name string `msgpack:"name"`
	Data []byte `msgpack:"data"`
}

// Files moves blobs to and from a grid.
type Files struct {
	Conn *Conn
	// Job is the one on whose behalf a worker does so.
	Job ID
}

// Put stores what write writes.
func (f Files) Put(ctx context.Context, write func(io.Writer) error) (Blob, error) {
	w := &blobWriter{ctx: ctx, files: f}
	if err := write(w); err != nil {
		return Blob{}, err
	}
	if w.blob.Size <= inlineSize {
		return Blob{Size: w.blob.Size, Inline: w.pending}, nil
	}
	err := w.flush()
	return w.blob, err
}

type blobWriter struct {
	ctx     context.Context
	files   Files
	blob    Blob
	pending []byte
}

func (w *blobWriter) Write(p []byte) (written int, err error) {
	for len(p) > 0 && err == nil {
		n := min(len(p), ChunkSize-len(w.pending))
		w.pending, p = append(w.pending, p[:n]...), p[n:]
		w.blob.Size, written = w.blob.Size+int64(n), written+n
		if len(w.pending) == ChunkSize {
			err = w.flush()
		}
	}
	return written, err
}

func (w *blobWriter) flush() error {
	if len(w.pending) == 0 {
		return nil
	}
	chunk := &Chunk{Job: w.files.Job, Name: ChunkName(w.pending), Data: w.pending}
	_, err := PutChunk.Call(w.ctx, w.files.Conn, chunk)
	w.blob.Chunks, w.pending = append(w.blob.Chunks, chunk.Name), w.pending[:0]
	return err
}

// Open returns a reader of a blob from an offset on.
func (f Files) Open(ctx context.Context, blob Blob, offset int64) io.Reader {
	return blob.Reader(offset, func(name string) ([]byte, error) { return f.Chunk(ctx, name) })
}

// Chunk fetches one, and does not check it.
func (f Files) Chunk(ctx context.Context, name string) ([]byte, error) {
	chunk, err := GetChunk.Call(ctx, f.Conn, &Chunk{Job: f.Job, Name: name})
	if err != nil {
		return nil, err
	}
	return chunk.Data, nil
}

// Reader returns a reader from an offset on, which checks each chunk that get gives it.
func (b Blob) Reader(offset int64, get func(name string) ([]byte, error)) io.Reader {
	if b.Chunks == nil {
		return bytes.NewReader(b.Inline[min(offset, int64(len(b.Inline))):])
	}
	return &blobReader{get: get, chunks: b.Chunks[min(offset/ChunkSize, int64(len(b.Chunks))):], skip: int(offset % ChunkSize)}
}

type blobReader struct {
	get    func(name string) ([]byte, error)
	chunks []string
	skip   int
	data   []byte
}

func (r *blobReader) Read(p []byte) (int, error) {
	for len(r.data) == 0 {
		if len(r.chunks) == 0 {
			return 0, io.EOF
		}
		data, err := r.get(r.chunks[0])
		if err != nil {
			return 0, err
		}
		if ChunkName(data) != r.chunks[0] {
			return 0, fmt.Errorf("the stored chunk %s does not match its checksum", r.chunks[0])
		}
		r.data, r.chunks, r.skip = data[min(r.skip, len(data)):], r.chunks[1:], 0
	}
	n := copy(p, r.data)
	r.data = r.data[n:]
	return n, nil
}

// Key identifies the content of a blob that has chunks, and is empty for any other.
func (b *Blob) Key() string {
	if len(b.Chunks) == 0 {
		return ""
	}
	return ChunkName([]byte(strings.Join(b.Chunks, " ")))
}
