package workload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

// maxLinks bounds the pairs of a task of one array and a job that waits for that array.
// A hold names each task, so two large arrays would take more memory than a machine has.
const maxLinks = 10_000_000

// dependencies is what a scan learns of the jobs that wait for others.
type dependencies struct {
	// waiting counts the jobs that name each id, and tasks the jobs of each array.
	waiting, tasks map[string]int
	// orphans counts the jobs that wait for one whose number is not yet among numbers.
	orphans []Skip
	numbers jobNumbers
}

func newDependencies() *dependencies {
	return &dependencies{waiting: map[string]int{}, tasks: map[string]int{}, numbers: jobNumbers{words: map[int]*uint64{}}}
}

// count notes the jobs that an entry waits for, and whether the log has them.
func (d *dependencies) count(e *Entry) {
	ids := e.hold.awaits()
	for _, id := range ids {
		d.waiting[id]++
	}
	if slices.ContainsFunc(ids, d.numbers.lacks) {
		d.orphans = tally(d.orphans, e.Line, "a dependency on a job that is not among the earlier ones, for which the recorded times stand in")
	}
	d.numbers.add(e.Name)
	d.numbers.add(e.rawID)
	if e.group != "" {
		d.tasks[strings.Clone(e.group)]++ // a clone lets go of the row
	}
}

// tooMany reports whether an id is that of an array whose dependencies are not followed.
func (d *dependencies) tooMany(id string) bool { return d.tasks[id]*d.waiting[id] > maxLinks }

// followed reports whether any job is made to wait for the job or the array with an id.
func (d *dependencies) followed(id string) bool { return d.waiting[id] > 0 && !d.tooMany(id) }

func (d *dependencies) notes() (notes []string) {
	for _, orphans := range d.orphans {
		notes = append(notes, orphans.describe("job"))
	}
	var arrays []string
	for id := range d.waiting {
		if d.tooMany(id) {
			arrays = append(arrays, id)
		}
	}
	if arrays == nil {
		return notes
	}
	slices.Sort(arrays)
	return append(notes, fmt.Sprintf("the recorded times stand in for waiting on arrays that would make more than %d dependencies each: %s",
		maxLinks, badinput.List(arrays)))
}

// jobNumbers is the set of the numbers in the ids so far: the 7 of 7_3 and of east:7.
// It takes about a bit for each job, since logs number their jobs densely.
type jobNumbers struct {
	words map[int]*uint64
	// last is the word at lastIndex, which the next number is likely to be in.
	last      *uint64
	lastIndex int
}

// numberIn returns the number of an id, or -1.
func numberIn(id string) int {
	id = id[strings.LastIndexByte(id, ':')+1:]
	n, digits := 0, 0
	for digits < min(len(id), 18) && id[digits] >= '0' && id[digits] <= '9' {
		n = 10*n + int(id[digits]-'0')
		digits++
	}
	if digits == 0 {
		return -1
	}
	return n
}

func (s *jobNumbers) add(id string) {
	n := numberIn(id)
	if n < 0 {
		return
	}
	if s.last == nil || n/64 != s.lastIndex {
		s.lastIndex = n / 64
		if s.words[s.lastIndex] == nil {
			s.words[s.lastIndex] = new(uint64)
		}
		s.last = s.words[s.lastIndex]
	}
	*s.last |= 1 << (n % 64)
}

// lacks reports whether an id has a number that no id so far has had.
func (s *jobNumbers) lacks(id string) bool {
	n := numberIn(id)
	return n >= 0 && (s.words[n/64] == nil || *s.words[n/64]&(1<<(n%64)) == 0)
}
