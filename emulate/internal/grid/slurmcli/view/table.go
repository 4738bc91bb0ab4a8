package view

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
)

// A column is something that sacct, sshare or sacctmgr can print of a row of type R.
type column[R any] struct {
	title string
	// width is negative for a column that is flush left.
	width int
	value func(R) string
	// overflow is what becomes of a value that is too wide.
	overflow overflow
	// names, which spaces separate, select the column in place of its title.
	names string
}

type overflow uint8

const (
	endInPlus overflow = iota
	cutOff
	runOver
)

// columns is the table of a command's columns, or those of them that are to be printed.
type columns[R any] []column[R]

// find returns the place of the column that has a name, or else of the first whose name begins so.
func (t columns[R]) find(name string) int {
	for _, fits := range []func(string) bool{
		func(full string) bool { return strings.EqualFold(name, full) },
		func(full string) bool { return command.Abbreviates(name, full, 1) },
	} {
		i := slices.IndexFunc(t, func(c column[R]) bool {
			return slices.ContainsFunc(strings.Fields(pick(c.names != "", c.names, c.title)), fits)
		})
		if i >= 0 {
			return i
		}
	}
	return -1
}

// choose returns the columns of a format such as JobID and State%-20, or else the first name
// that it does not know. As in Slurm, a column has one width however often it is named.
func (t columns[R]) choose(format []string) (chosen columns[R], unknown string) {
	resized := slices.Clone(t)
	var places []int
	for _, item := range format {
		name, size, hasSize := strings.Cut(item, "%")
		i := t.find(name)
		if i < 0 {
			return nil, pick(name != "", name, item)
		}
		if hasSize {
			width, _ := strconv.Atoi(size) // what is no number is zero to Slurm too
			resized[i].width = max(-widestColumn, min(width, widestColumn))
		}
		places = append(places, i)
	}
	for _, i := range places {
		chosen = append(chosen, resized[i])
	}
	return chosen, ""
}

// listing returns the titles, four to a line.
func (t columns[R]) listing(width int) string {
	var text []byte
	for line := range slices.Chunk(t, 4) {
		for i, c := range line {
			text = appendPadded(append(text, pick(i > 0, " ", "")...), c.title, width, false)
		}
		text = append(text, '\n')
	}
	return string(text)
}

// A tableStyle is what --noheader, --parsable and their kin ask for.
type tableStyle struct {
	titles bool
	// parsable puts the delimiter between the values, and closed also after the last.
	parsable, closed bool
	delimiter        string
}

func newTableStyle(options command.Given) tableStyle {
	style := tableStyle{titles: !options.Has("noheader"), delimiter: "|"}
	for _, o := range options {
		switch o.Name {
		case "parsable", "parsable2":
			style.parsable, style.closed = true, o.Name == "parsable"
		case "delimiter":
			style.delimiter = o.Value
		}
	}
	return style
}

// print prints the rows in the columns.
func (t columns[R]) print(s *session, style tableStyle, rows []R) {
	if style.titles {
		s.line(t.line(style, func(c *column[R]) (string, overflow) { return c.title, cutOff }))
	}
	if style.titles && !style.parsable {
		s.line(t.line(style, func(c *column[R]) (string, overflow) {
			return strings.Repeat("-", max(c.width, -c.width)), cutOff
		}))
	}
	for _, row := range rows {
		s.line(t.line(style, func(c *column[R]) (string, overflow) { return c.value(row), c.overflow }))
	}
}

func (t columns[R]) line(style tableStyle, content func(*column[R]) (string, overflow)) string {
	var line []byte
	for i := range t {
		text, overflow := content(&t[i])
		if style.parsable {
			line = append(line, text...)
			if style.closed || i < len(t)-1 {
				line = append(line, style.delimiter...)
			}
			continue
		}
		width := max(t[i].width, -t[i].width)
		switch {
		case len(text) <= width || overflow == runOver:
		case overflow == endInPlus && width > 0:
			text = text[:width-1] + "+"
		default:
			text = text[:width]
		}
		line = append(appendPadded(line, text, width, t[i].width > 0), ' ')
	}
	return string(line)
}
