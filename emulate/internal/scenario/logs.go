package scenario

import (
	"path/filepath"

	"github.com/gridstage/gridstage/emulate/internal/badinput"
	"github.com/gridstage/gridstage/emulate/internal/document"
	"github.com/gridstage/gridstage/emulate/internal/workload"
)

// LogOptions holds the keys of a workload that say how to read its file.
type LogOptions struct{}

// logs scans the files of workloads, each once.
type logs struct {
	request *Request
	scanned map[*document.Node]*workload.Log
}

func (r *Request) newLogs() *logs { return &logs{r, map[*document.Node]*workload.Log{}} }

func (l *logs) scan(w *Workload) (*workload.Log, error) {
	if log := l.scanned[w.At("")]; log != nil {
		return log, nil
	}
	path := w.File
	if !filepath.IsAbs(path) {
		path = filepath.Join(l.request.dirOf(w.At("file")), path)
	}
	log, err := workload.Scan(path, w.Limit)
	if err != nil && w.At("file").Line > 0 {
		err = w.At("file").Errorf("%v", err)
	}
	l.scanned[w.At("")] = log
	return log, err
}

// impliedPlatform gives a scenario that is only a log the machine that the log
// was taken on.
func (l *logs) impliedPlatform(root *document.Node) (*document.Node, error) {
	var workloads []Workload
	if n := root.Get("workloads"); n != nil {
		if err := document.Decode(n, &workloads); err != nil {
			return nil, err
		}
	}
	if len(workloads) != 1 || workloads[0].File == "" {
		return root, nil
	}
	log, err := l.scan(&workloads[0])
	if err != nil {
		return nil, err
	}
	if log.Nodes == 0 {
		return nil, badinput.Errorf(log.Path, 0,
			"the log does not state the size of its machine (MaxProcs or MaxNodes), and its widest job needs %d nodes; give --nodes or --platform",
			log.Widest)
	}
	return root.With([]string{"platform"}, document.From(log.Path, oneSite(log.Nodes)))
}

// scan reads the scenario's logs through, and checks what depends on their jobs.
func (s *Scenario) scan(l *logs) (err error) {
	for i := range s.Workloads {
		w := &s.Workloads[i]
		if w.Generate != nil {
			continue
		}
		if w.Log, err = l.scan(w); err != nil {
			return err
		}
		for _, skip := range w.Log.Skipped {
			s.Notes = append(s.Notes, w.Log.Path+": "+skip.String())
		}
	}
	return s.checkCancels()
}

// Skipped counts the rows of the scenario's logs that gave no job.
func (s *Scenario) Skipped() int {
	n := 0
	for _, w := range s.Workloads {
		if w.Log != nil {
			n += w.Log.SkippedRows()
		}
	}
	return n
}
