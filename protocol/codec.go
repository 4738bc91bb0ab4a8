package protocol

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/gridstage/gridstage/protocol/internal/plain"
)

// maxDepth is how deep the values of a message may nest.
const maxDepth = 32

// keptScratch is the size above which an encoding takes its buffer along, so that the
// pool does not hold on to a copy.
const keptScratch = 1 << 20

type codec struct {
	scratch []byte
	in      bytes.Reader
	encoder *msgpack.Encoder
	decoder *msgpack.Decoder
}

var codecs = sync.Pool{New: func() any {
	c := new(codec)
	c.encoder = msgpack.NewEncoder(nil)
	c.encoder.UseCompactInts(true)
	c.encoder.SetOmitEmpty(true)
	c.decoder = msgpack.NewDecoder(&c.in)
	return c
}}

// Encode returns the msgpack form of v. Equal values give equal bytes.
func Encode(v any) ([]byte, error) {
	c := codecs.Get().(*codec)
	defer codecs.Put(c)
	var done bool
	c.scratch, done = plain.Append(c.scratch[:0], v)
	if !done {
		out := bytes.NewBuffer(c.scratch[:0])
		c.encoder.ResetWriter(out)
		err := c.encoder.Encode(v)
		c.encoder.ResetWriter(nil)
		if err != nil {
			return nil, err
		}
		c.scratch = out.Bytes()
	}
	if len(c.scratch) <= keptScratch {
		return bytes.Clone(c.scratch), nil
	}
	encoded := c.scratch
	c.scratch = nil
	return encoded, nil
}

// Decode fills v from its msgpack form. It is safe on foreign bytes: what it
// allocates is in proportion to len(data).
func Decode(data []byte, v any) error {
	if plain.Decode(data, v) {
		return nil
	}
	rest, err := skip(data, 0)
	if err != nil {
		return fmt.Errorf("malformed msgpack: %w", err)
	}
	if len(rest) > 0 {
		return fmt.Errorf("malformed msgpack: %d bytes follow the value", len(rest))
	}
	c := codecs.Get().(*codec)
	defer codecs.Put(c)
	c.in.Reset(data)
	defer c.in.Reset(nil)
	return c.decoder.Decode(v)
}

// skip returns what follows the first value of b. The msgpack library believes
// any length and follows any nesting, so both are checked here first.
func skip(b []byte, depth int) ([]byte, error) {
	if depth > maxDepth {
		return nil, errors.New("values nest too deep")
	}
	if len(b) == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	f := formats[b[0]]
	if !f.known {
		return nil, fmt.Errorf("unsupported type 0x%02x", b[0])
	}
	b = b[1:]
	if len(b) < int(f.lengthBytes) {
		return nil, io.ErrUnexpectedEOF
	}
	length := uint64(f.length)
	for _, digit := range b[:f.lengthBytes] {
		length = length<<8 | uint64(digit)
	}
	b = b[f.lengthBytes:]
	if uint64(len(b)) < length {
		return nil, io.ErrUnexpectedEOF
	}
	if f.values == 0 {
		return b[length:], nil
	}
	for range length * uint64(f.values) {
		var err error
		if b, err = skip(b, depth+1); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// A format says what follows the first byte of a msgpack value.
type format struct {
	known       bool
	length      byte // the length, where the first byte gives it
	lengthBytes byte // else the size of the length that follows
	values      byte // values per unit of length; 0 where the unit is a byte
}

var formats = func() (all [256]format) {
	for i := range all {
		switch c := byte(i); {
		case msgpcode.IsFixedNum(c), c == msgpcode.Nil, c == msgpcode.True, c == msgpcode.False:
			all[c] = format{known: true}
		case msgpcode.IsFixedString(c):
			all[c] = format{known: true, length: c & msgpcode.FixedStrMask}
		case msgpcode.IsFixedArray(c):
			all[c] = format{known: true, length: c & msgpcode.FixedArrayMask, values: 1}
		case msgpcode.IsFixedMap(c):
			all[c] = format{known: true, length: c & msgpcode.FixedMapMask, values: 2}
		}
	}
	// The codes of one family are consecutive, and each doubles the size.
	family := func(first, last byte, f format) {
		for f.known = true; first <= last; first++ {
			all[first] = f
			f.length, f.lengthBytes = 2*f.length, 2*f.lengthBytes
		}
	}
	family(msgpcode.Uint8, msgpcode.Uint64, format{length: 1})
	family(msgpcode.Int8, msgpcode.Int64, format{length: 1})
	family(msgpcode.Float, msgpcode.Double, format{length: 4})
	family(msgpcode.Str8, msgpcode.Str32, format{lengthBytes: 1})
	family(msgpcode.Bin8, msgpcode.Bin32, format{lengthBytes: 1})
	family(msgpcode.Array16, msgpcode.Array32, format{lengthBytes: 2, values: 1})
	family(msgpcode.Map16, msgpcode.Map32, format{lengthBytes: 2, values: 2})
	return all
}()
