package trace

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/gridstage/gridstage/protocol"
)

// Writer appends to a trace. After an error it only repeats that error.
//
// The caller's goroutine only copies each message. A block of them is hashed, turned
// into records, compressed and written on another, while the next is filled.
type Writer struct {
	file        *os.File
	filling     []byte        // flat messages
	first, last protocol.Time // of those
	messages    int64
	err         error

	// While a block is being written, only its goroutine may use the fields below.
	writer            errgroup.Group
	handedOver, block []byte
	digest            *Digest
	records           recordWriter
	zstd              *zstd.Encoder
}

// Create begins a trace at path. A header that names no revision gets today's.
func Create(path string, header Header) (*Writer, error) {
	header.Revision = cmp.Or(header.Revision, Revision)
	encoder, err := zstd.NewWriter(nil,
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithWindowSize(blockTarget))
	if err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	// The lock is for InUse. A file system that has no locks only goes without that.
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	w := &Writer{file: file, zstd: encoder, digest: NewDigest()}
	_, err = file.Write(binary.BigEndian.AppendUint32([]byte(magic), Version))
	w.fail(err)
	w.writeValue(headerBlock, &header)
	if w.err != nil {
		return nil, errors.Join(w.err, file.Close())
	}
	return w, nil
}

// InUse reports whether a Writer, in any process, has the file at path open.
func InUse(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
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
		w.last = e.Time
		if len(w.filling) == 0 {
			w.first = e.Time
			w.filling = slices.Grow(w.filling, blockTarget+blockTarget/8)
		}
		w.messages++
		if len(e.Body) > blockTarget {
			w.filling = appendFlatHead(w.filling, e)
			w.endBlock(e.Body)
			continue
		}
		w.filling = appendFlat(w.filling, e)
		if len(w.filling) >= blockTarget {
			w.endBlock(nil)
		}
	}
	return w.err
}

// Flush hands the messages so far to the operating system, as a whole block.
func (w *Writer) Flush() error {
	w.endBlock(nil)
	w.fail(w.writer.Wait())
	return w.err
}

// endBlock waits for the block that is being written, and begins to write the next.
// Tail is the body of its last message, if that is too large to be copied.
func (w *Writer) endBlock(tail []byte) {
	w.fail(w.writer.Wait())
	if w.err == nil && len(w.filling) > 0 {
		head := blockHead{Type: messagesBlock, First: w.first, Last: w.last}
		w.handedOver, w.filling = w.filling, w.handedOver
		w.writer.Go(func() error { return w.writeMessages(head, tail) })
	}
	w.filling = w.filling[:0]
}

// writeMessages writes the block that has been handed over.
func (w *Writer) writeMessages(head blockHead, tail []byte) error {
	w.digest.hash.Write(w.handedOver)
	w.digest.hash.Write(tail)
	err := w.writeBlock(head, w.records.convert(w.handedOver), tail)
	if tail != nil { // one huge message must not cost memory for good
		w.block = nil
	}
	return err
}

// Since yields the messages so far from a time on. It reads only the heads of
// earlier blocks.
func (w *Writer) Since(from protocol.Time) Messages {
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
		r.Messages(from)(yield)
	}
}

// Digest flushes the messages so far, and returns their digest.
func (w *Writer) Digest() string {
	_ = w.Flush() // Close repeats the error
	return w.digest.String()
}

// Close ends the trace. Cause is why the run did not come to its end, or nil.
func (w *Writer) Close(cause error) error {
	footer := Footer{Digest: w.Digest(), Messages: w.messages}
	if cause != nil {
		footer.Error = cause.Error()
	}
	w.writeValue(footerBlock, &footer)
	w.fail(w.file.Close())
	return w.err
}

func (w *Writer) writeValue(blockType byte, value any) {
	data, err := protocol.Encode(value)
	w.fail(err)
	if w.Flush() == nil {
		w.fail(w.writeBlock(blockHead{Type: blockType}, data, nil))
	}
}

func (w *Writer) writeBlock(head blockHead, data, tail []byte) error {
	if err := w.compress(data, tail); err != nil {
		return err
	}
	payload := w.block[headSize:]
	if max(len(data)+len(tail), len(payload)) > maxBlock {
		return fmt.Errorf("a message is larger than %d MiB", maxBlock>>20)
	}
	head.Size, head.Checksum = uint32(len(payload)), checksum(payload)
	n, err := binary.Encode(w.block, binary.BigEndian, head)
	if err != nil {
		return err
	}
	binary.BigEndian.PutUint32(w.block[n:], checksum(w.block[:n]))
	_, err = w.file.Write(w.block)
	return err
}

// compress fills w.block with room for a head, and one frame of data and tail.
func (w *Writer) compress(data, tail []byte) error {
	w.block = append(w.block[:0], make([]byte, headSize)...)
	if tail == nil {
		w.block = w.zstd.EncodeAll(data, w.block)
		return nil
	}
	out := bytes.NewBuffer(w.block)
	w.zstd.ResetContentSize(out, int64(len(data)+len(tail)))
	_, dataErr := w.zstd.Write(data)
	_, tailErr := w.zstd.Write(tail)
	err := errors.Join(dataErr, tailErr, w.zstd.Close())
	w.zstd.Reset(nil)
	w.block = out.Bytes()
	return err
}

func (w *Writer) fail(err error) {
	if w.err == nil && err != nil {
		w.err = fmt.Errorf("record the trace: %w", err)
	}
}
