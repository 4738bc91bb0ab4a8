package trace

import (
	"encoding/binary"
	"errors"

	"github.com/gridstage/gridstage/protocol"
)

// A record is a message inside a block. All its numbers are varints:
//
//	time since the last record, step, sender, change of the sender's sequence
//	number (signed), receiver, kind, 2 x length of the body + spawn, body
//
// A name is its index among the names that the block has used. A new name has
// the next index, followed by its length and bytes.

type recordWriter struct {
	data    []byte
	time    protocol.Time
	indexes map[string]int
	seqs    []uint64 // by index
}

func (w *recordWriter) reset() {
	*w = recordWriter{data: w.data[:0], indexes: map[string]int{}, seqs: w.seqs[:0]}
}

func (w *recordWriter) add(e *protocol.Envelope) {
	w.data = binary.AppendUvarint(w.data, uint64(e.Time-w.time))
	w.data = binary.AppendUvarint(w.data, uint64(e.Step))
	from := w.name(string(e.From))
	w.data = binary.AppendVarint(w.data, int64(e.Seq-w.seqs[from]))
	w.time, w.seqs[from] = e.Time, e.Seq
	w.name(string(e.To))
	w.name(e.Kind)
	w.data = appendBody(w.data, e)
}

func (w *recordWriter) name(name string) int {
	index, known := w.indexes[name]
	if known {
		w.data = binary.AppendUvarint(w.data, uint64(index))
		return index
	}
	index = len(w.seqs)
	w.indexes[name], w.seqs = index, append(w.seqs, 0)
	w.data = appendString(binary.AppendUvarint(w.data, uint64(index)), name)
	return index
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

func appendBody(b []byte, e *protocol.Envelope) []byte {
	word := uint64(len(e.Body)) << 1
	if e.Spawn {
		word |= 1
	}
	return append(binary.AppendUvarint(b, word), e.Body...)
}

type recordReader struct {
	data   []byte
	time   protocol.Time
	names  []string
	seqs   []uint64
	broken bool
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

func (r *recordReader) uvarint() uint64 {
	value, n := binary.Uvarint(r.data)
	if n <= 0 {
		r.broken = true
		return 0
	}
	r.data = r.data[n:]
	return value
}

func (r *recordReader) bytes(n uint64) []byte {
	if n > uint64(len(r.data)) {
		r.broken = true
		return nil
	}
	b := r.data[:n:n]
	r.data = r.data[n:]
	return b
}

func (r *recordReader) name() uint64 {
	index := r.uvarint()
	if index == uint64(len(r.names)) && index < maxNames {
		r.names, r.seqs = append(r.names, string(r.bytes(r.uvarint()))), append(r.seqs, 0)
	}
	r.broken = r.broken || index >= uint64(len(r.names))
	return index
}
