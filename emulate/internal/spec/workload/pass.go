package workload

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

// A pass is one reading of a file, to which the reader of its format reports.
type pass struct {
	Options
	log *Log
	// facts is the log while it is scanned, and later one that is thrown away.
	facts *Log
	take  func(*Entry) error

	taken   int
	ignored []Skip
}

// The causes for skipping a row that all formats share.
const (
	noRuntime = "no positive run time"
	noWidth   = "no width"
	noSubmit  = "no submit time"
)

// job takes an entry. A reader returns its error as it is.
func (p *pass) job(e *Entry) error {
	err := p.take(e)
	if p.taken++; err == nil && p.taken == p.Limit {
		return errEnough
	}
	return err
}

// skip counts a row that could have been a job.
func (p *pass) skip(line int, cause string) { p.facts.Skipped = tally(p.facts.Skipped, line, cause) }

// ignore counts a line that was never meant as one.
func (p *pass) ignore(line int, cause string) { p.ignored = tally(p.ignored, line, cause) }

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
	if s.Count++; len(s.Lines) < linesKept && !slices.Contains(s.Lines, line) {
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
