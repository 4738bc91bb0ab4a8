package workload

import (
	"errors"
	"slices"
	"strings"
	"unicode"
)

// A layout says how the lines of a table divide into cells.
type layout struct {
	columns []column
	// known counts the columns whose names we know.
	known int
	// header is the number of its line, or 0. firstRow is that of the line after
	// it and its rule.
	header, firstRow int

	// delimiter parts the cells. If it is empty, ends holds where each column of a
	// fixed width ends; if that is empty too, blanks part the cells.
	delimiter string
	ends      []int
	// quoted is set unless a quotation mark is text like any other, as in sacct.
	quoted bool
}

// A column is a cell of the header.
type column struct {
	title string
	// key is the title's letters and digits in lower case, without its unit, which
	// is the "min" of "Run time (min)".
	key, unit string
}

var (
	unitInBrackets = lazy(`^(.+?)\s*[(\[](.+)[)\]]$`)
	unitAsSuffix   = lazy(`^(.+?)[ _](?:in[ _])?(ms|s|secs?|seconds|mins?|minutes|h|hrs?|hours|days)$`)
)

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func newColumn(title string) column {
	c := column{title: title, key: strings.ToLower(title)}
	m := unitInBrackets().FindStringSubmatch(c.key)
	if m == nil {
		m = unitAsSuffix().FindStringSubmatch(c.key)
	}
	if m != nil {
		c.key, c.unit = m[1], m[2]
	}
	c.key = squeeze(c.key)
	return c
}

// squeeze returns the letters and digits of a name, in lower case.
func squeeze(name string) string {
	return strings.Map(func(r rune) rune {
		if !isAlphanumeric(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// headerLayout returns the layout of which a line is the header, or nil if the
// line names fewer than two columns that we know.
func headerLayout(head []string, i int) (best *layout) {
	line := head[i]
	var candidates []layout
	if strings.HasPrefix(strings.TrimSpace(line), ";") {
		// It is a comment of SWF, unless its first cell is empty.
		candidates = []layout{{delimiter: ";", quoted: true}}
	} else {
		if i+1 < len(head) && ruleEnds(head[i+1]) != nil {
			candidates = append(candidates, layout{ends: ruleEnds(head[i+1])})
		}
		own := ownDelimiter(line)
		for _, delimiter := range []string{own, "\t", ",", ";", "|", ""} {
			spreadsheet := slices.Contains([]string{"\t", ",", ";"}, delimiter)
			candidates = append(candidates, layout{delimiter: delimiter, quoted: spreadsheet || strings.Contains(line, `"`)})
		}
	}
	for _, l := range candidates {
		cells, _ := l.split(nil, line) // what does not split has no cells
		for _, title := range cells {
			c := newColumn(title)
			l.columns = append(l.columns, c)
			if isCSVColumn(c.key) || isSacctColumn(c.key) {
				l.known++
			}
		}
		if l.known >= 2 && l.beats(best) {
			l.header, l.firstRow, best = i+1, i+2, &l
		}
	}
	return best
}

// beats reports whether l is likelier than other, which may be nil. Blanks come
// last, because they also part the words of "Job ID" and of a title.
func (l *layout) beats(other *layout) bool {
	switch {
	case other == nil:
		return true
	case l.byBlanks() != other.byBlanks():
		return other.byBlanks()
	}
	return l.known > other.known
}

// firstCells returns the cells of the first row under the header, or nil.
func (l *layout) firstCells(head []string) []string {
	for _, line := range head[min(l.firstRow-1, len(head)):] {
		if strings.ContainsFunc(line, isAlphanumeric) {
			cells, _ := l.split(nil, line) // the reader reports the fault
			return cells
		}
	}
	return nil
}

func (l *layout) byBlanks() bool { return l.delimiter == "" && l.ends == nil }

// ownDelimiter returns what follows the first word of a header, for sacct lets
// its user choose any delimiter.
func ownDelimiter(line string) string {
	notWord := func(r rune) bool { return !isAlphanumeric(r) }
	rest := strings.TrimLeftFunc(strings.TrimLeftFunc(line, notWord), isAlphanumeric)
	delimiter := strings.TrimSpace(strings.TrimSuffix(rest, strings.TrimLeftFunc(rest, notWord)))
	if strings.ContainsAny(delimiter, `"([`) || strings.Trim(delimiter, ",;_-.") == "" {
		return "" // those are quoting, a unit, an empty column, or part of a name
	}
	return delimiter
}

// ruleEnds returns where each run of dashes ends, if a line is the rule that
// sacct draws under a header.
func ruleEnds(line string) (ends []int) {
	if strings.Trim(line, "- ") != "" {
		return nil
	}
	for i := range len(line) {
		if line[i] == '-' && (i+1 == len(line) || line[i+1] == ' ') {
			ends = append(ends, i+1)
		}
	}
	return ends
}

var errOpenQuote = errors.New("a quotation mark opens a cell here and none closes it")

// split appends the cells of a row, without the blanks around them.
func (l *layout) split(cells []string, row string) ([]string, error) {
	switch {
	case l.ends != nil:
		return l.splitFixed(cells, row)
	case l.delimiter == "":
		return append(cells, strings.Fields(row)...), nil
	}
	for more := true; more; {
		var cell string
		inner, ok := strings.CutPrefix(strings.TrimLeft(row, " "), `"`)
		if ok && l.quoted {
			cell, row, ok = unquote(inner)
			if !ok {
				return nil, errOpenQuote
			}
			var after string
			after, row, more = strings.Cut(row, l.delimiter)
			if strings.TrimSpace(after) != "" {
				return nil, errors.New(`text follows the quotation mark that closes a cell; inside a cell, write it twice ("")`)
			}
		} else {
			cell, row, more = strings.Cut(row, l.delimiter)
		}
		cells = append(cells, strings.TrimSpace(cell))
	}
	return cells, nil
}

// unquote returns the text up to the mark that closes it, and what comes after.
func unquote(text string) (cell, rest string, closed bool) {
	for i := 0; i < len(text); i++ {
		if text[i] != '"' {
			continue
		}
		if !strings.HasPrefix(text[i+1:], `"`) {
			return strings.ReplaceAll(text[:i], `""`, `"`), text[i+1:], true
		}
		i++
	}
	return "", "", false
}

// splitFixed counts in bytes, as sacct does, and else in letters, as editors do.
func (l *layout) splitFixed(cells []string, row string) ([]string, error) {
	cut := cutAt(cells, []byte(row), l.ends, func(b []byte) string { return string(b) })
	if cut == nil {
		cut = cutAt(cells, []rune(row), l.ends, func(r []rune) string { return string(r) })
	}
	if cut == nil {
		return nil, errors.New("the row does not line up with the dashes under the header")
	}
	return cut, nil
}

// cutAt returns nil unless a blank follows every column.
func cutAt[T byte | rune](cells []string, row []T, ends []int, text func([]T) string) []string {
	start := 0
	for i, end := range ends {
		if end >= len(row) || i == len(ends)-1 {
			end = len(row)
		} else if row[end] != ' ' {
			return nil
		}
		cells, start = append(cells, strings.TrimSpace(text(row[start:end]))), end
	}
	return cells
}
