package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/protocol"
)

// A wave has at least minWave tasks, so that its audit is a small part of it, and
// wavePerNode for each node, so that few stand idle at its end.
const minWave, wavePerNode = 100, 4

// DraftStudy checks a submission's plan against the grid, and completes it. The study
// is nil for a submission that has no plan. Reused is as in Submitted, and the notes
// are warnings for the user.
func (s *State) DraftStudy(now api.Stamp, submission *api.Submission, reused []api.ID) (study *api.Study, notes []string, err error) {
	batch, plan := submission.Batch, submission.Plan
	before := s.studies.last(func(old *api.Study) bool { return old.Batch == batch })
	switch {
	case plan == nil && before == nil:
		return nil, nil, nil
	case plan == nil || before != nil && before.Plan.Method.Goal != plan.Method.Goal:
		return nil, nil, badinput.Errorf("--name", 0, "batch %s has the goal %s; give that --goal again, or a new name", batch, before.Plan.Method.Goal)
	case before == nil && slices.Max(reused) > 0:
		return nil, nil, badinput.Errorf("--name", 0, "batch %s was submitted without a goal; give a new name", batch)
	}
	study = &api.Study{Batch: batch, Plan: *plan, Sites: s.studySites()}
	able, nodes := ableSites(study.Sites, submission.Jobs)
	if able == nil {
		return nil, nil, badinput.Errorf("--goal", 0, "no real site has the workers for these tasks, so there is nothing to classify; start the workers first")
	}
	study.Plan.Wave = cmp.Or(plan.Wave, max(minWave, wavePerNode*nodes))
	if plan.Method.Goal == protocol.OneResult {
		if err := s.completeGoal(study, before, able); err != nil {
			return nil, nil, err
		}
	}
	if site, _ := siteNamed(study.Sites, study.Plan.Method.Site); study.Expected != "" && study.Expected != site.Fingerprint {
		notes = append(notes, fmt.Sprintf("site %s has changed since batch %s, from fingerprint %s to %s, so its results may differ from those",
			site.Name, plan.Replicate, study.Expected, site.Fingerprint))
	}
	notes = append(notes, api.Mixed(s.workerStatuses(now))...)
	if s.studies.observed(plan.Application).Unstable {
		notes = append(notes, whyUnstable+"; once that is mended, begin anew with another --application")
	}
	return study, notes, nil
}

// ableSites names those that are large enough for all tasks, and counts their nodes.
func ableSites(sites []protocol.SiteInfo, tasks []api.Request) (able []string, nodes int) {
	width := 0
	for i := range tasks {
		width = max(width, tasks[i].Spec.Nodes)
	}
	for _, site := range sites {
		if site.Nodes >= width {
			able, nodes = append(able, site.Name), nodes+site.Nodes
		}
	}
	return able, nodes
}

// completeGoal settles whose results C2 wants. Before is the batch's last study, if any.
func (s *State) completeGoal(study, before *api.Study, able []string) error {
	m := &study.Plan.Method
	if before != nil {
		m.Site = cmp.Or(m.Site, before.Plan.Method.Site)
		if m.Site != before.Plan.Method.Site {
			return badinput.Errorf("--site", 0, "batch %s has the results of %s; give a new --name", study.Batch, before.Plan.Method.Site)
		}
	}
	if study.Plan.Replicate != "" {
		if err := s.followModel(study); err != nil {
			return err
		}
	}
	m.Site = cmp.Or(m.Site, able[0])
	if !slices.Contains(able, m.Site) {
		return badinput.Errorf("--site", 0, "site %q does not have the workers for these tasks; those that do are %s", m.Site, strings.Join(able, ", "))
	}
	return nil
}

// followModel takes a study's site, and the fingerprint to expect of it, from the batch
// that it is to replicate.
func (s *State) followModel(study *api.Study) error {
	m, name := &study.Plan.Method, study.Plan.Replicate
	model := s.studies.last(func(old *api.Study) bool { return old.Batch == name && len(old.Classes) > 0 })
	if model == nil {
		return badinput.Errorf("--replicate", 0, "no batch %q with a goal has delivered results; for any other, give --goal c2 --site SITE", name)
	}
	var sites, classes []string
	for _, c := range model.Classes {
		sites, classes = append(sites, c.Sites...), append(classes, c.Name)
	}
	if len(classes) == 1 {
		m.Site = cmp.Or(m.Site, classes[0])
	}
	if !slices.Contains(sites, m.Site) {
		return badinput.Errorf("--site", 0, "name a site whose results batch %s has; its classes are those of %s", name, strings.Join(classes, ", "))
	}
	then, _ := siteNamed(model.Sites, m.Site)
	study.Expected = then.Fingerprint
	return nil
}

// A Question is for a classifier that is made to answer it, and that runs nothing.
type Question struct {
	Config  *protocol.ClassifierConfig
	Message protocol.Message
}

func (s *State) question(application string, sites []protocol.SiteInfo, message protocol.Message) Question {
	known := []protocol.Observations{*s.studies.observed(application)}
	return Question{&protocol.ClassifierConfig{Sites: sites, Upgrades: true, Known: known}, message}
}

// DryRun returns the question of what a draft would take for some tasks. Its answer is a
// Prediction.
func (s *State) DryRun(draft *api.Study, tasks []api.Request) Question {
	batch := taskBatch(draft)
	batch.DryRun = true
	for i := range tasks {
		task := protocol.Job{ID: api.ID(i).InTrace(), Nodes: tasks[i].Spec.Nodes, Work: protocol.Work{Command: new(protocol.Command)}}
		batch.Tasks = append(batch.Tasks, task)
	}
	return s.question(draft.Plan.Application, draft.Sites, batch)
}

// Classifications returns those that a query asks for, still without their classes, and
// the question for each. Its answer is a Classified.
func (s *State) Classifications(query *api.ClassQuery) (asked []api.Classification, questions []Question, err error) {
	names, err := s.applicationsNamed(query.Name)
	for _, name := range names {
		plan := api.Plan{Wave: minWave, Method: protocol.Method{Name: protocol.Informed, Alpha: api.DefaultAlpha, Parts: protocol.DefaultParts()}}
		if last := s.studies.last(func(study *api.Study) bool { return study.Plan.Application == name }); last != nil {
			plan = last.Plan
			plan.Wave = min(plan.Wave, last.Tasks)
		}
		method, seen := plan.Method, s.studies.observed(name)
		method.Goal, method.Site, method.Alpha = protocol.AllResults, "", cmp.Or(query.Alpha, method.Alpha)
		c := api.Classification{Application: name, Method: method, Tasks: cmp.Or(query.Tasks, plan.Wave), Unstable: seen.Unstable}

		sites := s.studySites()
		for _, history := range seen.Sites { // a site keeps its class while it has no workers
			if !hasSite(sites, history.Name) {
				site := compile.RealInfo(history.Name, 0)
				site.Fingerprint = history.Fingerprint
				sites = append(sites, site)
			}
		}
		classify := &protocol.Classify{Application: name, Method: method, Tasks: c.Tasks, Real: true}
		asked, questions = append(asked, c), append(questions, s.question(name, sites, classify))
	}
	return asked, questions, err
}

// applicationsNamed returns the application of a name or of a batch, or all for "".
func (s *State) applicationsNamed(name string) ([]string, error) {
	all := slices.Concat(slices.Collect(maps.Keys(s.studies.observations)), slices.Collect(maps.Keys(s.studies.applications)))
	slices.Sort(all)
	switch batch := s.studies.last(func(study *api.Study) bool { return study.Batch == name }); {
	case slices.Contains(all, name), len(all) == 0 && name == "":
		return []string{name}, nil
	case batch != nil:
		return []string{batch.Plan.Application}, nil
	case name != "":
		return nil, badinput.Errorf("", 0, "there is no application %q, nor such a batch with a goal; gridstage classes lists them", name)
	}
	return slices.Compact(all), nil
}
