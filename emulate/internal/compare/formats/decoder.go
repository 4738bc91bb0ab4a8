package formats

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// chunkSize is the size of a piece of bulk data. Every size of value divides it.
const chunkSize = 96 << 9

// maxName bounds a name in a file's header.
const maxName = 4096

// errStopped is the state of a decoder whose pieces are no longer wanted.
var errStopped = errors.New("no more pieces are needed")

// A decoder reads a file and emits its pieces. After its first error it reads
// zeros and emits nothing, so a format need only check ok where it loops.
type decoder struct {
	r        *bufio.Reader
	editLine func(line []byte) (edited []byte, keep bool)
	yield    func(Piece, error) bool
	err      error
}

func pieces(d decoder, decode func(*decoder)) Pieces {
	return func(yield func(Piece, error) bool) {
		d.yield = yield
		decode(&d)
		if d.err != nil && !errors.Is(d.err, errStopped) {
			yield(Piece{}, d.err)
		}
	}
}

func (d *decoder) ok() bool { return d.err == nil }

func (d *decoder) fail(err error) {
	if d.ok() {
		d.err = err
	}
}

func (d *decoder) failf(format string, args ...any) { d.fail(fmt.Errorf(format, args...)) }

func (d *decoder) emit(p Piece) {
	if d.ok() && !d.yield(p, nil) {
		d.err = errStopped
	}
}

// field emits a small value. Go prints each number in a form that no other has.
func (d *decoder) field(name string, value any) {
	text := fmt.Sprint(value)
	if s, isString := value.(string); isString {
		text = fmt.Sprintf("%q", s)
	}
	d.emit(Piece{name, []byte(text), func(int) (string, string) { return name, text }})
}

// numbers emits a field of geometry or scaling, where -0 means what 0 does.
func (d *decoder) numbers(name string, values ...float64) {
	plain := make([]float64, len(values))
	for i, v := range values {
		if v != 0 {
			plain[i] = v
		}
	}
	if len(plain) == 1 {
		d.field(name, plain[0])
	} else {
		d.field(name, plain)
	}
}

func (d *decoder) read(order binary.ByteOrder, value any) {
	if d.ok() {
		d.fail(binary.Read(d.r, order, value))
	}
}

func (d *decoder) int32() int64 {
	var n int32
	d.read(binary.BigEndian, &n)
	return int64(n)
}

// length reads a count, which a sound file keeps within limit.
func (d *decoder) length(limit int64) int64 {
	n := d.int32()
	if n < 0 || n > limit {
		d.failf("the file is damaged: it gives a length of %d", n)
		return 0
	}
	return n
}

func (d *decoder) skip(n int64) {
	if d.ok() {
		_, err := io.CopyN(io.Discard, d.r, n)
		d.fail(err)
	}
}

// line reads a short line of text in a binary file.
func (d *decoder) line() string {
	line, err := d.r.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		err = errors.New("the file is damaged: a line of its header has no end")
	}
	d.fail(err)
	return string(bytes.TrimSpace(line))
}

// more reports whether the file goes on.
func (d *decoder) more() bool {
	if d.ok() {
		if _, err := d.r.Peek(1); !errors.Is(err, io.EOF) {
			d.fail(err)
			return d.ok()
		}
	}
	return false
}

// rest emits what is left of the file as bytes.
func (d *decoder) rest() { d.restAs("byte") }

func (d *decoder) restAs(part string) {
	var chunk bytes.Buffer
	for start := 0; d.more(); start += chunk.Len() {
		chunk.Reset()
		_, err := chunk.ReadFrom(io.LimitReader(d.r, chunkSize))
		d.fail(err)
		d.emit(Piece{part, chunk.Bytes(), func(at int) (string, string) {
			place := fmt.Sprintf("%s %d", part, start+at)
			if at == chunk.Len() {
				return place, Ended
			}
			return place, fmt.Sprintf("%#02x", chunk.Bytes()[at])
		}})
	}
}
