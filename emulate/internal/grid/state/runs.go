package state

import (
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/protocol"
)

// recordRun makes a job of a run that a classifier has ordered. It returns nil if the
// run's task has been cancelled or forgotten.
func (s *State) recordRun(e *jobstate.Event) *job {
	a := s.applicationAt(e.From)
	if a == nil {
		return nil
	}
	task := a.tasks[idOf(e.Job.Task.ID)]
	if task == nil {
		return nil
	}
	p := s.studies.underWay[task.Study]
	j := p.takeUnordered(task.ID)
	if j == nil {
		j = s.newRun(task)
	}
	s.edit(j)
	j.Role, j.Spec.To, j.alias = e.Job.Profile, protocol.Meta, e.Job.ID
	j.Spec.Command = task.Spec.Command
	where := "its class"
	if e.To.Role() == "batch" {
		j.Spec.To, where = e.To, e.To.Name()
	}
	s.epoch.aliases[j.alias] = j
	if p != nil {
		p.numbers[j.alias] = j.ID
	}
	s.notify(j.ID, "submitted, as a run of job "+task.ID.String()+" on "+where)
	s.recordNumber(j)
	return j
}

// idOf returns the id in a name that we have given to a job.
func idOf(name protocol.JobID) api.ID {
	id, _ := api.ParseID(strings.TrimPrefix(string(name), api.Workload+"!"))
	return id
}

func (s *State) newRun(task *api.Job) *job {
	j := s.create(&api.Job{
		Batch: task.Batch, Request: task.Request, Study: task.Study, Task: task.ID, Rules: &s.studies.records[task.Study].Plan.Rules,
	})
	j.Spec.Submit = 0
	if open := s.jobs.open(task.ID); open != nil {
		s.edit(open)
		open.Runs = append(slices.Clip(open.Runs), j.ID)
	}
	return j
}

// takeUnordered returns a queued run of a task from an earlier epoch, or nil. The
// progress is nil for a study that is delivered.
func (p *progress) takeUnordered(task api.ID) *job {
	for p != nil && len(p.unordered[task]) > 0 {
		j := p.unordered[task][0]
		p.unordered[task] = p.unordered[task][1:]
		if !j.Ended() {
			return j
		}
	}
	return nil
}

// recordNumber puts in the trace under which id users know a run.
func (s *State) recordNumber(j *job) {
	var numbered *protocol.Numbered
	if inputs := s.epoch.inputs; len(inputs) > 0 {
		numbered, _ = inputs[len(inputs)-1].Message.(*protocol.Numbered)
	}
	if numbered == nil {
		numbered = new(protocol.Numbered)
		s.tell(protocol.Users, protocol.Record, numbered)
	}
	numbered.Jobs, numbered.As = append(numbered.Jobs, j.alias), append(numbered.As, j.ID.InTrace())
}

// earlierRuns returns the runs of a task that have started in earlier epochs, and keeps
// those that have not for when the classifier orders the like again.
func (s *State) earlierRuns(task *job, p *progress) (runs []protocol.EarlierRun) {
	for _, id := range task.Runs {
		record, open := p.ended[id], s.jobs.open(id)
		if kept := s.jobs.byID[id]; kept != nil {
			record = kept.Job
		}
		switch {
		case record == nil:
		case record.State == api.Queued:
			p.unordered[task.ID] = append(p.unordered[task.ID], open)
		case len(record.Parts) > 0:
			run := protocol.EarlierRun{Task: task.ID.InTrace(), Job: id.InTrace(), Site: record.Site, Fingerprint: record.Parts[0].Fingerprint}
			if open == nil {
				p.ended[id], run.State, run.Result = record, record.State, digestOf(record)
			} else {
				open.awaited = true
			}
			p.numbers[run.Job], runs = id, append(runs, run)
		}
	}
	return runs
}

// ownerOfEarlierRun returns the classifier that waits for a run of an earlier epoch, or "".
func (s *State) ownerOfEarlierRun(j *job) protocol.Address {
	if study := s.studies.records[j.Study]; j.awaited && study != nil {
		return s.studies.applications[study.Plan.Application].classifier
	}
	return ""
}

// MissingRuns lists the runs of open tasks that are in the archive. A grid that starts
// must apply them as RunsFound before its first epoch.
func (s *State) MissingRuns() (ids []api.ID) {
	for _, j := range s.jobs.inOrder {
		if !j.IsTask() || j.Ended() {
			continue
		}
		for _, id := range j.Runs {
			if s.jobs.byID[id] == nil {
				ids = append(ids, id)
			}
		}
	}
	slices.Sort(ids)
	return ids
}

func (s *State) keepEndedRuns(runs []*api.Job) {
	for _, run := range runs {
		s.studies.progressOf(run.Study).ended[run.ID] = run
	}
}

// noteStudyEnd follows the end of a task or of a run.
func (s *State) noteStudyEnd(j *job) {
	p := s.studies.underWay[j.Study]
	switch {
	case p == nil || s.studies.records[j.Study] == nil:
	case j.Task != 0:
		p.ended[j.ID] = j.Job
	default: // a task ends before its study is delivered only if it is cancelled
		a := s.studies.applications[s.studies.records[j.Study].Plan.Application]
		delete(a.tasks, j.ID)
		s.cancelOpen(j.Runs)
		p.openTasks--
		if p.openTasks == 0 {
			s.tell(protocol.Users, a.classifier, &protocol.CancelBatch{Batch: j.Study.String()})
		}
	}
}
