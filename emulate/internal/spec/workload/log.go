// Package workload yields jobs: those of a user's log, or generated ones. It
// does not know where they will be submitted.
package workload

import (
	"errors"
	"fmt"
	"iter"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/protocol"
)

// Entry is one job of a log.
type Entry struct {
	// Name is the job's id in the file. Job has no ID yet, and a destination
	// only if its partition has one.
	Name string
	Job  protocol.Job
	Line int

	partition string
	// wait is how long the job was queued where the log was taken, or 0.
	wait protocol.Duration
}

// Options say how to read a log. The zero value suits most.
type Options struct {
	// Limit, if positive, takes only that many jobs.
	Limit int
	// Unit is what the width of a job counts, in a table that has both.
	Unit Unit
	// Partitions keeps the jobs of each partition apart.
	Partitions bool
	// Decimal and Dates settle what a table leaves ambiguous.
	Decimal Decimal
	Dates   DateOrder
	// Speed in flop/s and Bandwidth in bytes/s are those of the node on which a
	// Batsim profile is timed, if it is neither a delay nor pure computing.
	Speed, Bandwidth float64
}

// Log is a file of jobs that has been read once and found sound.
type Log struct {
	// Path may be input.Stdin. Name is what messages call the file.
	Path, Name string
	Format     string
	Jobs       int
	// Skipped counts the rows that gave no job, by cause.
	Skipped []Skip
	// Notes say what else was approximated or ignored.
	Notes []string
	// Nodes is the size of the machine as the file states it, or 0.
	Nodes int
	// Widest is the most nodes that any job asks for.
	Widest int
	// HasStarts is set for a table that says when its jobs started.
	HasStarts bool
	// Partitions are in the order of their first jobs.
	Partitions []*Partition

	options    Options
	ids        *idSieve
	partitions map[string]*Partition
	// dated is set if submit times are dates. They then count from the first.
	dated       bool
	first, last protocol.Time
	// floors is for a sorter, which only an unsorted log needs.
	unsorted bool
	floors   []protocol.Time
}

// Partition is the part of a machine, or the site of a grid, that some jobs of a
// log were sent to.
type Partition struct {
	Name string `json:"name"`
	Jobs int    `json:"jobs"`
	// Line is that of its first job.
	Line int `json:"-"`
	// To is for the caller to set. All gives it to the partition's jobs.
	To protocol.Address `json:"-"`
}

// Scan reads a log through, so that every fault in it is found before a run
// starts. It tells the format by the content.
func Scan(path string, o Options) (*Log, error) {
	for ids := newIDSieve(); ; {
		l := &Log{Name: textfile.Name(path), Path: path, options: o, ids: ids, first: protocol.Never, partitions: map[string]*Partition{}}
		err := l.read(l, l.count)
		if errors.Is(err, errUnordered) || err == nil && ids.endPass() {
			continue
		}
		for i := len(l.floors) - 2; i >= 0; i-- {
			l.floors[i] = min(l.floors[i], l.floors[i+1])
		}
		l.noteAlikePartitions()
		return l, err
	}
}

func (l *Log) count(e *Entry) error {
	if earlier, err := l.ids.add(e.Name, e.Line); err != nil {
		return err
	} else if earlier > 0 {
		return badinput.Errorf(l.Name, e.Line, "job id %.40q is already used on line %d; give each job its own id", e.Name, earlier)
	}
	submit := e.Job.Submit
	if l.Jobs%stretch == 0 {
		l.floors = append(l.floors, submit)
	}
	l.floors[l.Jobs/stretch] = min(l.floors[l.Jobs/stretch], submit)
	l.unsorted = l.unsorted || submit < l.last
	l.first, l.last = min(l.first, submit), max(l.last, submit)
	l.Jobs, l.Widest = l.Jobs+1, max(l.Widest, e.Job.Nodes)
	if e.partition == "" {
		return nil
	}
	p := l.partitions[e.partition]
	if p == nil {
		p = &Partition{Name: e.partition, Line: e.Line}
		l.partitions[p.Name], l.Partitions = p, append(l.Partitions, p)
	}
	p.Jobs++
	return nil
}

// noteAlikePartitions shows a user the name that was typed in two ways.
func (l *Log) noteAlikePartitions() {
	first := map[string]string{}
	var pairs []string
	for _, p := range l.Partitions {
		if other, seen := first[squeeze(p.Name)]; seen {
			pairs = append(pairs, fmt.Sprintf("%.40q and %.40q (line %d)", other, p.Name, p.Line))
		} else {
			first[squeeze(p.Name)] = p.Name
		}
	}
	if pairs != nil {
		l.Notes = append(l.Notes, "names that differ only in case or punctuation are different sites: "+badinput.List(pairs))
	}
}

// Span returns the time from the first submission to the last.
func (l *Log) Span() protocol.Duration { return max(l.last.Sub(l.first), 0) }

// All yields the jobs by submit time, and in file order on ties.
func (l *Log) All() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		stopped := false
		take := func(e *Entry) error {
			if l.dated {
				e.Job.Submit -= l.first
			}
			if p := l.partitions[e.partition]; p != nil {
				e.Job.To = p.To
			}
			if stopped = !yield(*e, nil); stopped {
				return errEnough
			}
			return nil
		}
		order, add := &sorter{floors: l.floors}, take
		if l.unsorted {
			add = func(e *Entry) error { return order.add(e, take) }
		}
		if err := l.read(new(Log), add); err != nil {
			yield(Entry{}, err)
		} else if !stopped {
			_ = order.release(protocol.Never, take) // its only error is that the caller has enough
		}
	}
}

// errEnough ends a pass early, and is no fault.
var errEnough = errors.New("enough jobs")

// read makes one pass, and notes in facts what it learns beside the jobs.
func (l *Log) read(facts *Log, take func(*Entry) error) error {
	text, err := openLines(l.Path)
	if err != nil {
		return err
	}
	defer text.close()
	format, err := recognize(text)
	if err != nil {
		return err
	}
	facts.Format = format.name
	p := &pass{Options: l.options, log: l, facts: facts, take: take}
	if err := format.read(text, p); err != nil && !errors.Is(err, errEnough) {
		return err
	}
	for _, ignored := range p.ignored {
		p.note("ignored %s", ignored.describe("line"))
	}
	return nil
}
