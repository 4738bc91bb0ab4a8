// Package csvout writes CSV files, quickly and safely for spreadsheets.
package csvout

import (
	"errors"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/protocol"
)

// Writer writes rows cell by cell. It avoids encoding/csv, which needs a string
// for every number and would take a third of a run's time.
type Writer struct {
	file *os.File
	// buffer holds the rows that are not yet written. Each cell ends in a comma, until
	// its row ends.
	buffer []byte
	err    error // the first
}

// writeAt is how many bytes gather before they are written.
const writeAt = 64 << 10

// Create begins a file with a header row.
func Create(path string, columns ...string) (*Writer, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	w := &Writer{file: file, buffer: make([]byte, 0, writeAt+writeAt/8)}
	for _, name := range columns {
		w.Text(name)
	}
	return w, w.EndRow()
}

// Text adds a cell. Text that a spreadsheet would take for a formula gets a
// leading apostrophe.
func (w *Writer) Text(s string) {
	if s == "" {
		w.buffer = append(w.buffer, ',')
		return
	}
	if beginsFormula[s[0]] {
		if _, err := strconv.ParseFloat(s, 64); err != nil {
			s = "'" + s
		}
	}
	for i := range len(s) {
		if needsQuotes[s[i]] {
			s = `"` + strings.ReplaceAll(s, `"`, `""`) + `"`
			break
		}
	}
	w.buffer = append(append(w.buffer, s...), ',')
}

var (
	beginsFormula = [256]bool{'=': true, '+': true, '-': true, '@': true, '\t': true, '\r': true}
	needsQuotes   = [256]bool{',': true, '"': true, '\r': true, '\n': true}
)

// Int adds a cell.
func (w *Writer) Int(i int) {
	if 0 <= i && i < 10 { // as most are
		w.buffer = append(w.buffer, '0'+byte(i), ',')
		return
	}
	w.buffer = append(strconv.AppendInt(w.buffer, int64(i), 10), ',')
}

// Nodes adds a cell with what NodeSet.String returns, and makes no string.
func (w *Writer) Nodes(nodes protocol.NodeSet) {
	b := w.buffer
	for i, r := range nodes {
		if i > 0 {
			b = append(b, ' ')
		}
		b = strconv.AppendInt(b, int64(r[0]), 10)
		if r[1] > r[0] {
			b = strconv.AppendInt(append(b, '-'), int64(r[1]), 10)
		}
	}
	w.buffer = append(b, ',')
}

// Float adds a cell with the fewest digits that give f back.
func (w *Writer) Float(f float64) {
	format := byte('f')
	if size := math.Abs(f); size != 0 && size < 1e-6 || size >= 1e21 {
		format = 'e'
	}
	w.buffer = append(strconv.AppendFloat(w.buffer, f, format, -1, 64), ',')
}

// Duration adds a cell in exact seconds.
func (w *Writer) Duration(d protocol.Duration) { w.buffer = append(d.AppendSeconds(w.buffer), ',') }

// Time adds a cell in exact seconds.
func (w *Writer) Time(t protocol.Time) { w.Duration(protocol.Duration(t)) }

// Blank adds n empty cells.
func (w *Writer) Blank(n int) {
	for range n {
		w.buffer = append(w.buffer, ',')
	}
}

// EndRow ends the row, which must have a cell. It returns the first error so far.
func (w *Writer) EndRow() error {
	w.buffer[len(w.buffer)-1] = '\n'
	if len(w.buffer) >= writeAt {
		w.flush()
	}
	return w.err
}

func (w *Writer) flush() {
	if w.err == nil {
		_, w.err = w.file.Write(w.buffer)
	}
	w.buffer = w.buffer[:0]
}

// Close ends the file. It does nothing for a nil Writer.
func (w *Writer) Close() error {
	if w == nil {
		return nil
	}
	w.flush()
	return errors.Join(w.err, w.file.Close())
}
