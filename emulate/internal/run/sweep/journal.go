package sweep

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
)

const journalVersion = 1

// A record is one line of the journal: a point that has been run.
type record struct {
	Version  int             `json:"version"`
	Identity string          `json:"identity"`
	Summary  json.RawMessage `json:"summary,omitempty"`
	Error    string          `json:"error,omitempty"`
}

// openJournal gives the points the results that the folder has for them, and
// returns the journal, locked and ready for more. Force discards those results.
func (p *Plan) openJournal(dir string, force bool) (*os.File, error) {
	if _, err := os.Stat(filepath.Join(dir, results.SummaryFile)); err == nil {
		return nil, badinput.Errorf(dir, 0, "it holds the results of a single run; give another --out")
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, badinput.Wrap(err)
	}
	file, err := os.OpenFile(filepath.Join(dir, JournalFile), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	kept := 0
	if errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		err = badinput.Errorf(dir, 0, "another sweep is running in this folder")
	} else if !force {
		kept, err = p.resume(file)
	}
	if err == nil {
		err = file.Truncate(int64(kept))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// resume reads the journal, and returns the length of its whole lines. A kill
// may have cut the last.
func (p *Plan) resume(file *os.File) (int, error) {
	data, err := io.ReadAll(file)
	if err != nil {
		return 0, err
	}
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	points := map[string][]*Point{}
	for _, point := range p.Points {
		points[point.identity] = append(points[point.identity], point)
	}
	number := 0
	for line := range bytes.Lines(data) {
		number++
		var r record
		if err := json.Unmarshal(line, &r); err != nil || r.Version != journalVersion {
			return 0, badinput.Errorf(file.Name(), number, "this release cannot read the record; give another --out, or --force to start again")
		}
		if r.Error != "" {
			continue // it is tried again
		}
		if points[r.Identity] == nil {
			return 0, badinput.Errorf(filepath.Dir(file.Name()), 0,
				"it holds results of other settings, files or another release; give another --out, or --force to replace them")
		}
		for _, point := range points[r.Identity] {
			point.result = r
		}
	}
	return len(data), nil
}
