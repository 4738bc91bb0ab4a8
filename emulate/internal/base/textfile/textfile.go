// Package textfile opens the files that users give us, and hides how they were
// stored: what it returns is UTF-8 with plain line ends, whatever the
// compression and the encoding. It does not know what the text means.
package textfile

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

// Stdin is the path of standard input.
const Stdin = "-"

// Name returns what messages call a path.
func Name(path string) string {
	if path == Stdin {
		return "standard input"
	}
	return path
}

// In returns a path that was written relative to dir.
func In(dir, path string) string {
	if path == Stdin || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// Stem returns a file's name without its folder and its endings.
func Stem(path string) string {
	if path == Stdin {
		return "stdin"
	}
	name := filepath.Base(path)
	ending := filepath.Ext(name)
	if slices.Contains([]string{".gz", ".bz2", ".xz", ".zst"}, strings.ToLower(ending)) {
		name = strings.TrimSuffix(name, ending)
	}
	return strings.TrimSuffix(name, filepath.Ext(name))
}

// Open returns the text of a file. Even a pipe can be opened more than once.
func Open(path string) (io.ReadCloser, error) {
	stored, err := open(path)
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	plain, err := decompress(bufio.NewReaderSize(stored, 64<<10))
	if err != nil {
		_ = stored.Close()
		return nil, badinput.Errorf(Name(path), 0, "%v", err)
	}
	return struct {
		io.Reader
		io.Closer
	}{decode(plain), stored}, nil
}

// ReadAll returns the whole text of a file, which may have up to limit bytes.
func ReadAll(path string, limit int) ([]byte, error) {
	text, err := Head(path, limit+1)
	if len(text) > limit {
		return nil, badinput.Errorf(Name(path), 0, "it is larger than %d MiB, the most that we read of such a file", limit>>20)
	}
	return text, err
}

// Head returns the first n bytes of a file's text, or all if it has fewer.
func Head(path string, n int) ([]byte, error) {
	r, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	text, err := io.ReadAll(io.LimitReader(r, int64(n)))
	if err != nil {
		return nil, badinput.Errorf(Name(path), bytes.Count(text, []byte("\n"))+1, "%v", err)
	}
	return text, nil
}

func decompress(r *bufio.Reader) (plain io.Reader, err error) {
	head, _ := r.Peek(6) // what fails here fails again in the first read
	magic := string(head)
	switch {
	case strings.HasPrefix(magic, "\x1f\x8b"):
		plain, err = gzip.NewReader(r)
	case strings.HasPrefix(magic, "BZh"):
		plain = bzip2.NewReader(r)
	case strings.HasPrefix(magic, "\xfd7zXZ\x00"):
		plain, err = xz.NewReader(r)
	case strings.HasPrefix(magic, "\x28\xb5\x2f\xfd"):
		// With a concurrency of 1 it starts no goroutine, and needs no Close.
		plain, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(256<<20))
	case strings.HasPrefix(magic, "PK\x03\x04"), strings.HasPrefix(magic, "\xd0\xcf\x11\xe0"):
		return nil, errors.New("it is a spreadsheet's workbook or a zip archive; save the sheet as CSV, or unpack the archive")
	default:
		return r, nil
	}
	if err != nil {
		return nil, damaged(err)
	}
	return compressed{plain}, nil
}

// compressed puts a decompressor's errors in a user's words.
type compressed struct{ io.Reader }

func (c compressed) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}
	return n, err
}

func damaged(err error) error {
	return fmt.Errorf("the compressed data is damaged or cut short (%s); fetch the file again", err.Error())
}
