package report

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/badinput"
	"github.com/gridstage/gridstage/emulate/internal/units"
	"github.com/gridstage/gridstage/protocol"
)

// A row is the current one of a CSV file that Gridstage wrote. Its first fault
// ends the reading, so callers need not check each cell.
type row struct {
	path    string
	reader  *csv.Reader
	header  []string
	columns map[string]int
	cells   []string
	err     error
}

// readRows calls visit for each row of a file.
func readRows(path string, visit func(*row)) error {
	file, err := os.Open(path)
	if err != nil {
		return badinput.Wrap(err)
	}
	defer func() { _ = file.Close() }() // nothing was written
	in := bufio.NewReaderSize(file, 64<<10)
	if mark, _ := in.Peek(3); string(mark) == "\ufeff" { // a spreadsheet has saved it
		_, _ = in.Discard(3)
	}
	r := &row{path: path, reader: csv.NewReader(in), columns: map[string]int{}}
	if r.header, err = r.reader.Read(); errors.Is(err, io.EOF) {
		return badinput.Errorf(path, 0, "the file is empty; run the scenario again, or replay its trace")
	}
	for i, name := range r.header {
		r.columns[name] = i
	}
	for r.reader.ReuseRecord = true; err == nil && r.err == nil; {
		if r.cells, err = r.reader.Read(); err == nil {
			visit(r)
		}
	}
	if fault, ok := errors.AsType[*csv.ParseError](err); ok {
		return badinput.Errorf(path, fault.Line, "%v; %s", fault.Err, asWritten)
	} else if r.err != nil || errors.Is(err, io.EOF) {
		return r.err
	}
	return badinput.Wrap(err)
}

const asWritten = "a report needs the file as Gridstage wrote it"

func (r *row) fail(format string, args ...any) {
	if r.err == nil {
		line, _ := r.reader.FieldPos(0)
		r.err = badinput.Errorf(r.path, line, format+"; "+asWritten, args...)
	}
}

// text returns a cell without the apostrophe that hides a formula from spreadsheets.
func (r *row) text(column string) string {
	i, ok := r.columns[column]
	if !ok {
		if r.err == nil {
			r.err = badinput.Errorf(r.path, 1, "there is no column %s; %s", column, asWritten)
		}
		return ""
	}
	cell := r.cells[i]
	if len(cell) > 1 && cell[0] == '\'' && strings.IndexByte("=+-@\t\r", cell[1]) >= 0 {
		return cell[1:]
	}
	return cell
}

// optional returns a number, or NaN for an empty cell.
func (r *row) optional(column string) float64 {
	if r.text(column) == "" {
		return math.NaN()
	}
	return r.number(column)
}

func (r *row) number(column string) float64 {
	cell := r.text(column)
	v, err := strconv.ParseFloat(cell, 64)
	if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
		r.fail("%s is %q, which is not a number", column, cell)
		return 0
	}
	return v
}

func (r *row) nodes(column string) protocol.NodeSet {
	cell := r.text(column)
	// Our own sets ascend, and a large run has millions of ranges, which
	// units.ParseNodes would unite one by one.
	nodes := make(protocol.NodeSet, 0, strings.Count(cell, " ")+1)
	for part := range strings.FieldsSeq(cell) {
		one, err := units.ParseNodes(part)
		if err != nil || len(one) != 1 || len(nodes) > 0 && one[0][0] <= nodes[len(nodes)-1][1] {
			r.fail("%s is %q, which is not an ascending set of nodes", column, cell)
			return nil
		}
		nodes = append(nodes, one[0])
	}
	return nodes
}

// before returns the names of the columns to the left of one.
func (r *row) before(column string) []string {
	return r.header[:max(0, slices.Index(r.header, column))]
}

// names gives each distinct string a number, in order of appearance. It keeps
// copies, since a cell would hold on to its whole line.
type names struct {
	list    []string
	indexes map[string]int
}

func (n *names) index(name string) int {
	i, known := n.indexes[name]
	if !known {
		if n.indexes == nil {
			n.indexes = map[string]int{}
		}
		i, name = len(n.list), strings.Clone(name)
		n.indexes[name], n.list = i, append(n.list, name)
	}
	return i
}
