// Package csvout writes CSV files, quickly and safely for spreadsheets.
package csvout

import (
	"bufio"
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
	out  *bufio.Writer
	row  []byte
}

// Create begins a file with a header row.
func Create(path string, columns ...string) (*Writer, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	w := &Writer{file: file, out: bufio.NewWriterSize(file, 64<<10)}
	for _, name := range columns {
		w.Text(name)
	}
	return w, w.EndRow()
}

// Text adds a cell. Text that a spreadsheet would take for a formula gets a
// leading apostrophe.
func (w *Writer) Text(s string) {
	if s != "" && beginsFormula[s[0]] {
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
	w.row = append(append(w.row, s...), ',')
}

var (
	beginsFormula = [256]bool{'=': true, '+': true, '-': true, '@': true, '\t': true, '\r': true}
	needsQuotes   = [256]bool{',': true, '"': true, '\r': true, '\n': true}
)

// Int adds a cell.
func (w *Writer) Int(i int) { w.row = append(strconv.AppendInt(w.row, int64(i), 10), ',') }

// Float adds a cell with the fewest digits that give f back.
func (w *Writer) Float(f float64) {
	format := byte('f')
	size := math.Abs(f)
	if size != 0 && size < 1e-6 || size >= 1e21 {
		format = 'e'
	}
	w.row = append(strconv.AppendFloat(w.row, f, format, -1, 64), ',')
}

// Duration adds a cell in exact seconds.
func (w *Writer) Duration(d protocol.Duration) { w.row = append(d.AppendSeconds(w.row), ',') }

// Time adds a cell in exact seconds.
func (w *Writer) Time(t protocol.Time) { w.Duration(protocol.Duration(t)) }

// Blank adds n empty cells.
func (w *Writer) Blank(n int) {
	for range n {
		w.row = append(w.row, ',')
	}
}

// EndRow writes the row, which must have a cell.
func (w *Writer) EndRow() error {
	w.row[len(w.row)-1] = '\n'
	_, err := w.out.Write(w.row)
	w.row = w.row[:0]
	return err
}

// Close ends the file. It does nothing for a nil Writer.
func (w *Writer) Close() error {
	if w == nil {
		return nil
	}
	return errors.Join(w.out.Flush(), w.file.Close())
}
