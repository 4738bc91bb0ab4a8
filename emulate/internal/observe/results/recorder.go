// Package results derives a run's output files from its messages, and from
// nothing else. That is why a replay can write them again.
package results

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/protocol"
)

// Recorder sums up and writes each job as it ends. It holds only the jobs that
// are in the grid.
type Recorder struct {
	run      Run
	platform *platform
	jobs     *jobstate.Tracker
	tables   *tables // nil if no files are written
	totals   totals
	study    *studyRecorder // nil unless the run classifies sites
	now      protocol.Time  // of the latest message
}

// NewRecorder returns a recorder that writes into dir, or no files if dir is empty.
func NewRecorder(dir string, run Run) (r *Recorder, err error) {
	r = &Recorder{run: run, platform: newPlatform(run.Sites)}
	r.totals = newTotals(r.platform)
	r.jobs = jobstate.New(jobstate.Config{OnEvent: r.onEvent, Reuse: true})
	if dir != "" {
		if err := r.platform.writeSites(dir); err != nil {
			return nil, err
		}
		if r.tables, err = createTables(dir); err != nil {
			return nil, err
		}
	}
	if r.study, err = newStudyRecorder(dir, run); err != nil && r.tables != nil {
		return nil, errors.Join(err, r.tables.close())
	}
	return r, err
}

// Observe takes the messages of a step.
func (r *Recorder) Observe(step []protocol.Envelope) error {
	for i := range step {
		if err := r.observe(&step[i]); err != nil {
			return err
		}
	}
	return nil
}

func (r *Recorder) observe(e *protocol.Envelope) error {
	r.now = e.Time
	if err := r.jobs.Apply(e); err != nil {
		return err
	}
	switch {
	case e.Spawn, e.From == protocol.Operator: // a fork gives schedulers new settings
		return r.platform.observe(e)
	case r.study != nil && e.From == protocol.Classifier:
		return r.study.observe(e)
	}
	return nil
}

func (r *Recorder) onEvent(e *jobstate.Event) error {
	switch e.Kind {
	case jobstate.Ended:
		return r.ended(endedJob{Job: e.Job.Job, outcome: e.Outcome, eligible: e.Job.EligibleAt})
	case jobstate.Unmatched:
		return fmt.Errorf("%s ended job %s at %v, which was never submitted or had ended before", e.From, e.Outcome.Job, e.Time)
	}
	return nil
}

func (r *Recorder) ended(job endedJob) error {
	r.totals.add(&job)
	if r.study != nil && job.Owner == protocol.Classifier {
		r.study.count(job.Job, job.outcome)
	}
	if r.tables == nil {
		return nil
	}
	return r.tables.add(job)
}

// Open returns how many jobs have been submitted and have not ended.
func (r *Recorder) Open() int { return r.jobs.Len() }

// Ended returns how many jobs have ended.
func (r *Recorder) Ended() int { return r.totals.jobs }

// Stuck returns the error of a run in which nothing can happen any more to the
// open jobs.
func (r *Recorder) Stuck(now protocol.Time) error {
	const named = 10
	open := slices.SortedFunc(r.jobs.Jobs(), func(a, b *jobstate.Job) int { return cmp.Compare(a.ID, b.ID) })
	var jobs []string
	for _, job := range open[:min(named, len(open))] {
		jobs = append(jobs, fmt.Sprintf("%s (%s, at %s)", job.ID, units.Count(job.Nodes, "node"), job.At))
	}
	if len(open) > named {
		jobs = append(jobs, fmt.Sprintf("and %d more", len(open)-named))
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
	s.Scenario, s.Seed = r.run.Name, r.run.Seed
	s.Recorded = r.totals.log.result(s, r.platform)
	s.Digest, s.Skipped, s.Partial, s.Unfinished = c.Digest, c.Skipped, c.Partial, r.jobs.Len()
	var err error
	if r.study != nil {
		s.Classification, err = r.study.close()
	}
	if r.tables != nil {
		err = errors.Join(err, r.tables.close(), r.platform.writeNodeGroups(r.tables.dir))
	}
	s.Partial = s.Partial || err != nil
	if s.Partial {
		s.StoppedAt = r.now.Seconds()
	}
	if r.tables == nil {
		return s, err
	}
	return s, errors.Join(err, WriteJSON(r.tables.dir, SummaryFile, s))
}
