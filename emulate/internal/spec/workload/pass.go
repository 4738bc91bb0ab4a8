package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/protocol"
)

// A pass is one reading of a file, to which the reader of its format reports.
type pass struct {
	Options
	log *Log
	// facts is the log while it is scanned, and later one that is thrown away.
	facts *Log
	take  sink

	taken int
	// ignored counts lines, and inexact counts jobs.
	ignored, inexact []Skip
	// shared holds one copy of each Terms.
	shared map[protocol.Terms]*protocol.Terms
}

// The causes for skipping a row that all formats share.
const (
	noRuntime      = "no positive run time"
	noWidth        = "no width"
	noSubmit       = "no submit time"
	negativeSubmit = "negative submit time"
)

// job passes on an entry. The reader must return its error unchanged.
func (p *pass) job(e *Entry) error {
	e.width = cmp.Or(e.width, e.Job.Nodes)
	e.unestimated = e.unestimated || e.Job.Walltime == 0
	err := p.take(e)
	p.taken++
	if err == nil && p.taken == p.Limit {
		return errEnough
	}
	return err
}

// scanning reports whether the pass only checks and counts the jobs.
func (p *pass) scanning() bool { return p.facts == p.log }

// skip counts a row that could have been a job.
func (p *pass) skip(line int, cause string) { p.facts.Skipped = tally(p.facts.Skipped, line, cause) }

// ignore counts a line that was never meant as a job.
func (p *pass) ignore(line int, cause string) { p.ignored = tally(p.ignored, line, cause) }

// approximate counts a job of which something is lost.
func (p *pass) approximate(line int, cause string) { p.inexact = tally(p.inexact, line, cause) }

// share returns the one copy of some terms that all their jobs point to, or nil if
// they are empty.
func (p *pass) share(terms protocol.Terms) *protocol.Terms {
	if terms == (protocol.Terms{}) {
		return nil
	}
	kept := p.shared[terms]
	if kept == nil {
		// Clones let go of the row that the names were cut from.
		kept = &protocol.Terms{
			User: strings.Clone(terms.User), Account: strings.Clone(terms.Account),
			QOS: strings.Clone(terms.QOS), Partition: strings.Clone(terms.Partition),
		}
		p.shared[*kept] = kept
	}
	return kept
}

func (p *pass) note(format string, args ...any) {
	p.facts.Notes = append(p.facts.Notes, fmt.Sprintf(format, args...))
}

func (p *pass) errorf(line int, format string, args ...any) error {
	return badinput.Errorf(p.log.Name, line, format, args...)
}

// Skip counts the rows that were skipped for one cause.
type Skip struct {
	Cause string `json:"cause"`
	Count int    `json:"count"`
	// Lines holds the first few.
	Lines []int `json:"first_lines"`
}

func tally(skips []Skip, line int, cause string) []Skip {
	const linesKept = 5
	i := slices.IndexFunc(skips, func(s Skip) bool { return s.Cause == cause })
	if i < 0 {
		i, skips = len(skips), append(skips, Skip{Cause: cause})
	}
	s := &skips[i]
	s.Count++
	if len(s.Lines) < linesKept && !slices.Contains(s.Lines, line) {
		s.Lines = append(s.Lines, line)
	}
	return skips
}

func (s Skip) String() string { return "skipped " + s.describe("row") }

func (s Skip) describe(noun string) string {
	if s.Count == 1 {
		return fmt.Sprintf("1 %s: %s (line %d)", noun, s.Cause, s.Lines[0])
	}
	var lines []string
	for _, line := range s.Lines {
		lines = append(lines, strconv.Itoa(line))
	}
	if s.Count > len(s.Lines) {
		lines = append(lines, "...")
	}
	return fmt.Sprintf("%d %ss: %s (lines %s)", s.Count, noun, s.Cause, strings.Join(lines, ", "))
}

// SkippedRows returns how many rows gave no job.
func (l *Log) SkippedRows() int {
	n := 0
	for _, s := range l.Skipped {
		n += s.Count
	}
	return n
}

// Remarks lists what was skipped, approximated or ignored.
func (l *Log) Remarks() (remarks []string) {
	for _, skip := range l.Skipped {
		remarks = append(remarks, skip.String())
	}
	return append(remarks, l.Notes...)
}

// CheckNotEmpty returns bad input, with the causes, for a log that has no job.
func (l *Log) CheckNotEmpty() error {
	if l.Jobs > 0 {
		return nil
	}
	lines := append([]string{"it has no job to run"}, l.Remarks()...)
	return badinput.Errorf(l.Name, 0, "%s", strings.Join(lines, "\n  "))
}
