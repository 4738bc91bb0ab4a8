package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

const whyUnstable = "the application has given two results for one task on one site"

// studyNamed returns the study that a classifier knows by a name, or nil if it is pruned.
func (s *State) studyNamed(name string) *api.Study {
	id, _ := api.ParseID(name) // the name is ours
	return s.studies.records[id]
}

func (s *State) hearDelivered(from protocol.Address, m *protocol.Delivered) {
	if a, study := s.applicationAt(from), s.studyNamed(m.Batch); a != nil && study != nil && !study.Delivered && m.Final {
		s.deliver(a, study, m)
	}
}

// failStudy ends a study with no results. Its epoch must end too.
func (s *State) failStudy(id api.ID, reason string) {
	study := s.studies.records[id]
	a := s.studies.applications[study.Plan.Application]
	a.seen = s.studies.stored(a.name)
	s.deliver(a, study, &protocol.Delivered{Reason: reason})
}

// deliver ends a study and its tasks.
func (s *State) deliver(a *application, before *api.Study, m *protocol.Delivered) {
	p, wasUnderWay := s.studies.progressOf(before.ID), a.queue[0] == before.ID
	delete(s.studies.underWay, before.ID)
	a.queue = slices.DeleteFunc(a.queue, func(id api.ID) bool { return id == before.ID })

	study := new(before.Copy())
	study.Delivered, study.Warning = true, cmp.Or(m.Warning, p.uncovered(study, m))
	study.Differed = slices.DeleteFunc(slices.Clone(a.seen.Pairs), func(p protocol.Pair) bool { return p.Accidents == 0 })
	failures := map[api.ID]api.Verdict{}
	for _, c := range m.Classes {
		study.Classes = append(study.Classes, p.classOf(study, &c, failures))
	}
	for _, task := range s.openTasks(study) {
		v, failed := failures[task.ID]
		switch findings := findingsOf(study, task.ID); {
		case failed:
		case len(findings) == 0 || len(findings) < len(study.Classes):
			v = failure(cmp.Or(m.Reason, "a class has no result for it"))
		default:
			v = api.Verdict{State: protocol.Succeeded}
		}
		s.end(task, v)
		for _, id := range task.Runs {
			if run := s.jobs.open(id); run != nil && run.alias == "" { // of an earlier epoch, and of no use now
				s.cancel(run, cancelled)
			}
		}
	}
	s.saveStudy(study)
	if wasUnderWay {
		s.saveObservations(a.seen)
		s.noteSites(a)
	}
	s.notify(0, fmt.Sprintf("batch %s is delivered; classes: %d", study.Batch, len(study.Classes)))
}

// classOf returns the record of a delivered class, and notes the tasks that failed in it.
func (p *progress) classOf(study *api.Study, c *protocol.ClassResults, failures map[api.ID]api.Verdict) api.Class {
	class := api.Class{Name: c.Reference, Sites: c.Sites, Confidence: c.Confidence, Answers: make([]api.Answer, study.Tasks)}
	for _, result := range c.Results {
		task, run := idOf(result.Task), p.ended[p.numbers[result.Job]]
		if run == nil { // it was turned away, since its task was cancelled
			continue
		}
		if run.State != protocol.Killed {
			class.Answers[task-study.ID] = api.Answer{Run: run.ID, Site: result.Site, Digest: result.Result}
		}
		if result.Failed {
			reason := fmt.Sprintf("%s (job %v, in class %s)", run.Reason, run.ID, class.Name)
			failures[task] = api.Verdict{State: run.State, Reason: reason, ExitCode: run.ExitCode}
		}
	}
	return class
}

// uncovered warns of the sites that C1 has no class for, or returns "".
func (p *progress) uncovered(study *api.Study, m *protocol.Delivered) string {
	missing := slices.DeleteFunc(slices.Sorted(maps.Keys(p.met)), func(site string) bool {
		return slices.ContainsFunc(m.Classes, func(c protocol.ClassResults) bool { return slices.Contains(c.Sites, site) })
	})
	if study.Plan.Method.Goal != protocol.AllResults || len(missing) == 0 {
		return ""
	}
	return "these results do not stand for " + strings.Join(missing, ", ") + ", which lacked the workers when the last wave began"
}

// hearDoubted marks delivered results. A study under way computes its own again.
func (s *State) hearDoubted(from protocol.Address, m *protocol.Doubted) {
	before := s.studyNamed(m.Batch)
	if s.applicationAt(from) == nil || before == nil {
		return
	}
	doubted := map[api.ID]string{}
	for _, result := range m.Results {
		doubted[idOf(result.Task)] = result.Result
	}
	study, marked := new(before.Copy()), 0
	for _, class := range study.Classes {
		for i := range class.Answers {
			answer := &class.Answers[i]
			meant := answer.Site == m.Site && (m.Whole || doubted[study.ID+api.ID(i)] == answer.Digest)
			if meant && answer.Digest != "" && answer.Doubt == "" {
				answer.Doubt = m.Why
				marked++
			}
		}
	}
	if marked > 0 {
		s.saveStudy(study)
		s.warn("batch %s has results in doubt (%d more), because %s", study.Batch, marked, m.Why)
	}
}

func findingsOf(study *api.Study, task api.ID) (findings []api.Finding) {
	for _, c := range study.Classes {
		if answer := c.Answers[task-study.ID]; answer.Run != 0 {
			findings = append(findings, api.Finding{
				Class: c.Name, Sites: c.Sites, Confidence: c.Confidence, Goal: study.Plan.Method.Goal, Warning: study.Warning, Answer: answer,
			})
		}
	}
	return findings
}

// presentTask gives a copy of a task its findings, or the reason that it has none yet.
func (s *State) presentTask(task *api.Job) {
	study := s.studies.records[task.Study]
	if study == nil {
		return
	}
	task.Findings = findingsOf(study, task.ID)
	for i := range task.Findings {
		if f := &task.Findings[i]; f.Digest != "" && s.studies.observed(study.Plan.Application).Unstable {
			f.Doubt = cmp.Or(f.Doubt, whyUnstable)
		}
	}
	a := s.studies.applications[study.Plan.Application]
	if task.Ended() || a == nil {
		return
	}
	switch site := study.Plan.Method.Site; {
	case len(a.queue) > 0 && a.queue[0] != study.ID:
		task.Reason = fmt.Sprintf("batch %s of the same application is under way", s.studies.records[a.queue[0]].Batch)
	case site != "" && !hasSite(a.told, site):
		task.Reason = fmt.Sprintf("site %s has no workers", site)
	case !slices.ContainsFunc(a.told, func(site protocol.SiteInfo) bool { return site.Nodes >= task.Spec.Nodes }):
		task.Reason = "no site has the workers for it"
	case len(task.Runs) == 0:
		task.Reason = "its wave has not begun"
	default:
		task.Reason = fmt.Sprintf("results come when the whole batch is compared; its runs so far: %v", task.Runs)
	}
}
