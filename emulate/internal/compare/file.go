package compare

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/compare/formats"
)

// A file is a stream of bytes at some depth of a result.
type file struct {
	*result
	// shown is the file's name in errors, and path the name that rules see.
	shown, path string
	// inside is the folder in which rules see the file's members. It is empty for an
	// archive that is the whole result, since a result's own name does not count.
	inside string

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
	r := bufio.NewReaderSize(&guard{f.ctx, stream, nil}, formats.HeadSize)
	for _, filter := range f.rules.filters {
		if !f.filtered && glob(filter.Files).matches(f.path) {
			return f.filter(filter.Command, r, use)
		}
	}
	head, err := r.Peek(formats.HeadSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	switch {
	case isGzip(head):
		return f.gunzip(r, use)
	case isTar(f.path, head):
		return use(content{format: "a tar archive", members: f.tarMembers(r)})
	case isZip(head):
		return f.seekable(r, func(s *io.SectionReader) error {
			return use(content{format: "a zip archive", members: f.zipMembers(s)})
		})
	}
	leaf := formats.File{
		Path: f.path, Head: head, Stream: r, EditLine: f.rules.lineEditor(f.path),
		Seek: func(use func(*io.SectionReader) error) error { return f.seekable(r, use) },
	}
	return formats.Read(f.rules.formats, leaf, func(format *formats.Format, pieces formats.Pieces) error {
		return use(content{format: format.Name, pieces: pieces})
	})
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
		disk, err = os.CreateTemp("", "gridstage-compare-")
		if err != nil {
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
	return use(io.NewSectionReader(guardAt{f.ctx, disk}, 0, info.Size()))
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
