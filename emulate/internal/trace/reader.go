package trace

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"iter"
	"os"

	"github.com/klauspost/compress/zstd"

	"github.com/gridstage/gridstage/emulate/internal/badinput"
	"github.com/gridstage/gridstage/protocol"
)

// Reader reads a trace, one block at a time.
type Reader struct {
	Header Header
	// Footer is set once Messages has come to the end. If it is still nil then,
	// the trace was cut short, and ends at its last whole block.
	Footer *Footer

	file  *os.File
	size  int64
	zstd  *zstd.Decoder
	start int64 // of the block after the header
}

// errCut is the end of a file where a block should be, or in the middle of one.
var errCut = errors.New("cut short")

// Open opens a trace and reads its header.
func Open(path string) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	r := &Reader{file: file}
	if err := r.readHeader(); err != nil {
		r.Close()
		if errors.Is(err, errCut) {
			err = badinput.Errorf(path, 0, "the trace is cut short within its header, so it holds nothing")
		}
		return nil, err
	}
	return r, nil
}

// Close releases the reader.
func (r *Reader) Close() {
	if r.zstd != nil {
		r.zstd.Close()
	}
	_ = r.file.Close() // nothing was written
}

func (r *Reader) readHeader() error {
	info, err := r.file.Stat()
	if err != nil {
		return err
	}
	r.size = info.Size()
	if r.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxBlock)); err != nil {
		return err
	}
	begins, err := r.readAt(0, min(r.size, int64(len(magic))))
	if err != nil || string(begins) != magic[:len(begins)] {
		return badinput.Errorf(r.file.Name(), 0, "this is not a Gridstage trace; a run writes one as trace.gst")
	}
	word, err := r.readAt(int64(len(magic)), 4)
	if err != nil {
		return err
	}
	if version := binary.BigEndian.Uint32(word); version != Version {
		return badinput.Errorf(r.file.Name(), 0, "the trace has format %d, and this release reads format %d; use a newer Gridstage", version, Version)
	}
	offset := int64(len(magic) + len(word))
	head, err := r.readHead(offset)
	if err != nil {
		return err
	}
	if head.Type != headerBlock {
		return r.damaged(offset, "it is not the header")
	}
	r.start = offset + int64(headSize) + int64(head.Size)
	return r.readValue(offset, head, &r.Header)
}

// Messages yields the messages from a time on, and reads no block that ends
// before it. The Envelope is reused for the next message, but its Body is not.
func (r *Reader) Messages(from protocol.Time) iter.Seq2[*protocol.Envelope, error] {
	return func(yield func(*protocol.Envelope, error) bool) {
		err := r.each(from, func(e *protocol.Envelope) bool { return yield(e, nil) })
		if err != nil && !errors.Is(err, errCut) {
			yield(nil, err)
		}
	}
}

func (r *Reader) each(from protocol.Time, yield func(*protocol.Envelope) bool) error {
	var e protocol.Envelope
	for next := r.start; ; {
		offset := next
		head, err := r.readHead(offset)
		if err != nil {
			return err
		}
		next += int64(headSize) + int64(head.Size)
		if head.Type == footerBlock {
			footer := new(Footer)
			if err = r.readValue(offset, head, footer); err == nil {
				r.Footer = footer
			}
			return err
		}
		if head.Type != messagesBlock || head.Last < from {
			continue
		}
		var records recordReader
		if records.data, err = r.readBlock(offset, head); err != nil {
			return err
		}
		for len(records.data) > 0 {
			if err := records.next(&e); err != nil {
				return r.damaged(offset, err.Error())
			}
			if e.Time >= from && !yield(&e) {
				return nil
			}
		}
	}
}

func (r *Reader) readHead(offset int64) (head blockHead, err error) {
	b, err := r.readAt(offset, int64(headSize))
	if err != nil {
		return head, err
	}
	if n := headSize - crc32.Size; checksum(b[:n]) != binary.BigEndian.Uint32(b[n:]) {
		return head, r.damaged(offset, "the checksum of its head is wrong")
	}
	if _, err = binary.Decode(b, binary.BigEndian, &head); err == nil && head.Size > maxBlock {
		err = r.damaged(offset, "it is too large")
	}
	return head, err
}

func (r *Reader) readBlock(offset int64, head blockHead) ([]byte, error) {
	payload, err := r.readAt(offset+int64(headSize), int64(head.Size))
	if err != nil {
		return nil, err
	}
	if checksum(payload) != head.Checksum {
		return nil, r.damaged(offset, "its checksum is wrong")
	}
	data, err := r.zstd.DecodeAll(payload, nil)
	if err != nil {
		return nil, r.damaged(offset, err.Error())
	}
	return data, nil
}

func (r *Reader) readValue(offset int64, head blockHead, value any) error {
	data, err := r.readBlock(offset, head)
	if err != nil {
		return err
	}
	if err := protocol.Decode(data, value); err != nil {
		return r.damaged(offset, err.Error())
	}
	return nil
}

func (r *Reader) readAt(offset, n int64) ([]byte, error) {
	if offset+n > r.size {
		return nil, errCut
	}
	b := make([]byte, n)
	_, err := r.file.ReadAt(b, offset)
	if errors.Is(err, io.EOF) {
		err = errCut
	}
	return b, err
}

func (r *Reader) damaged(offset int64, cause string) error {
	return badinput.Errorf(r.file.Name(), 0, "the block at byte %d is damaged: %s", offset, cause)
}
