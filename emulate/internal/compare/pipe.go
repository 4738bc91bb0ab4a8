package compare

import (
	"bytes"
	"io"
	"os"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

// maxKept bounds the memory in which a pipe's bytes wait for a second reading.
const maxKept = 64 << 20

// A pipeCopy keeps what a pipe has given, since Diff reads a result again to find the
// place of a difference.
type pipeCopy struct {
	kept []byte
	// tooLong is set once the pipe has given more than maxKept. Nothing is kept then.
	tooLong bool
}

func (c *pipeCopy) Write(p []byte) (int, error) {
	if c.tooLong || len(c.kept)+len(p) > maxKept {
		*c = pipeCopy{tooLong: true}
	} else {
		c.kept = append(c.kept, p...)
	}
	return len(p), nil
}

// canReadAgain reports whether a result that has been read can be opened once more.
func (r *result) canReadAgain() bool { return r.pipe == nil || !r.pipe.tooLong }

// openPipe reads a result that is a pipe or a device, or else the copy of an earlier reading.
func (r *result) openPipe(f file, use func(content) error) error {
	f.result, f.budget = r, newBudget(0, r.rules.maxInflated)
	if r.pipe != nil {
		return f.unwrap(bytes.NewReader(r.pipe.kept), use)
	}
	stream, err := os.Open(r.path)
	if err != nil {
		return badinput.Wrap(err)
	}
	defer func() { _ = stream.Close() }()
	r.pipe = new(pipeCopy)
	return f.unwrap(io.TeeReader(stream, r.pipe), use)
}
