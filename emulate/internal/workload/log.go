// Package workload yields jobs: those of a user's log, or generated ones. It
// does not know where they will be submitted.
package workload

import (
	"cmp"
	"errors"
	"iter"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/badinput"
	"github.com/gridstage/gridstage/emulate/internal/input"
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
	sorted     bool
	partitions map[string]*Partition
	// dated is set if submit times are dates. They then count from the first.
	dated bool
	first protocol.Time
	// repeated holds the ids that sacct lists more than once.
	repeated map[string]bool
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
	l := &Log{Name: input.Name(path), Path: path, options: o, sorted: true, first: protocol.Never, partitions: map[string]*Partition{}}
	var previous Entry
	ascending := true
	err := l.read(l, func(e *Entry) error {
		l.sorted = l.sorted && e.Job.Submit >= previous.Job.Submit
		ascending = ascending && cmp.Or(cmp.Compare(len(previous.Name), len(e.Name)), cmp.Compare(previous.Name, e.Name)) < 0
		previous = *e
		l.count(e)
		return nil
	})
	if err == nil && !ascending {
		err = l.checkUnique() // ids that ascend need no memory for that
	}
	return l, err
}

func (l *Log) count(e *Entry) {
	l.Jobs++
	l.Widest, l.first = max(l.Widest, e.Job.Nodes), min(l.first, e.Job.Submit)
	if e.partition == "" {
		return
	}
	p := l.partitions[e.partition]
	if p == nil {
		p = &Partition{Name: e.partition, Line: e.Line}
		l.partitions[p.Name], l.Partitions = p, append(l.Partitions, p)
	}
	p.Jobs++
}

func (l *Log) checkUnique() error {
	lines := map[string]int{}
	return l.read(new(Log), func(e *Entry) error {
		if line, taken := lines[e.Name]; taken {
			return badinput.Errorf(l.Name, e.Line, "job id %.40q is already used on line %d; give each job its own id", e.Name, line)
		}
		lines[e.Name] = e.Line
		return nil
	})
}

// All yields the jobs by submit time, and in file order on ties. It streams a
// log that is in that order, and holds any other in memory.
func (l *Log) All() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		var held []Entry
		err := l.read(new(Log), func(e *Entry) error {
			if l.dated {
				e.Job.Submit -= l.first
			}
			if p := l.partitions[e.partition]; p != nil {
				e.Job.To = p.To
			}
			if !l.sorted {
				held = append(held, *e)
			} else if !yield(*e, nil) {
				return errEnough
			}
			return nil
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
