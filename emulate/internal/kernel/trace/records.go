package trace

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// A record is a message inside a block. All its numbers are varints:
//
//	time since the last record, step, sender, change of the sender's sequence
//	number (signed), receiver, kind, 2 x length of the body + spawn, body
//
// A name is its index among the names that the block has used. A new name has
// the next index, followed by its length and bytes.

// A recordWriter keeps its memory from one block to the next.
type recordWriter struct {
	data    []byte
	indexes map[string]int
	seqs    []uint64 // by index
}

// convert returns the records of a block of flat messages. They hold until the next call.
// If the last message lacks its body, so does the last record.
func (w *recordWriter) convert(flat []byte) []byte {
	w.data, w.seqs = slices.Grow(w.data[:0], len(flat)), w.seqs[:0]
	w.indexes = make(map[string]int, len(w.indexes))
	var last uint64
	for in := (cursor{data: flat}); len(in.data) > 0; {
		time := in.uvarint()
		w.data = binary.AppendUvarint(w.data, time-last)
		w.data = binary.AppendUvarint(w.data, in.uvarint()) // the step
		from := w.name(in.text())
		seq := in.uvarint()
		w.data = binary.AppendVarint(w.data, int64(seq-w.seqs[from]))
		last, w.seqs[from] = time, seq
		w.name(in.text()) // the receiver
		w.name(in.text()) // the kind
		word := in.uvarint()
		w.data = append(binary.AppendUvarint(w.data, word), in.bytes(word>>1)...)
	}
	return w.data
}

func (w *recordWriter) name(name []byte) int {
	index, known := w.indexes[string(name)]
	if known {
		w.data = binary.AppendUvarint(w.data, uint64(index))
		return index
	}
	index, text := len(w.seqs), string(name)
	w.indexes[text], w.seqs = index, append(w.seqs, 0)
	w.data = appendString(binary.AppendUvarint(w.data, uint64(index)), text)
	return index
}

type recordReader struct {
	cursor
	time  protocol.Time
	names []string
	seqs  []uint64
}

// next reads a record into e, whose body then points into the block.
func (r *recordReader) next(e *protocol.Envelope) error {
	elapsed := protocol.Time(r.uvarint())
	r.time += elapsed
	step, from := int(r.uvarint()), r.name()
	zigzag := r.uvarint()
	to, kind, word := r.name(), r.name(), r.uvarint()
	body := r.bytes(word >> 1)
	if r.broken || elapsed < 0 || r.time < 0 || step < 0 {
		return errors.New("a record is malformed")
	}
	r.seqs[from] += zigzag>>1 ^ -(zigzag & 1)
	*e = protocol.Envelope{
		Time: r.time, Step: step, From: protocol.Address(r.names[from]), Seq: r.seqs[from],
		To: protocol.Address(r.names[to]), Kind: r.names[kind], Spawn: word&1 == 1, Body: body,
	}
	return nil
}

func (r *recordReader) name() uint64 {
	index := r.uvarint()
	if index == uint64(len(r.names)) && index < maxNames {
		r.names, r.seqs = append(r.names, string(r.text())), append(r.seqs, 0)
	}
	r.broken = r.broken || index >= uint64(len(r.names))
	return index
}

// A cursor takes values from the front of some bytes. Where those run out it gives
// zero, and is broken.
type cursor struct {
	data   []byte
	broken bool
}

func (c *cursor) uvarint() uint64 {
	value, n := binary.Uvarint(c.data)
	if n <= 0 {
		c.broken = true
		return 0
	}
	c.data = c.data[n:]
	return value
}

func (c *cursor) bytes(n uint64) []byte {
	if n > uint64(len(c.data)) {
		c.broken = true
		return nil
	}
	b := c.data[:n:n]
	c.data = c.data[n:]
	return b
}

// text takes a length and that many bytes.
func (c *cursor) text() []byte { return c.bytes(c.uvarint()) }
