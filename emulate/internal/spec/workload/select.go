package workload

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// Selection says which jobs of a log to run. Its steps apply in the order of its fields.
type Selection struct {
	// Keep, Drop and Move may be nil.
	Keep, Drop *Filter
	Move       *Move
	// From and Until bound a window, whose beginning becomes time zero. They may be nil.
	From, Until *Moment
	// Resample, if set, returns the source from which users' weeks are drawn. It must
	// give the same numbers each time.
	Resample func() *rand.Rand
	// Limit, if positive, takes only the first jobs that are left in the window.
	Limit int
}

// A selection is a Selection with its times on the clock of one log.
type selection struct {
	Selection
	from, until protocol.Time
	weeks       weeks
}

// findings are what a pass over a selection learns beside its jobs.
type findings struct {
	// terms holds those of all jobs, if there is a filter.
	terms           map[*protocol.Terms]bool
	filtered, moved int
	// running and queued count the jobs that are carried into the window, and guessed
	// those of them without a recorded start.
	running, queued, guessed int
	usage                    usageTable
}

// Select returns the part of a whole log that s describes. Unless that is all of it,
// it reads the file again to count the part.
func (l *Log) Select(s Selection) (*Log, error) {
	part := *l
	part.Notes = slices.Clone(l.Notes)
	if s.Keep == nil && s.Drop == nil && s.Move == nil && s.From == nil && s.Until == nil && s.Resample == nil && s.Limit == 0 {
		return &part, nil
	}
	var err error
	part.selection, err = l.resolve(s)
	if err != nil {
		return nil, badinput.Errorf(l.Name, 0, "%v", err)
	}
	return &part, part.survey()
}

func (l *Log) resolve(s Selection) (*selection, error) {
	from, errFrom := s.From.on(l, 0)
	until, errUntil := s.Until.on(l, protocol.Never)
	if err := cmp.Or(errFrom, errUntil); err != nil {
		return nil, err
	}
	if from >= until || from > l.last || until <= l.first {
		return nil, fmt.Errorf("no job is submitted between from and until; the log's submissions go from %s to %s", l.describe(l.first), l.describe(l.last))
	}
	resolved := &selection{Selection: s, from: from, until: until}
	if s.Resample == nil {
		return resolved, nil
	}
	begin := l.first
	if s.From != nil {
		begin = from
	}
	var err error
	resolved.weeks, err = newWeeks(begin-from, min(until, l.last).Sub(begin))
	return resolved, err
}

// survey counts the selected jobs, and notes what became of the others.
func (l *Log) survey() error {
	var census Census
	found, links := new(findings), newLinker(l.dependencies)
	anonymous, bySite := true, map[string]int{}
	err := l.selected(found, func(e *Entry) error {
		links.link(e)
		census.tally(e)
		bySite[e.site]++
		anonymous = anonymous && e.terms().User == ""
		return nil
	})
	if err != nil {
		return err
	}
	l.Census = census
	l.recountPartitions(bySite)
	note := func(format string, args ...any) { l.Notes = append(l.Notes, fmt.Sprintf(format, args...)) }
	s := l.selection
	if s.Keep != nil || s.Drop != nil {
		note("the filters leave out %s", units.Count(found.filtered, "job"))
	}
	strangers := slices.Concat(s.Keep.strangers(found.terms), s.Drop.strangers(found.terms))
	if s.Move != nil {
		note("moved to the partition %s: %s", s.Move.To, units.Count(found.moved, "job"))
		strangers = append(strangers, s.Move.strangers(found.terms)...)
	}
	if strangers != nil {
		note("the filters name what no job has: %s", badinput.List(strangers))
	}
	if s.from > 0 {
		note("the window begins with %d running and %d queued jobs, which count in no mean", found.running, found.queued)
	}
	if found.guessed > 0 {
		note("the log has no start times for %d of them, so they are taken to have started at once", found.guessed)
	}
	if s.Resample != nil && anonymous {
		note("the log names no users, so its weeks are drawn whole")
	}
	if l.Origin != 0 {
		l.Origin += int64(s.from.Seconds())
	}
	l.Usage = found.usage.list(l.partitions)
	return nil
}

// recountPartitions gives a selection partitions of its own, with its own jobs.
func (l *Log) recountPartitions(jobs map[string]int) {
	whole := l.Partitions
	l.Partitions, l.partitions = nil, map[string]*Partition{}
	for _, p := range whole {
		own := &Partition{Name: p.Name, Jobs: jobs[p.Name], Line: p.Line}
		l.Partitions, l.partitions[p.Name] = append(l.Partitions, own), own
	}
}

// selected passes on the jobs of the selection, by submit time.
func (l *Log) selected(found *findings, next sink) error {
	s := l.selection
	if s == nil {
		return l.sorted(next)
	}
	out := &limiter{next: next, limit: s.Limit}
	var draw *resampler
	frame := &window{from: s.from, until: s.until, found: found, next: out.take}
	if s.Resample != nil {
		draw = &resampler{weeks: s.weeks, rand: s.Resample()}
		frame.next = draw.take
	}
	found.terms = map[*protocol.Terms]bool{}
	err := l.sorted(func(e *Entry) error {
		inWindow := e.Job.Submit >= s.from && e.Job.Submit < s.until
		if s.Keep != nil || s.Drop != nil || s.Move != nil {
			found.terms[e.Job.Terms] = true
		}
		if s.Keep != nil && !s.Keep.matches(e) || s.Drop != nil && s.Drop.matches(e) {
			found.filtered += oneIf(inWindow)
			return nil
		}
		found.moved += oneIf(s.Move.apply(e) && inWindow)
		return frame.take(e)
	})
	if err == nil {
		err = frame.open()
	}
	if err == nil && draw != nil {
		err = draw.deal(out.take)
	}
	return unlessEnough(err)
}

// A limiter passes on jobs until it has its limit, or its sink has enough. The jobs
// that are carried into a window do not count.
type limiter struct {
	next         sink
	limit, taken int
	err          error
}

func (l *limiter) take(e *Entry) error {
	if l.err != nil {
		return l.err
	}
	l.taken += oneIf(!e.Job.WarmUp)
	l.err = l.next(e)
	if l.err == nil && l.limit > 0 && l.taken == l.limit {
		l.err = errEnough
	}
	return l.err
}
