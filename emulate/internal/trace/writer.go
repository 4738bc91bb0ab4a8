package trace

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	"github.com/klauspost/compress/zstd"

	"github.com/gridstage/gridstage/protocol"
)

// Writer appends to a trace. After an error it only repeats that error.
type Writer struct {
	file     *os.File
	zstd     *zstd.Encoder
	records  recordWriter
	first    protocol.Time // of the block that is being filled
	last     protocol.Time
	block    []byte
	digest   *Digest
	messages int64
	err      error
}

// Create begins a trace at path.
func Create(path string, header Header) (*Writer, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithWindowSize(blockTarget))
	if err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	w := &Writer{file: file, zstd: encoder, digest: NewDigest()}
	w.records.reset()
	w.write(binary.BigEndian.AppendUint32([]byte(magic), Version))
	if w.writeValue(headerBlock, &header); w.err != nil {
		return nil, errors.Join(w.err, file.Close())
	}
	return w, nil
}

// Observe appends the messages of a step, and seals them.
func (w *Writer) Observe(step []protocol.Envelope) error {
	for i := range step {
		e := &step[i]
		if err := e.Seal(); err != nil {
			return err
		}
		if e.Time < w.last {
			w.fail(fmt.Errorf("a message at %v follows one at %v", e.Time, w.last))
			break
		}
		if w.last = e.Time; len(w.records.data) == 0 {
			w.first = e.Time
		}
		w.records.add(e)
		w.digest.Add(e)
		w.messages++
		if len(w.records.data) >= blockTarget {
			_ = w.Flush() // its error is returned below
		}
	}
	return w.err
}

// Flush hands the messages so far to the operating system, as a whole block.
func (w *Writer) Flush() error {
	if len(w.records.data) > 0 {
		w.writeBlock(blockHead{Type: messagesBlock, First: w.first, Last: w.last}, w.records.data)
		w.records.reset()
	}
	return w.err
}

// Messages yields all the messages so far, as Reader.Messages does.
func (w *Writer) Messages() Messages {
	return func(yield func(*protocol.Envelope, error) bool) {
		if err := w.Flush(); err != nil {
			yield(nil, err)
			return
		}
		r, err := Open(w.file.Name())
		if err != nil {
			yield(nil, err)
			return
		}
		defer r.Close()
		r.Messages(0)(yield)
	}
}

// Digest returns the digest of the messages so far.
func (w *Writer) Digest() string { return w.digest.String() }

// Close ends the trace. Cause is why the run did not come to its end, or nil.
func (w *Writer) Close(cause error) error {
	footer := Footer{Digest: w.Digest(), Messages: w.messages}
	if cause != nil {
		footer.Error = cause.Error()
	}
	_ = w.Flush() // its error is returned below
	w.writeValue(footerBlock, &footer)
	w.fail(w.file.Close())
	return w.err
}

func (w *Writer) writeValue(blockType byte, value any) {
	data, err := protocol.Encode(value)
	w.fail(err)
	w.writeBlock(blockHead{Type: blockType}, data)
}

func (w *Writer) writeBlock(head blockHead, data []byte) {
	w.block = w.zstd.EncodeAll(data, append(w.block[:0], make([]byte, headSize)...))
	payload := w.block[headSize:]
	if max(len(data), len(payload)) > maxBlock {
		w.fail(fmt.Errorf("a message is larger than %d MiB", maxBlock>>20))
	}
	head.Size, head.Checksum = uint32(len(payload)), checksum(payload)
	n, err := binary.Encode(w.block, binary.BigEndian, head)
	w.fail(err)
	binary.BigEndian.PutUint32(w.block[n:], checksum(w.block[:n]))
	w.write(w.block)
}

func (w *Writer) write(b []byte) {
	if w.err == nil {
		_, err := w.file.Write(b)
		w.fail(err)
	}
}

func (w *Writer) fail(err error) {
	if w.err == nil && err != nil {
		w.err = fmt.Errorf("record the trace: %w", err)
	}
}
