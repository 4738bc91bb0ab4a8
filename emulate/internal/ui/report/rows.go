package report

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// rows reads a CSV file that Gridstage wrote. Its first fault ends the reading, and
// close returns it, so callers need not check each cell.
//
// Every run pays for reading its own results, so a row is split in place. Only
// one with quotes goes through encoding/csv, which is several times slower.
type rows struct {
	path    string
	file    *os.File
	scanner *bufio.Scanner
	header  []string
	err     error

	// The current row begins on the line numbered line, and scanned is that of its last.
	line, scanned int
	// Its cells lie in data with one byte after each, and cell i ends at ends[i].
	data []byte
	ends []int
}

// A field is a column's place in the header.
type field int

const asWritten = "a report needs the file as Gridstage wrote it"

func openRows(path string) *rows {
	r := &rows{path: path}
	if r.file, r.err = os.Open(path); r.err != nil {
		r.err = badinput.Wrap(r.err)
		return r
	}
	r.scanner = bufio.NewScanner(r.file)
	r.scanner.Buffer(make([]byte, 64<<10), math.MaxInt)
	if !r.next() {
		r.err = cmp.Or(r.err, badinput.Errorf(path, 0, "the file is empty; run the scenario again, or replay its trace"))
		return r
	}
	for f := range r.ends {
		r.header = append(r.header, r.text(field(f)))
	}
	return r
}

func (r *rows) close() error {
	if r.file != nil {
		_ = r.file.Close() // nothing was written
	}
	return r.err
}

func (r *rows) fail(format string, args ...any) {
	if r.err == nil {
		r.err = badinput.Errorf(r.path, r.line, format+"; "+asWritten, args...)
	}
}

// field finds a column. Call it before next.
func (r *rows) field(name string) field {
	i := slices.Index(r.header, name)
	if i < 0 {
		r.fail("there is no column %s", name)
	}
	return field(i)
}

// laterField finds a column that the files of an earlier release lack. Its cells
// are then empty.
func (r *rows) laterField(name string) field { return field(slices.Index(r.header, name)) }

// next goes to the next row, if there is one and all has been well.
func (r *rows) next() bool {
	for r.data = nil; len(r.data) == 0; r.line = r.scanned {
		if !r.scan() {
			return false
		}
		r.data = r.scanner.Bytes()
		if r.scanned == 1 {
			r.data = bytes.TrimPrefix(r.data, []byte("\ufeff")) // a spreadsheet has saved it
		}
	}
	if bytes.IndexByte(r.data, '"') < 0 {
		r.split()
	} else {
		r.splitQuoted()
	}
	if r.header != nil && len(r.ends) != len(r.header) {
		r.fail("the row has %s, and the header %d", units.Count(len(r.ends), "cell"), len(r.header))
	}
	return r.err == nil
}

func (r *rows) scan() bool {
	if r.err != nil {
		return false
	}
	if !r.scanner.Scan() {
		r.err = badinput.Wrap(r.scanner.Err())
		return false
	}
	r.scanned++
	return true
}

func (r *rows) split() {
	ends, n := slices.Grow(r.ends[:0], len(r.data)+1)[:len(r.data)+1], 0
	for i, c := range r.data {
		// Written so, the loop has no branch to mispredict.
		ends[n] = i
		if c == ',' {
			n++
		}
	}
	ends[n] = len(r.data)
	r.ends = ends[:n+1]
}

func (r *rows) splitQuoted() {
	quote, record := []byte(`"`), bytes.Clone(r.data)
	for quotes := bytes.Count(record, quote); quotes%2 == 1 && r.scan(); quotes += bytes.Count(r.scanner.Bytes(), quote) {
		record = append(append(record, '\n'), r.scanner.Bytes()...)
	}
	cells, err := csv.NewReader(bytes.NewReader(record)).Read()
	if err != nil {
		r.fail("%v", cmp.Or(errors.Unwrap(err), err))
	}
	r.data, r.ends = record[:0], r.ends[:0]
	for _, cell := range cells {
		r.ends = append(r.ends, len(r.data)+len(cell))
		r.data = append(append(r.data, cell...), ',')
	}
}

// cell returns a cell without the apostrophe that hides a formula from
// spreadsheets. The bytes hold until the next row.
func (r *rows) cell(f field) []byte {
	if f < 0 {
		return nil
	}
	from := 0
	if f > 0 {
		from = r.ends[f-1] + 1
	}
	cell := r.data[from:r.ends[f]]
	if len(cell) > 1 && cell[0] == '\'' && strings.IndexByte("=+-@\t\r", cell[1]) >= 0 {
		return cell[1:]
	}
	return cell
}

func (r *rows) text(f field) string { return string(r.cell(f)) }

// optional returns a number, or NaN for an empty cell.
func (r *rows) optional(f field) float64 {
	if len(r.cell(f)) == 0 {
		return math.NaN()
	}
	return r.number(f)
}

// quantity returns a whole number that is not negative, or 0 for an empty cell.
func (r *rows) quantity(f field) int64 {
	if len(r.cell(f)) == 0 {
		return 0
	}
	v := r.number(f)
	if v < 0 || v >= math.MaxInt64 || v != math.Trunc(v) {
		r.fail("%s is %q, which is not an amount", r.header[f], r.cell(f))
		return 0
	}
	return int64(v)
}

func (r *rows) resources(cores, memory, gpus field) protocol.Resources {
	return protocol.Resources{Cores: int(r.quantity(cores)), Memory: r.quantity(memory), GPUs: int(r.quantity(gpus))}
}

func (r *rows) number(f field) float64 {
	cell := r.cell(f)
	if v, ok := shortDecimal(cell); ok {
		return v
	}
	v, err := strconv.ParseFloat(string(cell), 64)
	if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
		r.fail("%s is %q, which is not a number", r.header[f], cell)
		return 0
	}
	return v
}

// shortDecimal is a quick ParseFloat for up to 15 digits and a point. Those and
// their power of ten are exact as floats, so one division rounds as ParseFloat does.
func shortDecimal(text []byte) (v float64, ok bool) {
	const most = 15
	whole, rest := digits(0, text)
	if len(rest) == 0 {
		return float64(whole), 0 < len(text) && len(text) <= most
	}
	all, left := digits(whole, rest[1:])
	return float64(all) / math.Pow10(len(rest)-1), rest[0] == '.' && len(left) == 0 && 1 < len(text) && len(text) <= most+1
}

// digits appends to n the digits with which text begins. Many of them overflow.
func digits(n int64, text []byte) (_ int64, rest []byte) {
	for i, c := range text {
		if c-'0' > 9 {
			return n, text[i:]
		}
		n = 10*n + int64(c-'0')
	}
	return n, nil
}

// nodes reads a set as NodeSet.String writes it.
func (r *rows) nodes(f field) protocol.NodeSet { return r.nodesInto(nil, f) }

// nodesInto is nodes that reuses the memory of a set.
func (r *rows) nodesInto(old protocol.NodeSet, f field) protocol.NodeSet {
	text, ok := r.cell(f), true
	node := func() int {
		const mostDigits = 10
		n, rest := digits(0, text)
		ok = ok && len(rest) < len(text) && len(text)-len(rest) <= mostDigits
		text = rest
		return int(n)
	}
	nodes := old[:0]
	for previous := -1; ok && len(text) > 0; {
		first := node()
		last := first
		if len(text) > 0 && text[0] == '-' {
			text = text[1:]
			last = node()
		}
		if len(text) > 0 {
			ok, text = ok && text[0] == ' ', text[1:]
		}
		ok, previous = ok && previous < first && first <= last, last
		nodes = append(nodes, [2]int{first, last})
	}
	if !ok {
		r.fail("%s is %q, which is not an ascending set of nodes", r.header[f], r.cell(f))
		return nil
	}
	return nodes
}

// names gives each distinct string a number, in order of appearance.
type names struct {
	list    []string
	indexes map[string]int
	last    int // that was asked for, which the next row is likely to have too
}

func (n *names) index(name string) int {
	if len(n.list) > 0 && n.list[n.last] == name {
		return n.last
	}
	i, known := n.indexes[name]
	if !known {
		if n.indexes == nil {
			n.indexes = map[string]int{}
		}
		// With a copy here, a caller's string(cell) need not allocate.
		kept := strings.Clone(name)
		i = len(n.list)
		n.indexes[kept], n.list = i, append(n.list, kept)
	}
	n.last = i
	return i
}
