package workload

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
)

const maxLine = 1 << 20

// lines reads a file's text line by line. Unlike bufio.Scanner it never gives
// the part of a line that came before a fault, which might pass for a row.
type lines struct {
	name   string
	file   io.Closer
	reader *bufio.Reader
	// text is valid until the next line is read.
	text   []byte
	number int
	err    error
	// again makes next give the same line once more.
	again bool
}

func openLines(path string) (*lines, error) {
	file, err := textfile.Open(path)
	if err != nil {
		return nil, err
	}
	return &lines{name: textfile.Name(path), file: file, reader: bufio.NewReaderSize(file, maxLine)}, nil
}

func (l *lines) close() { _ = l.file.Close() }

func (l *lines) next() bool {
	if l.again {
		l.again = false
		return true
	}
	if l.err != nil {
		return false
	}
	text, err := l.reader.ReadSlice('\n')
	l.number++
	switch {
	case errors.Is(err, bufio.ErrBufferFull):
		l.err = badinput.Errorf(l.name, l.number, "the line is longer than %d MiB", maxLine>>20)
	case err != nil && !errors.Is(err, io.EOF):
		l.err = badinput.Errorf(l.name, l.number, "%v", err)
	}
	l.text = bytes.TrimSuffix(text, []byte("\n"))
	return l.err == nil && len(text) > 0
}

// head returns the beginning of the text, and leaves it to be read.
func (l *lines) head() (string, error) {
	const size = 128 << 10
	text, err := l.reader.Peek(size)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", badinput.Errorf(l.name, bytes.Count(text, []byte("\n"))+1, "%v", err)
	}
	return string(text), nil
}
