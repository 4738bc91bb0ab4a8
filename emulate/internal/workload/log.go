// Package workload yields jobs: those of a user's log, or generated ones. It
// does not know where they will be submitted.
package workload

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/gridstage/gridstage/emulate/internal/badinput"
	"github.com/gridstage/gridstage/protocol"
)

// Entry is one job of a log.
type Entry struct {
	// Name is the job's id in the file. Job has no ID and no destination yet.
	Name string
	Job  protocol.Job
	Line int
}

// Log is a file of jobs that has been read once and found sound.
type Log struct {
	Path   string
	Format string
	Jobs   int
	// Skipped counts the rows that gave no job, by cause.
	Skipped []Skip
	// Nodes is the size of the machine as the file states it, or 0.
	Nodes int
	// Widest is the most nodes that any job asks for.
	Widest      int
	First, Last protocol.Time

	limit  int
	sorted bool
}

// Skip counts the rows that were skipped for one cause.
type Skip struct {
	Cause string `json:"cause"`
	Count int    `json:"count"`
	// Lines holds the first few.
	Lines []int `json:"first_lines"`
}

func (s Skip) String() string {
	lines := strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Lines), "[]"), " ", ", ")
	if s.Count == 1 {
		return fmt.Sprintf("skipped 1 row: %s (line %s)", s.Cause, lines)
	}
	if s.Count > len(s.Lines) {
		lines += ", ..."
	}
	return fmt.Sprintf("skipped %d rows: %s (lines %s)", s.Count, s.Cause, lines)
}

// SkippedRows returns how many rows gave no job.
func (l *Log) SkippedRows() int {
	n := 0
	for _, s := range l.Skipped {
		n += s.Count
	}
	return n
}

// Scan reads a log through, so that every fault in it is found before a run
// starts. A positive limit takes only that many jobs.
func Scan(path string, limit int) (*Log, error) {
	l := &Log{Path: path, limit: limit, sorted: true, First: protocol.Never}
	ascending, previous := true, ""
	err := l.read(l, func(e *Entry) bool {
		l.Jobs++
		l.Widest = max(l.Widest, e.Job.Nodes)
		l.sorted = l.sorted && e.Job.Submit >= l.Last
		l.First, l.Last = min(l.First, e.Job.Submit), max(l.Last, e.Job.Submit)
		ascending = ascending && cmp.Or(cmp.Compare(len(previous), len(e.Name)), cmp.Compare(previous, e.Name)) < 0
		previous = e.Name
		return true
	})
	l.First = min(l.First, l.Last)
	if err == nil && !ascending {
		err = l.checkUnique() // ids that ascend need no memory for that
	}
	return l, err
}

func (l *Log) checkUnique() error {
	var duplicate error
	lines := map[string]int{}
	err := l.read(new(Log), func(e *Entry) bool {
		if line, taken := lines[e.Name]; taken {
			duplicate = badinput.Errorf(l.Path, e.Line, "job id %q is already used on line %d; give each job its own id", e.Name, line)
		}
		lines[e.Name] = e.Line
		return duplicate == nil
	})
	return cmp.Or(err, duplicate)
}

// All yields the jobs by submit time, and in file order on ties. It streams a
// log that is in that order, and holds any other in memory.
func (l *Log) All() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		var held []Entry
		err := l.read(new(Log), func(e *Entry) bool {
			if l.sorted {
				return yield(*e, nil)
			}
			held = append(held, *e)
			return true
		})
		if err != nil {
			yield(Entry{}, err)
			return
		}
		slices.SortStableFunc(held, func(a, b Entry) int { return cmp.Compare(a.Job.Submit, b.Job.Submit) })
		for _, e := range held {
			if !yield(e, nil) {
				return
			}
		}
	}
}

// A pass is one reading of a file, to which the reader of its format reports.
type pass struct {
	path  string
	facts *Log
	// job takes an entry, and reports whether to go on.
	job func(*Entry) bool
}

func (p *pass) skip(line int, cause string) {
	const linesKept = 5
	skipped := &p.facts.Skipped
	i := slices.IndexFunc(*skipped, func(s Skip) bool { return s.Cause == cause })
	if i < 0 {
		i, *skipped = len(*skipped), append(*skipped, Skip{Cause: cause})
	}
	s := &(*skipped)[i]
	if s.Count++; len(s.Lines) < linesKept {
		s.Lines = append(s.Lines, line)
	}
}

// read makes one pass, and notes in facts what it learns beside the jobs.
func (l *Log) read(facts *Log, job func(*Entry) bool) error {
	file, err := os.Open(l.Path)
	if err != nil {
		return badinput.Wrap(err)
	}
	defer func() { _ = file.Close() }()
	text, err := decompress(file)
	if err != nil {
		return badinput.Errorf(l.Path, 0, "%v", err)
	}
	taken := 0
	return readSWF(text, &pass{path: l.Path, facts: facts, job: func(e *Entry) bool {
		taken++
		return job(e) && taken != l.limit
	}})
}

func decompress(file io.Reader) (io.Reader, error) {
	r := bufio.NewReaderSize(file, 64<<10)
	head, err := r.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if bytes.Equal(head, []byte{0x1f, 0x8b}) {
		return gzip.NewReader(r)
	}
	return r, nil
}

// Recognizes reports whether a file begins like a log.
func Recognizes(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	text, err := decompress(file)
	if err != nil {
		return false
	}
	head, _ := io.ReadAll(io.LimitReader(text, 4096)) // Scan reports what fails here
	head = bytes.TrimLeft(head, "\ufeff \t\r\n")
	return len(head) > 0 && strings.IndexByte(";0123456789", head[0]) >= 0
}
