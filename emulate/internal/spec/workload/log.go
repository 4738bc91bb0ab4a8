// Package workload yields jobs: those of a user's log or workflow, or generated
// ones. It does not know where they will be submitted.
//
// A log is never held in memory. Scan reads it through to check and count it, and
// All reads it again: the reader of its format makes an Entry of each row, a sorter
// orders them, a Selection may thin them out, and a linker resolves their holds.
package workload

import (
	"errors"
	"fmt"
	"iter"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/protocol"
)

// Log is a file of jobs that has been read once and found sound.
type Log struct {
	// Path may be textfile.Stdin. Name is what messages call the file.
	Path, Name string
	Format     string
	// Skipped counts the rows that gave no job, by cause.
	Skipped []Skip
	// Notes say what else was approximated or ignored.
	Notes []string
	// Nodes is the size of the machine as the file states it, or 0.
	Nodes int
	// HasStarts is set for a table that says when its jobs started.
	HasStarts bool
	// Origin is time zero in Unix seconds, or 0 if the log has no calendar.
	Origin int64
	// Partitions are those that become sites, in the order of their first jobs.
	Partitions []*Partition
	// Files are those that the tasks of a workflow fetch. They have no replicas yet.
	Files []protocol.File
	// Usage is what was consumed before a window of the log.
	Usage []Usage
	Census

	options    Options
	partitions map[string]*Partition
	*memory
	dependencies *dependencies
	// dated is set if submit times are dates. They then count from the first, which is zero.
	dated bool
	zero  protocol.Time
	// floors is for a sorter, which only an unsorted log needs.
	unsorted bool
	floors   []protocol.Time
	// selection is nil for the whole log.
	selection *selection
}

// memory is what one pass of Scan has found, and the next must know from its start.
type memory struct {
	ids *idSieve
	// manyClusters is set for a dump of sacct in which an id is not one job's alone.
	manyClusters bool
}

// errAgain ends a pass that has added to the memory.
var errAgain = errors.New("the log must be read again")

// errEnough ends a pass early, and is no fault.
var errEnough = errors.New("enough jobs")

// NumbersPartitions reports whether the format has numbers for its partitions and
// queues, so that their names say little about another machine.
func (l *Log) NumbersPartitions() bool { return l.Format == "swf" || l.Format == "gwf" }

// IsWorkflow reports whether the jobs are the tasks of a workflow.
func (l *Log) IsWorkflow() bool { return l.Format == workflowFormat }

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
	known := &memory{ids: newIDSieve()}
	for {
		l := &Log{
			Name: textfile.Name(path), Path: path, options: o, memory: known,
			partitions: map[string]*Partition{}, dependencies: newDependencies(),
		}
		err := l.read(l, l.count)
		switch {
		case errors.Is(err, errAgain), err == nil && known.ids.endPass():
		case err != nil:
			return nil, err
		default:
			l.endScan()
			return l, nil
		}
	}
}

// count is what Scan does with each job.
func (l *Log) count(e *Entry) error {
	earlier, err := l.ids.add(e.Name, e.Line)
	if err != nil {
		return err
	}
	if earlier > 0 {
		return badinput.Errorf(l.Name, e.Line, "job id %.40q is already used on line %d; give each job its own id", e.Name, earlier)
	}
	submit := e.Job.Submit
	if l.Jobs%stretch == 0 {
		l.floors = append(l.floors, submit)
	}
	l.floors[l.Jobs/stretch] = min(l.floors[l.Jobs/stretch], submit)
	l.unsorted = l.unsorted || submit < l.last
	l.tally(e)
	l.dependencies.count(e)
	if e.site == "" {
		return nil
	}
	p := l.partitions[e.site]
	if p == nil {
		p = &Partition{Name: e.site, Line: e.Line}
		l.partitions[p.Name], l.Partitions = p, append(l.Partitions, p)
	}
	p.Jobs++
	return nil
}

func (l *Log) endScan() {
	l.Notes = append(l.Notes, l.dependencies.notes()...)
	for i := len(l.floors) - 2; i >= 0; i-- {
		l.floors[i] = min(l.floors[i], l.floors[i+1])
	}
	if l.dated {
		l.zero = l.first
		l.Origin = int64(l.zero.Seconds())
		l.first, l.last = 0, l.last-l.zero
	}
	l.noteAlikePartitions()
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

// All yields the jobs by submit time, and in file order on ties.
func (l *Log) All() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		links := newLinker(l.dependencies)
		err := l.selected(new(findings), func(e *Entry) error {
			links.link(e)
			if !yield(*e, nil) {
				return errEnough
			}
			return nil
		})
		if err != nil {
			yield(Entry{}, err)
		}
	}
}

// A sink takes the next job of a stream, which it may change but not keep. It returns
// errEnough if it wants no more.
type sink func(*Entry) error

// sorted passes on every job of the file, by submit time.
func (l *Log) sorted(next sink) error {
	stopped := false
	take := func(e *Entry) error {
		e.Job.Submit -= l.zero
		if e.site != "" && l.partitions[e.site] != nil {
			e.Job.To = l.partitions[e.site].To
		}
		err := next(e)
		stopped = err != nil
		return err
	}
	if !l.unsorted {
		return l.read(new(Log), take)
	}
	order := &sorter{floors: l.floors}
	if err := l.read(new(Log), func(e *Entry) error { return order.add(e, take) }); err != nil || stopped {
		return err
	}
	return unlessEnough(order.release(protocol.Never, take))
}

func unlessEnough(err error) error {
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// read makes one pass in file order, and notes in facts what it learns beside the jobs.
func (l *Log) read(facts *Log, take sink) error {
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
	p := &pass{Options: l.options, log: l, facts: facts, take: take, shared: map[protocol.Terms]*protocol.Terms{}}
	if err := unlessEnough(format.read(text, p)); err != nil {
		return err
	}
	for _, ignored := range p.ignored {
		p.note("ignored %s", ignored.describe("line"))
	}
	for _, inexact := range p.inexact {
		p.note("%s", inexact.describe("job"))
	}
	return nil
}
