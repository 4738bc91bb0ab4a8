package workload

import (
	"bytes"
	"slices"
	"strings"
)

// sacct quotes nothing, so a job's name or command line may hold the delimiter and
// line ends. This file finds the rows and cells of such a table.

// looksLikeJobID reports whether a text is like 7, 7_3, 7+0 or 7.batch.
func looksLikeJobID(text string) bool {
	rest := strings.TrimLeft(text, "0123456789")
	return rest != text && (rest == "" || strings.ContainsAny(rest[:1], "_+.") && !strings.Contains(rest, " "))
}

// continuesRow reports whether the next line is the rest of the current row's last cell.
func (t *sacctTable) continuesRow(next []byte) bool {
	last := min(len(t.cells), len(t.columns)) - 1
	// A row that is too short may also have come to more cells through delimiters in its free text.
	brokenOff := last < t.lastNeeded && last > t.freeText[0]
	if !brokenOff && !slices.Contains(t.freeText, last) {
		return false
	}
	if bytes.Count(next, []byte(t.delimiter)) >= len(t.columns)-1 {
		return false
	}
	cells := strings.Split(string(next), t.delimiter)
	beginsRow := len(cells) > max(t.id, 1) && looksLikeJobID(strings.Trim(cells[t.id], ` "`))
	return !beginsRow
}

// parseRow reads the current row. If it has too many cells, they belong to the columns
// of free text in the way that leaves the other columns sound.
func (t *sacctTable) parseRow() (slurmRecord, error) {
	cells, extra := t.cells, len(t.cells)-len(t.columns)
	if extra == 0 || extra < 0 && !t.byBlanks() && len(cells) > t.lastNeeded {
		record := t.parse()
		return record, t.err
	}
	var best []slurmRecord
	if extra > 0 {
		best = t.likeliestReadings(cells)
	}
	if best == nil || slices.ContainsFunc(best, func(r slurmRecord) bool { return !r.runsLike(&best[0]) }) {
		return slurmRecord{}, t.errorf(t.line, "the row has %d cells and the table %d columns; if the file is whole, print it with a --delimiter that no name has:\n  %s",
			len(cells), len(t.columns), sacctCommand)
	}
	return best[0], nil
}

// likeliestReadings returns the sound readings of a row in which the fewest cells look wrong.
func (t *sacctTable) likeliestReadings(cells []string) (best []slurmRecord) {
	const maxReadings = 10_000
	readings, fewest := 0, 0
	try := func(joined []string) {
		t.cells, t.err = joined, nil
		r := t.parse()
		doubts := oneIf(r.unreadable) + oneIf(r.submitLine != "" && !isSubmitCommand(r.submitLine)) + oneIf(strings.Contains(r.constraints, " "))
		switch {
		case t.err != nil:
		case best == nil || doubts < fewest:
			best, fewest = []slurmRecord{r}, doubts
		case doubts == fewest:
			best = append(best, r)
		}
	}
	// spread gives each number of the extra cells to the first of the columns.
	var spread func(row []string, columns []int)
	spread = func(row []string, columns []int) {
		extra, i := len(row)-len(t.columns), columns[0]
		if extra == 0 || len(columns) == 1 {
			readings++
			try(t.joinCells(row, i, extra))
			return
		}
		for n := 0; n <= extra && readings < maxReadings; n++ {
			spread(t.joinCells(row, i, n), columns[1:])
		}
	}
	if t.freeText != nil {
		spread(cells, t.freeText)
	}
	return best
}

// joinCells returns a row in which a cell has taken in the next n.
func (t *sacctTable) joinCells(row []string, i, n int) []string {
	return slices.Concat(row[:i], []string{strings.Join(row[i:i+n+1], t.delimiter)}, row[i+n+1:])
}
