package workload

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// A table is a file of rows under named columns, during one pass. It reads cells;
// the reader of each format knows what they mean.
type table struct {
	*layout
	*pass
	locale locale
	// used holds the columns that the reader has asked for.
	used []int
	// idColumn is that of the jobs' ids, or absent.
	idColumn int
	// goesOn, if set, tells whether the next line is the rest of the current row.
	goesOn func(next []byte) bool

	// cells is the current row, and err the first fault in it.
	cells []string
	line  int
	err   error
}

// absent is the index of a column that the table does not have.
const absent = -1

func newTable(l *layout, p *pass) *table {
	t := &table{layout: l, pass: p, idColumn: absent, locale: locale{decimal: p.Decimal, dates: p.Dates, semicolons: l.delimiter == ";"}}
	t.locale.survey = t.survey
	return t
}

// index returns the column of the first of the keys that the table has.
func (t *table) index(keys ...string) int {
	for _, key := range keys {
		if i := slices.IndexFunc(t.columns, func(c column) bool { return c.key == key }); i >= 0 {
			return i
		}
	}
	return absent
}

// find is index for a column that is then in use.
func (t *table) find(keys ...string) int {
	i := t.index(keys...)
	if i != absent {
		t.used = append(t.used, i)
	}
	return i
}

// rows calls visit with each row in t.cells.
func (t *table) rows(text *lines, visit func() error) error {
	for text.next() {
		row := string(text.text)
		t.line, t.err = text.number, nil
		content := strings.TrimSpace(row)
		switch {
		case !strings.ContainsFunc(content, isAlphanumeric), t.line == t.header:
			continue // it is blank, an empty row of a sheet, or a rule
		case t.line < t.firstRow:
			t.ignore(t.line, "text above the table")
			continue
		case content[0] == '#' && !t.beginsWithName(row):
			t.ignore(t.line, "a comment")
			continue
		}
		if err := t.splitRow(row, text); err != nil {
			return err
		}
		if slices.EqualFunc(t.cells, t.columns, func(cell string, c column) bool { return strings.EqualFold(cell, c.title) }) {
			t.ignore(t.line, "the header again")
		} else if t.isSum(row) {
			t.ignore(t.line, "a sum")
		} else if err := visit(); err != nil {
			return err
		}
	}
	return text.err
}

// beginsWithName reports whether a line is a whole row that has its id in a later cell,
// so that its first cell may hold anything.
func (t *table) beginsWithName(row string) bool {
	cells, err := t.split(nil, row)
	return err == nil && t.idColumn > 0 && len(cells) >= len(t.columns) && cells[t.idColumn] != "" &&
		!strings.EqualFold(cells[t.idColumn], t.columns[t.idColumn].title)
}

func (t *table) isSum(row string) bool {
	first := t.cells[0]
	if first == "" || isDigits(first[:1]) {
		return false
	}
	return slices.Contains([]string{"total", "totals", "grandtotal", "subtotal", "sum"}, squeeze(first)) && !t.beginsWithName(row)
}

// splitRow sets t.cells. A quoted cell may go on in the next lines, and so may free text.
func (t *table) splitRow(row string, text *lines) (err error) {
	const maxLinesInRow = 100
	t.cells, err = t.split(t.cells[:0], row)
	for errors.Is(err, errOpenQuote) && len(row) < maxLine && text.number-t.line < maxLinesInRow && text.next() {
		row += "\n" + string(text.text)
		t.cells, err = t.split(t.cells[:0], row)
	}
	for err == nil && t.goesOn != nil && len(row) < maxLine && text.next() {
		if !t.goesOn(text.text) {
			text.again = true
			break
		}
		if len(text.text) > 0 {
			t.ignore(text.number, "the rest of a cell of free text")
			row += " " + string(text.text)
			t.cells, err = t.split(t.cells[:0], row)
		}
	}
	if err != nil {
		return t.errorf(t.line, "%v", err)
	}
	for n := len(t.cells); n > len(t.columns) && t.cells[n-1] == ""; n-- {
		t.cells = t.cells[:n-1]
	}
	return nil
}

// survey reads the file once more, to show the locale the cells that we use. It
// leaves any fault to the pass itself.
func (t *table) survey(show func(cell string)) {
	text, err := openLines(t.log.Path)
	if err != nil {
		return
	}
	defer text.close()
	other := newTable(t.layout, &pass{log: t.log})
	_ = other.rows(text, func() error {
		for _, i := range t.used {
			if !isNameColumn(t.columns[i].key) {
				show(other.cell(i))
			}
		}
		return nil
	})
}

func (t *table) cell(i int) string {
	if i == absent || i >= len(t.cells) {
		return ""
	}
	return t.cells[i]
}

// value returns a cell, or "" if it is a word for no value.
func (t *table) value(i int) string {
	cell := t.cell(i)
	if cell == "" || len(cell) > len("unknown") || isDigits(cell[:1]) {
		return cell
	}
	switch strings.ToLower(cell) {
	case "-", "–", "—", "?", "n/a", "#n/a", "na", "nan", "null", "none", "unknown":
		return ""
	}
	return cell
}

// label is value for a name, whose accents are the same however they were typed.
func (t *table) label(i int) string {
	if i == absent {
		return ""
	}
	return norm.NFC.String(t.value(i))
}

// isCut reports whether sacct has cut a cell to the width of its column.
func (t *table) isCut(cell string) bool { return t.ends != nil && strings.HasSuffix(cell, "+") }

// check keeps the first fault of a row.
func (t *table) check(i int, err error) {
	if err == nil || t.err != nil {
		return
	}
	if t.isCut(t.cell(i)) {
		err = fmt.Errorf("%.40q is cut short; run sacct with --parsable2", t.cell(i))
	}
	t.err = t.errorf(t.line, "column %.40q: %v", t.columns[i].title, err)
}

// quantity returns a cell as package units takes it, or "" if it is empty or
// negative, as logs write what is unknown. A bare number gets the column's unit.
func (t *table) quantity(i int, unit string) string {
	cell := t.value(i)
	if isDigits(cell) {
		return cell + unit
	}
	digits := strings.TrimRightFunc(cell, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsSpace(r) })
	if strings.Contains(cell, "day") && strings.Contains(cell, ":") {
		return cell // Python's "1 day, 2:00:00"
	}
	if !isNumber(digits) {
		return strings.Replace(cell, ",", ".", 1) // the fraction of 1:30:00,5
	}
	plain, err := t.locale.plain(digits)
	t.check(i, err)
	if err != nil || plain[0] == '-' {
		return ""
	}
	if digits != cell {
		unit = strings.TrimSpace(cell[len(digits):])
	}
	return strings.TrimPrefix(plain, "+") + unit
}

// duration returns a cell's duration, or -1 if it has none.
func (t *table) duration(i int) protocol.Duration {
	if i == absent {
		return -1
	}
	return t.parseDuration(i, t.quantity(i, t.columns[i].unit))
}

func (t *table) parseDuration(i int, text string) protocol.Duration {
	if text == "" {
		return -1
	}
	d, err := units.ParseDuration(text)
	t.check(i, err)
	return d
}

// unlimited reports whether a cell is a word for a walltime that never ends, or
// for one that the file does not give.
func (t *table) unlimited(i int) bool {
	word := strings.ToLower(t.cell(i))
	return strings.HasPrefix(word, "partition") || slices.Contains([]string{"unlimited", "infinite", "inf", "invalid"}, word)
}

// instant returns a cell's date or its time since the log began, or -1 if it has
// none.
func (t *table) instant(i int) (at protocol.Time, isDate bool) {
	cell := t.value(i)
	if cell == "" {
		return -1, false
	}
	if !isDigits(cell) {
		at, isDate, err := t.locale.date(cell)
		t.check(i, err)
		if isDate {
			return at, true
		}
	}
	text := t.quantity(i, t.columns[i].unit)
	if text == "" {
		return -1, false
	}
	d, err := units.ParseDuration(text)
	if err != nil && isDigits(text) {
		t.check(i, fmt.Errorf(`%.40q is too large for seconds; if these are milliseconds, name the column "%s (ms)"`, text, t.columns[i].title))
	} else if err != nil {
		t.check(i, fmt.Errorf("it is no date such as 2024-01-31T09:30:00, and %w", err))
	}
	return protocol.Time(d), false
}

// isDayNumber reports whether a time that was read as seconds may be a date from
// 2000 to 2099 as a spreadsheet keeps it, in days since 1900.
func isDayNumber(at protocol.Time) bool { return at.Seconds() >= 36526 && at.Seconds() < 73051 }

func (t *table) refuseDayNumber(i int, cure string) {
	t.check(i, fmt.Errorf("%.40q looks like a date that a spreadsheet saved as a number of days; %s", t.cell(i), cure))
}

// count reads a number of nodes or CPUs, which is 0 if there is none. K and M are
// Slurm's, which count in 1024s.
func (t *table) count(i int, text string) int {
	if text == "" {
		return 0
	}
	whole, plain := parseCount(text)
	if plain {
		return whole
	}
	digits, factor := units.CutBinaryFactor(text, "KM")
	n, err := t.locale.number(digits)
	n *= float64(factor)
	switch {
	case err != nil:
		t.check(i, err)
	case n > units.MaxNodes:
		t.check(i, fmt.Errorf("%.40q is more than %d", text, units.MaxNodes))
	case n > 0 && factor == 1 && n != float64(int(n)):
		t.check(i, fmt.Errorf("%.40q is not a whole number", text))
	case n > 0:
		return int(n + 0.5)
	}
	return 0
}
