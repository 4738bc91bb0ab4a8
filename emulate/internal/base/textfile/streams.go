package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

// maxStream keeps an endless stream from filling the disk.
const maxStream = 8 << 30

// streams holds a copy of each pipe that has been read, by its path. A log is
// read once to check it and once to run it, and a pipe gives its bytes only once.
var streams sync.Map

// open returns a file's bytes as they are stored.
func open(path string) (io.ReadCloser, error) {
	if path != Stdin {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return nil, err
		case info.IsDir():
			return nil, badinput.Errorf(path, 0, "it is a folder; name a file")
		case info.Mode().IsRegular():
			return os.Open(path)
		}
	}
	// A failure is kept too: to try again would read only the rest of the stream.
	once, _ := streams.LoadOrStore(path, sync.OnceValues(func() (*io.SectionReader, error) { return keep(path) }))
	kept, err := once.(func() (*io.SectionReader, error))()
	if err != nil {
		return nil, badinput.Errorf(Name(path), 0, "%v", err)
	}
	return io.NopCloser(io.NewSectionReader(kept.Outer())), nil
}

// keep copies a stream to a file without a name, which goes when the process does.
func keep(path string) (_ *io.SectionReader, err error) {
	stream := os.Stdin
	if path != Stdin {
		stream, err = os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = stream.Close() }()
	}
	if info, err := stream.Stat(); err == nil && info.Mode()&os.ModeDevice != 0 {
		return nil, errors.New("it is a terminal or another device; pipe a file in, or name one")
	}
	file, err := os.CreateTemp("", "gridstage-input")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // at worst it stays among the temporary files
	size, err := io.Copy(file, io.LimitReader(stream, maxStream+1))
	if size > maxStream {
		err = fmt.Errorf("it gives more than %d GiB; save it to a file, or compress it", maxStream>>30)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return io.NewSectionReader(file, 0, size), nil
}
