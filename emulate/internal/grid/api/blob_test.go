package api_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

func TestABlobIsReadFromAnyOffsetAndChecked(t *testing.T) {
	data := make([]byte, api.ChunkSize+100)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	store, blob := map[string][]byte{}, api.Blob{Size: int64(len(data))}
	for _, chunk := range [][]byte{data[:api.ChunkSize], data[api.ChunkSize:]} {
		store[api.ChunkName(chunk)], blob.Chunks = chunk, append(blob.Chunks, api.ChunkName(chunk))
	}
	get := func(name string) ([]byte, error) { return store[name], nil }
	for _, offset := range []int64{0, 1, api.ChunkSize - 1, api.ChunkSize, blob.Size, blob.Size + 1, 3 * api.ChunkSize} {
		if got, err := io.ReadAll(blob.Reader(offset, get)); err != nil || !bytes.Equal(got, data[min(offset, blob.Size):]) {
			t.Errorf("from %d: %d bytes, %v", offset, len(got), err)
		}
	}
	data[len(data)-1]++
	if _, err := io.ReadAll(blob.Reader(0, get)); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Errorf("a changed chunk gives %v", err)
	}
}
