package step

import (
	"bytes"
	"io"
	"os"
	"slices"
	"sync"
)

// longestLine is the most that is held back to be labelled as one line.
const longestLine = 64 << 10

// printing keeps the lines of different tasks from running into each other.
var printing sync.Mutex

// Label returns a stream for a Task that puts a label before each line.
func Label(to io.Writer, label string) io.Writer { return &labeller{to: to, label: label} }

type labeller struct {
	to      io.Writer
	label   string
	pending []byte
}

func (l *labeller) Write(text []byte) (int, error) {
	for line := range bytes.Lines(text) {
		l.pending = append(l.pending, line...)
		if bytes.HasSuffix(line, []byte("\n")) || len(l.pending) > longestLine {
			if err := l.flush(); err != nil {
				return 0, err
			}
		}
	}
	return len(text), nil
}

// finish prints a last line that has no end.
func (l *labeller) finish() {
	if len(l.pending) > 0 {
		_ = l.flush() // the task is over, and cannot be told
	}
}

func (l *labeller) flush() error {
	printing.Lock()
	defer printing.Unlock()
	_, err := l.to.Write(slices.Concat([]byte(l.label), bytes.TrimSuffix(l.pending, []byte("\n")), []byte("\n")))
	l.pending = l.pending[:0]
	return err
}

// Broadcast returns n streams, each of which yields all of the source.
func Broadcast(source io.Reader, n int) (copies []*os.File, err error) {
	var feeds audience
	for range n {
		r, w, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		copies, feeds = append(copies, r), append(feeds, w)
	}
	go func() {
		_, _ = io.Copy(feeds, source) // an error is the end of the input
		for _, feed := range feeds {
			_ = feed.Close()
		}
	}()
	return copies, nil
}

// An audience takes what is written for as long as any of its members does.
type audience []*os.File

func (a audience) Write(text []byte) (n int, err error) {
	err = io.ErrClosedPipe
	for _, member := range a {
		if _, failure := member.Write(text); failure == nil {
			n, err = len(text), nil
		}
	}
	return n, err
}
