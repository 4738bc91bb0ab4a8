package results

import (
	"errors"
	"path/filepath"

	"github.com/gridstage/gridstage/emulate/internal/base/csvout"
	"github.com/gridstage/gridstage/protocol"
)

// studyTables are the files of a study. Nil writes nothing.
type studyTables struct{ iterations, classes, pairs, doubts *csvout.Writer }

func createStudyTables(dir string) (t *studyTables, err error) {
	create := func(name string, columns ...string) (w *csvout.Writer) {
		if err == nil {
			w, err = csvout.Create(filepath.Join(dir, name), columns...)
		}
		return w
	}
	t = &studyTables{
		iterations: create(IterationsFile, "iteration", "classes", "makespan", "baseline_makespan", "speedup", "start", "end",
			"sites_used", "runs", "copies", "copy_node_hours", "confidence", "final_confidence", "doubts", "unnoticed_accidents", "failed_tasks"),
		classes: create(ClassesFile, "iteration", "class", "site", "used"),
		pairs:   create(PairsFile, "iteration", "site_a", "site_b", "tasks_a", "tasks_b", "shared", "accidents", "unseen", "p", "compatible", "why"),
		doubts:  create(DoubtsFile, "iteration", "found_in", "task", "job_id", "site", "why"),
	}
	if err != nil {
		return nil, errors.Join(err, t.close(nil, nil))
	}
	return t, nil
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (t *studyTables) addClasses(iteration int, classes []protocol.Class, pairs *pairList) (err error) {
	if t == nil {
		return nil
	}
	// A writer keeps its first error, so that of the last row tells of all.
	for i, class := range classes {
		for _, site := range class.Sites {
			w := t.classes
			w.Int(iteration)
			w.Int(i + 1)
			w.Text(site)
			w.Int(bit(class.Used))
			err = w.EndRow()
		}
	}
	if err != nil {
		return err
	}
	for p := range pairs.all {
		w := t.pairs
		w.Int(iteration)
		w.Text(p.A)
		w.Text(p.B)
		for _, n := range []int{p.TasksA, p.TasksB, p.Shared, p.Accidents, p.Unseen} {
			w.Int(n)
		}
		w.Float(p.P)
		w.Int(bit(p.Compatible))
		w.Text(p.Why)
		err = w.EndRow()
	}
	return err
}

func (t *studyTables) addDoubts(iteration, foundIn int, m *protocol.Doubted) (err error) {
	for i := 0; t != nil && i < len(m.Results) && err == nil; i++ {
		w, r := t.doubts, &m.Results[i]
		_, task := r.Task.Split()
		_, job := r.Job.Split()
		w.Int(iteration)
		w.Int(foundIn)
		w.Text(task)
		w.Text(job)
		w.Text(r.Site)
		w.Text(m.Why)
		err = w.EndRow()
	}
	return err
}

func (t *studyTables) close(s *studyRecorder, iterations []*iteration) (err error) {
	if t == nil {
		return nil
	}
	for _, it := range iterations {
		w := t.iterations
		w.Int(it.number)
		w.Int(it.classes)
		w.Duration(it.makespan())
		w.Duration(s.Baseline)
		w.Float(s.speedup(float64(it.makespan())))
		w.Time(it.start)
		w.Time(it.end)
		w.Int(it.sitesUsed)
		w.Int(it.runs)
		w.Int(it.copies)
		w.Float(it.copyTime / float64(protocol.Hour))
		w.Float(it.confidence)
		w.Float(it.finalConfidence)
		w.Int(it.doubts)
		w.Int(len(it.unnoticed))
		w.Int(it.failed)
		err = w.EndRow()
	}
	return errors.Join(err, t.iterations.Close(), t.classes.Close(), t.pairs.Close(), t.doubts.Close())
}
