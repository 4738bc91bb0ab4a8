package compare

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/compare/formats"
)

// headSize is how much of a file decides its format.
const headSize = 8 << 10

// A file is a stream of bytes at some depth of a result.
type file struct {
	*result
	// shown is the name for errors, path the one that rules see, and inside the
	// folder in which they see its members. The name of a result is no part of
	// it, so the members of an archive that is the result have no such folder.
	shown, path, inside string

	budget   *budget
	depth    int
	filtered bool
	// disk holds the same bytes, if they are on disk.
	disk *os.File
}

// inner returns the file that is packed in f.
func (f file) inner() file {
	f.depth, f.disk = f.depth+1, nil
	return f
}

// unwrap finds what a stream holds, under any filter and compression, and hands
// that to use.
func (f file) unwrap(stream io.Reader, use func(content) error) (err error) {
	defer func() { err = blame(f.shown, err) }()
	if f.depth > maxDepth {
		return fmt.Errorf("archives are nested more than %d deep; leave it out with --exclude", maxDepth)
	}
	r := bufio.NewReaderSize(&guard{f.ctx, stream, nil}, headSize)
	for _, filter := range f.rules.filters {
		if !f.filtered && glob(filter.Files).matches(f.path) {
			return f.filter(filter.Command, r, use)
		}
	}
	head, err := r.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b\x08")):
		return f.gunzip(r, use)
	case isTar(f.path, head):
		return use(content{format: "a tar archive", members: f.tarMembers(r)})
	case isZip(head):
		return f.seekable(r, func(s *io.SectionReader) error {
			return use(content{format: "a zip archive", members: f.zipMembers(s)})
		})
	case formats.IsNetCDF(head):
		return f.seekable(r, func(s *io.SectionReader) error {
			name, pieces := formats.NetCDF(s, func(r io.Reader) io.Reader { return &guard{f.ctx, r, nil} })
			return use(content{format: name, pieces: pieces})
		})
	}
	format := f.formatOf(head)
	return use(content{format: format.Name, pieces: format.Pieces(r)})
}

func (f file) formatOf(head []byte) formats.Format {
	for _, known := range f.rules.formats {
		if known.Is(f.path, head) {
			return known
		}
	}
	if bytes.IndexByte(head, 0) < 0 {
		rules := slices.DeleteFunc(slices.Clone(f.rules.text), func(t textRule) bool { return !t.files.matches(f.path) })
		return formats.Text(func(line []byte) ([]byte, bool) { return applyRules(rules, line) })
	}
	return formats.Unknown
}

func (f file) gunzip(r io.Reader, use func(content) error) error {
	inflated, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	f = f.inner()
	f.path = strings.TrimSuffix(f.path, ".gz")
	return f.unwrapAll(inflated, use)
}

// unwrapAll is unwrap for a stream that counts against the budget, and that only
// at its end reveals whether it was sound.
func (f file) unwrapAll(stream io.Reader, use func(content) error) error {
	stream = &guard{f.ctx, stream, f.budget}
	if err := f.unwrap(stream, use); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, stream)
	return err
}

// seekable serves the formats that cannot be read from front to back. What is not
// on disk yet goes to a temporary file.
func (f file) seekable(r io.Reader, use func(*io.SectionReader) error) error {
	disk := f.disk
	if disk == nil {
		var err error
		if disk, err = os.CreateTemp("", "gridstage-compare-"); err != nil {
			return err
		}
		defer func() { _ = disk.Close() }()
		if err := os.Remove(disk.Name()); err != nil {
			return err
		}
		if _, err := io.Copy(disk, r); err != nil {
			return err
		}
	}
	info, err := disk.Stat()
	if err != nil {
		return err
	}
	return use(io.NewSectionReader(disk, 0, info.Size()))
}

// blame names the file in an error that names none yet.
func blame(shown string, err error) error {
	if err == nil || badinput.Is(err) || errors.Is(err, errEnough) {
		return err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return badinput.Errorf(shown, 0, "the file is cut short")
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && strings.HasSuffix(shown, failed.Path) {
		err = failed.Err
	}
	return badinput.Errorf(shown, 0, "%v", err)
}
