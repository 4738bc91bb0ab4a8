package explain

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/protocol"
)

// submittedWorkload is the workload of the jobs that users submit to a standing grid.
const submittedWorkload = "submitted"

// NoJobError says that no trace has the job. Its cure is for a run that has ended,
// so whoever asks of a running grid should give another.
type NoJobError struct{ error }

// Unwrap returns the bad input that the error is.
func (e NoJobError) Unwrap() error { return e.error }

// A subject is the job that a story is about.
type subject struct {
	// id is the one by which users know the job.
	id protocol.JobID
	// task is the classifier's task of which the job is a run, if any.
	task protocol.JobID
	// isArray says that the id is that of a job array.
	isArray bool
	// live says that the traces are those of a standing grid.
	live bool
	// numbers has an entry for each trace.
	numbers []numbering
}

// A numbering holds the ids by which users know some jobs: those that actors made up, and
// those in the stand-in's arrays.
type numbering map[protocol.JobID]protocol.JobID

// public returns the id by which users know a job.
func (n numbering) public(id protocol.JobID) protocol.JobID {
	if number, known := n[id]; known {
		return number
	}
	return id
}

var (
	submitKind    = (*protocol.Submit)(nil).Kind()
	pageKind      = (*protocol.Page)(nil).Kind()
	taskBatchKind = (*protocol.TaskBatch)(nil).Kind()
	outlivedKind  = (*protocol.Outlived)(nil).Kind()
	numberedKind  = (*protocol.Numbered)(nil).Kind()
)

// A search collects the jobs, tasks and arrays that a name may stand for.
type search struct {
	name string
	subject
	found, arrays []protocol.JobID
	// tasks holds the task of each found job that has one.
	tasks map[protocol.JobID]protocol.JobID
}

// find returns the one job, array or task of the classifier that a name stands for.
func find(ctx context.Context, name string, traces []string) (*subject, error) {
	s := &search{name: name, tasks: map[protocol.JobID]protocol.JobID{}}
	var cut []string
	for _, path := range traces {
		s.numbers = append(s.numbers, numbering{})
		segment := trace.Series{Paths: []string{path}}
		for e, err := range segment.Messages(ctx, 0) {
			if err != nil {
				return nil, err
			}
			s.read(e)
		}
		cut = append(cut, segment.Cut...)
	}
	// A standing grid's background workloads have the same numbers as its users' jobs,
	// and a user who gives a number means the job that was submitted.
	submitted := protocol.NewJobID(submittedWorkload, name)
	switch {
	case slices.Contains(s.found, protocol.JobID(name)):
		return s.settle(protocol.JobID(name)), nil
	case s.live && slices.Contains(s.arrays, submitted): // its first job has the same number
		s.found, s.isArray = []protocol.JobID{submitted}, true
	case s.live && slices.Contains(s.found, submitted):
		return s.settle(submitted), nil
	case len(s.found) == 0:
		s.found, s.isArray = s.arrays, true
	case len(s.found) > 1: // the user must choose, and may mean an array
		for _, array := range s.arrays {
			if !slices.Contains(s.found, array) {
				s.found = append(s.found, array)
			}
		}
	}
	switch len(s.found) {
	case 0:
		cause := append([]string{fmt.Sprintf("the trace has no job %q; give an id from the column job_id of jobs.csv", name)}, cut...)
		return nil, NoJobError{badinput.Errorf("", 0, "%s", strings.Join(cause, "; "))}
	case 1:
		return s.settle(s.found[0]), nil
	}
	ids := make([]string, len(s.found))
	for i, id := range s.found {
		ids[i] = string(id)
	}
	return nil, badinput.Errorf("", 0, "%q may be any of the jobs %s; name one of them", name, join(ids))
}

func (s *search) settle(id protocol.JobID) *subject {
	s.id, s.task = id, s.tasks[id]
	if s.isArray {
		return &s.subject
	}
	for _, numbers := range s.numbers {
		if number, known := numbers[id]; known {
			s.id = number
		}
	}
	return &s.subject
}

// read skips a malformed message, which the explainer will report.
func (s *search) read(e *protocol.Envelope) {
	switch e.Kind {
	case numberedKind:
		if m, err := protocol.Open[protocol.Numbered](e); err == nil {
			s.numbered(m)
		}
	case submitKind, pageKind, taskBatchKind, outlivedKind:
		s.live = s.live || e.From == protocol.Users || e.From == protocol.Workers
		if !bytes.Contains(e.Body, []byte(s.name)) {
			return
		}
		// Each of those kinds has one of these fields.
		var m struct {
			Jobs  []protocol.Job `msgpack:"jobs"`
			Tasks []protocol.Job `msgpack:"tasks"`
			Job   protocol.Job   `msgpack:"job"`
		}
		_ = protocol.Decode(e.Body, &m)
		for _, job := range slices.Concat(m.Jobs, m.Tasks, []protocol.Job{m.Job}) {
			if s.consider(job.ID) && job.Task != nil {
				s.tasks[job.ID] = job.Task.ID
			}
			if job.Task != nil {
				s.consider(job.Task.ID)
			}
		}
	}
}

func (s *search) numbered(m *protocol.Numbered) {
	s.live = true
	for i, run := range m.Jobs[:min(len(m.Jobs), len(m.As))] {
		s.numbers[len(s.numbers)-1][run] = m.As[i]
		// A run's id is that of its task, a point and a suffix.
		if point := strings.LastIndexByte(string(run), '.'); s.consider(m.As[i]) && point > 0 {
			s.tasks[m.As[i]] = run[:point]
		}
	}
}

// consider notes an id or its array if the name stands for that, and reports whether it
// stands for the id.
func (s *search) consider(id protocol.JobID) bool {
	if array := arrayOf(id); s.standsFor(array) && !slices.Contains(s.arrays, array) {
		s.arrays = append(s.arrays, array)
	}
	meant := s.standsFor(id)
	if meant && !slices.Contains(s.found, id) {
		s.found = append(s.found, id)
	}
	return meant
}

func (s *search) standsFor(id protocol.JobID) bool {
	_, own := id.Split()
	return id != "" && s.name != "" && (string(id) == s.name || own == s.name)
}
