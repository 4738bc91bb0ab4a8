// Package results derives a run's output files from its messages, and from
// nothing else. That is why a replay can write them again.
package results

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// Recorder follows each job from its first submission to its outcome. It holds
// only the jobs that are in the grid.
type Recorder struct {
	open   map[protocol.JobID]openJob
	tables *tables // nil if no files are written
	totals totals
	study  *study // nil unless the scenario classifies sites
}

type openJob struct {
	*protocol.Job
	at protocol.Address // the last scheduler that it was submitted to
}

// New returns a recorder that writes into dir, or no files if dir is empty.
func New(dir string, s *scenario.Scenario) (r *Recorder, err error) {
	r = &Recorder{open: map[protocol.JobID]openJob{}, totals: newTotals(s)}
	if dir != "" {
		if err := writeSites(dir, s); err != nil {
			return nil, err
		}
		if r.tables, err = createTables(dir); err != nil {
			return nil, err
		}
	}
	if r.study, err = newStudy(dir, s); err != nil && r.tables != nil {
		return nil, errors.Join(err, r.tables.close())
	}
	return r, err
}

var (
	submitKind = (*protocol.Submit)(nil).Kind()
	endedKind  = (*protocol.Ended)(nil).Kind()
)

// Observe takes the messages of a step.
func (r *Recorder) Observe(step []protocol.Envelope) (err error) {
	for i := 0; i < len(step) && err == nil; i++ {
		switch e := &step[i]; e.Kind {
		case submitKind:
			err = r.submitted(e)
		case endedKind:
			err = r.ended(e)
		default:
			if r.study != nil && e.From == protocol.Classifier {
				err = r.study.observe(e)
			}
		}
	}
	return err
}

func (r *Recorder) submitted(e *protocol.Envelope) error {
	m, err := protocol.Open[protocol.Submit](e)
	if err != nil {
		return err
	}
	for i := range m.Jobs {
		job := &m.Jobs[i]
		r.open[job.ID] = openJob{cmp.Or(r.open[job.ID].Job, job), e.To}
	}
	return nil
}

func (r *Recorder) ended(e *protocol.Envelope) error {
	m, err := protocol.Open[protocol.Ended](e)
	if err != nil {
		return err
	}
	for i := range m.Outcomes {
		o := &m.Outcomes[i]
		job := r.open[o.Job].Job
		if job == nil {
			return fmt.Errorf("%s ended job %s at %v, which was never submitted or had ended before", e.From, o.Job, e.Time)
		}
		delete(r.open, o.Job)
		r.totals.add(job, o)
		if r.study != nil && job.Owner == protocol.Classifier {
			r.study.count(job, o)
		}
		if r.tables != nil {
			if err := r.tables.add(job, o); err != nil {
				return err
			}
		}
	}
	return nil
}

// Open returns how many jobs have been submitted and have not ended.
func (r *Recorder) Open() int { return len(r.open) }

// Ended returns how many jobs have ended.
func (r *Recorder) Ended() int { return r.totals.jobs }

// Stuck returns the error of a run in which nothing can happen any more to the
// open jobs.
func (r *Recorder) Stuck(now protocol.Time) error {
	const named = 10
	var jobs []string
	for _, id := range slices.Sorted(maps.Keys(r.open))[:min(named, len(r.open))] {
		jobs = append(jobs, fmt.Sprintf("%s (%s, at %s)", id, units.Count(r.open[id].Nodes, "node"), r.open[id].at))
	}
	if len(r.open) > named {
		jobs = append(jobs, fmt.Sprintf("and %d more", len(r.open)-named))
	}
	return fmt.Errorf("nothing can happen after %v, yet jobs are left: %s; "+
		"either they need nodes that failed for good, or a policy or actor of your own has left them waiting",
		now, strings.Join(jobs, ", "))
}

// Closing is what a recorder cannot learn from the messages.
type Closing struct {
	Digest  string
	Skipped int
	// Partial says that the run did not come to its end.
	Partial bool
}

// Close ends the files, and writes and returns the summary.
func (r *Recorder) Close(c Closing) (*Summary, error) {
	s := r.totals.summary()
	s.Digest, s.Skipped, s.Partial, s.Unfinished = c.Digest, c.Skipped, c.Partial, len(r.open)
	var err error
	if r.study != nil {
		s.Classification, err = r.study.close()
	}
	if r.tables == nil {
		return s, err
	}
	err = errors.Join(err, r.tables.close())
	s.Partial = s.Partial || err != nil
	return s, errors.Join(err, WriteJSON(r.tables.dir, SummaryFile, s))
}
