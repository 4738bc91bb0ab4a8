package trace

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/protocol"
)

// Reader reads a trace, one block at a time. If the trace is still being
// written, it reads what was there when it was opened.
type Reader struct {
	Header Header
	// Footer is set once Messages has come to the end. If it is still nil then,
	// the trace was cut short, and ends at its last whole block.
	Footer *Footer

	file  *os.File
	size  int64
	zstd  *zstd.Decoder
	start int64 // of the block after the header
	cut   string
}

// errCut is the end of a file where a block should be, or in the middle of one.
var errCut = errors.New("cut short")

// Open opens a trace file, or the trace in a run's folder, and reads its header.
func Open(path string) (*Reader, error) {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		folder := path
		path = filepath.Join(folder, File)
		info, err = os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, noTrace(folder)
		}
	}
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	if !info.Mode().IsRegular() {
		return nil, badinput.Errorf(path, 0, "a trace must be a plain file, since it is read by position; save it as one")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	r := &Reader{file: file, size: info.Size()}
	if err := r.readHeader(); err != nil {
		r.Close()
		if errors.Is(err, errCut) {
			err = badinput.Errorf(path, 0, "the trace is cut short within its header, so it holds nothing")
		}
		return nil, err
	}
	return r, nil
}

func noTrace(folder string) error {
	epochs, _ := fs.Glob(os.DirFS(folder), "traces/*.gst") // the pattern is sound
	if len(epochs) > 0 {
		return badinput.Errorf(folder, 0, "a standing grid has a trace for each epoch; name one, such as %s", filepath.Join(folder, epochs[len(epochs)-1]))
	}
	return badinput.Errorf(folder, 0, "it holds no %s; name a run's folder, and leave out --no-trace when you run", File)
}

// Path returns the name of the file.
func (r *Reader) Path() string { return r.file.Name() }

// Cut says where the trace is cut short, once Messages has come to that place.
// Until then, and for a whole trace, it returns nothing.
func (r *Reader) Cut() string { return r.cut }

// Close releases the reader.
func (r *Reader) Close() {
	if r.zstd != nil {
		r.zstd.Close()
	}
	_ = r.file.Close() // nothing was written
}

func (r *Reader) readHeader() (err error) {
	if r.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxBlock)); err != nil {
		return err
	}
	if err := r.readPreamble(); err != nil {
		return err
	}
	head, err := r.readHead(preambleSize)
	if err != nil {
		return err
	}
	if head.Type != headerBlock {
		return r.damaged(preambleSize, "it is not the header")
	}
	r.start = preambleSize + head.length()
	err = r.readValue(preambleSize, head, &r.Header)
	r.Header.Revision = cmp.Or(r.Header.Revision, FirstRevision)
	return err
}

func (r *Reader) readPreamble() error {
	b, err := r.readAt(0, min(r.size, preambleSize))
	if err != nil {
		return err
	}
	for i := range min(len(b), len(magic)) {
		if b[i] == magic[i] {
			continue
		}
		if _, err := r.readHead(preambleSize); err == nil {
			return badinput.Errorf(r.Path(), 0, "the signature is damaged at byte %d", i)
		}
		if i == 4 || i == 5 || i == 7 {
			return badinput.Errorf(r.Path(), 0, "the trace was copied as text, which changed its line ends; copy it again as a binary file")
		}
		return badinput.Errorf(r.Path(), 0, "this is not a Gridstage trace; a run writes one as %s", File)
	}
	if int64(len(b)) < preambleSize {
		return errCut
	}
	switch version := binary.BigEndian.Uint32(b[len(magic):]); {
	case version == 0:
		return badinput.Errorf(r.Path(), 0, "the format number at byte %d is damaged", len(magic))
	case version > Version:
		return badinput.Errorf(r.Path(), 0, "the trace has format %d (the number at byte %d), and this release reads format %d; use a newer Gridstage",
			version, len(magic), Version)
	}
	return nil
}

// Messages yields the messages from a time on. Of a block that ends before then,
// it reads only the head.
func (r *Reader) Messages(from protocol.Time) Messages {
	return func(yield func(*protocol.Envelope, error) bool) {
		w := walk{Reader: r, from: from, offset: r.start, yield: yield}
		switch err := w.blocks(); {
		case errors.Is(err, errCut):
			r.cut = fmt.Sprintf("%s is cut short or still being written: its last whole block ends at byte %d, at %v", r.Path(), w.offset, w.last)
		case err != nil && !errors.Is(err, errEnough):
			yield(nil, err)
		}
	}
}

// A walk is one pass over a trace.
type walk struct {
	*Reader
	from  protocol.Time
	yield func(*protocol.Envelope, error) bool

	offset   int64
	last     protocol.Time // of the blocks before offset
	messages int64
	skipped  bool
}

var errEnough = errors.New("no more messages are wanted")

func (w *walk) blocks() error {
	for {
		head, err := w.readHead(w.offset)
		switch {
		case err != nil:
			return err
		case w.offset+head.length() > w.size:
			return errCut
		case head.Type == footerBlock:
			return w.footer(head)
		case head.Type != messagesBlock:
			// A later release may add types of block that we can do without.
		case head.First < w.last:
			return w.damaged(w.offset, "it is out of order")
		case head.Last < w.from:
			w.last, w.skipped = head.Last, true
		default:
			if err := w.records(head); err != nil {
				return err
			}
			w.last = head.Last
		}
		w.offset += head.length()
	}
}

func (w *walk) records(head blockHead) error {
	data, err := w.readBlock(w.offset, head)
	if err != nil {
		return err
	}
	var e protocol.Envelope
	for records := (recordReader{cursor: cursor{data: data}}); len(records.data) > 0; w.messages++ {
		if err := records.next(&e); err != nil {
			return w.damaged(w.offset, err.Error())
		}
		if e.Time < head.First || e.Time > head.Last {
			return w.damaged(w.offset, "a message lies outside the times in its head")
		}
		if e.Time >= w.from && !w.yield(&e, nil) {
			return errEnough
		}
	}
	return nil
}

func (w *walk) footer(head blockHead) error {
	footer := new(Footer)
	if err := w.readValue(w.offset, head, footer); err != nil {
		return err
	}
	if end := w.offset + head.length(); end < w.size {
		return badinput.Errorf(w.Path(), 0, "the trace ends at byte %d, and %d more bytes follow", end, w.size-end)
	}
	if !w.skipped && w.messages != footer.Messages {
		return badinput.Errorf(w.Path(), 0, "the trace is damaged: it holds %d messages, and its footer at byte %d counts %d",
			w.messages, w.offset, footer.Messages)
	}
	w.Footer = footer
	return nil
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
		err = r.damaged(offset, fmt.Sprintf("it is larger than %d MiB", maxBlock>>20))
	}
	return head, err
}

func (r *Reader) readBlock(offset int64, head blockHead) ([]byte, error) {
	payload, err := r.readAt(offset+int64(headSize), int64(head.Size))
	if err != nil {
		return nil, err
	}
	if checksum(payload) != head.Checksum {
		return nil, r.damaged(offset, fmt.Sprintf("the checksum of its %d bytes is wrong", len(payload)))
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
	return badinput.Errorf(r.Path(), 0, "the block at byte %d is damaged: %s", offset, cause)
}
