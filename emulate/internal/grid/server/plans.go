package server

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/compare"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/classifier"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/protocol"
)

// A wave has at least minWave tasks, so that its audit is a small part of it, and
// wavePerNode for each node, so that few stand idle at its end.
const minWave, wavePerNode = 100, 4

// lastStudy returns the newest that matches, or nil.
func (b *book) lastStudy(matches func(*api.Study) bool) (last *api.Study) {
	for _, s := range b.studies {
		if matches(s) && (last == nil || s.ID > last.ID) {
			last = s
		}
	}
	return last
}

// draftStudy checks a submission's plan and completes it. It returns nil for a
// submission that has none. Accepted has the jobs to reuse, and gets the notes.
func (g *grid) draftStudy(s *api.Submission, accepted *api.Accepted) (*api.Study, error) {
	before := g.book.lastStudy(func(old *api.Study) bool { return old.Batch == s.Batch })
	if s.Plan == nil && before == nil {
		return nil, nil
	}
	if s.Plan == nil || before != nil && before.Plan.Method.Goal != s.Plan.Method.Goal {
		return nil, badinput.Errorf("--name", 0, "batch %s has the goal %s; give that --goal again, or a new name", s.Batch, before.Plan.Method.Goal)
	}
	if before == nil && slices.Max(accepted.Jobs) > 0 {
		return nil, badinput.Errorf("--name", 0, "batch %s was submitted without a goal; give a new name", s.Batch)
	}
	width, err := checkTasks(s)
	if err != nil {
		return nil, err
	}
	study := &api.Study{Batch: s.Batch, Plan: *s.Plan, Sites: g.studySites(time.Now())}
	nodes, able := 0, []string(nil)
	for _, site := range study.Sites {
		if site.Nodes >= width {
			nodes, able = nodes+site.Nodes, append(able, site.Name)
		}
	}
	if able == nil {
		return nil, badinput.Errorf("--goal", 0, "no real site has the workers for these tasks, so there is nothing to classify; start the workers first")
	}
	study.Plan.Wave = cmp.Or(study.Plan.Wave, max(minWave, wavePerNode*nodes))
	if study.Plan.Method.Goal == protocol.OneResult {
		if err := g.chooseSite(study, before, able); err != nil {
			return nil, err
		}
	}
	if site, _ := siteNamed(study.Sites, study.Plan.Method.Site); study.Expected != "" && study.Expected != site.Fingerprint {
		accepted.Notes = append(accepted.Notes, fmt.Sprintf("site %s has changed since batch %s, from fingerprint %s to %s, so its results may differ from those",
			site.Name, study.Plan.Replicate, study.Expected, site.Fingerprint))
	}
	var status api.Status
	g.countWorkers(&status, nil)
	accepted.Notes = append(accepted.Notes, api.Mixed(status.Workers)...)
	if g.observed(study.Plan.Application).Unstable {
		accepted.Notes = append(accepted.Notes, whyUnstable+"; once that is mended, begin anew with another --application")
	}
	return study, nil
}

// checkTasks returns the most nodes that a task needs.
func checkTasks(s *api.Submission) (width int, err error) {
	if s.Batch == "" {
		return 0, badinput.Errorf("--goal", 0, "give the batch a --name, by which you can fetch it and replicate it")
	}
	for i := range s.Jobs {
		r := &s.Jobs[i]
		if r.Spec.Command == nil || r.Spec.To != protocol.Meta {
			return 0, r.Errorf("with a goal, a job needs a command and leaves the choice of sites to the classifier")
		}
		width = max(width, r.Spec.Nodes)
	}
	return width, compare.Check(s.Plan.Rules)
}

// chooseSite settles whose results C2 wants. Before is the batch's last study, if any.
func (g *grid) chooseSite(study, before *api.Study, able []string) error {
	m, name := &study.Plan.Method, study.Plan.Replicate
	if before != nil {
		if m.Site = cmp.Or(m.Site, before.Plan.Method.Site); m.Site != before.Plan.Method.Site {
			return badinput.Errorf("--site", 0, "batch %s has the results of %s; give a new --name", study.Batch, before.Plan.Method.Site)
		}
	}
	if name != "" {
		model := g.book.lastStudy(func(s *api.Study) bool { return s.Batch == name && len(s.Classes) > 0 })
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
	}
	if m.Site = cmp.Or(m.Site, able[0]); !slices.Contains(able, m.Site) {
		return badinput.Errorf("--site", 0, "site %q does not have the workers for these tasks; those that do are %s", m.Site, strings.Join(able, ", "))
	}
	return nil
}

// queueStudy makes tasks of the jobs that were accepted last.
func (g *grid) queueStudy(s *api.Study, tasks int) {
	if s == nil || tasks == 0 {
		return
	}
	s.ID, s.Tasks = g.book.lastID-api.ID(tasks)+1, tasks
	for _, j := range slices.Backward(g.book.openTasks(s)) {
		g.door.leave(j)
		j.Study = s.ID
	}
	g.book.saveStudy(s)
	a := g.application(s.Plan.Application)
	a.queue = append(a.queue, s)
}

func (g *grid) predict(ctx context.Context, _ api.Grant, blob *api.Blob) (*api.Forecast, error) {
	s, err := g.readSubmission(ctx, blob)
	if err != nil {
		return nil, err
	}
	if s.Plan == nil {
		return nil, badinput.Errorf("--dry-run", 0, "only a batch with a --goal has a prediction")
	}
	if err := g.check(s); err != nil {
		return nil, err
	}
	accepted := &api.Accepted{Jobs: make([]api.ID, len(s.Jobs))}
	if _, err := g.reuse(ctx, s, accepted); err != nil {
		return nil, err
	}
	g.mu.Lock()
	study, err := g.draftStudy(s, accepted)
	known := g.observed(s.Plan.Application)
	g.mu.Unlock()
	if err != nil {
		return nil, err
	}
	batch := taskBatch(study)
	for i, id := range accepted.Jobs {
		if id == 0 {
			batch.Tasks = append(batch.Tasks, taskModel(api.ID(i), s.Jobs[i].Spec.Nodes))
		}
	}
	forecast := &api.Forecast{Tasks: len(batch.Tasks), Plan: study.Plan, Notes: accepted.Notes}
	if batch.DryRun = true; forecast.Tasks == 0 {
		return forecast, nil
	}
	prediction, err := classifier.Ask[*protocol.Prediction](g.Scenario.Registry, known, study.Sites, batch)
	if err != nil {
		return nil, err
	}
	if why := prediction.Delivered.Reason; why != "" {
		return nil, badinput.Errorf("", 0, "the batch cannot run because %s", why)
	}
	forecast.Prediction = *prediction
	return forecast, nil
}

func (g *grid) classes(_ context.Context, _ api.Grant, q *api.ClassQuery) (*[]api.Classification, error) {
	g.mu.Lock()
	present := g.studySites(time.Now())
	answers, known, err := g.questions(q)
	g.mu.Unlock()
	if err != nil {
		return nil, err
	}
	for i := range answers {
		c, sites := &answers[i], slices.Clone(present)
		for _, h := range known[i].Sites { // a site keeps its class while it has no workers
			if _, found := siteNamed(present, h.Name); !found {
				site := compile.RealInfo(h.Name, 0)
				site.Fingerprint = h.Fingerprint
				sites = append(sites, site)
			}
		}
		question := &protocol.Classify{Application: c.Application, Method: c.Method, Tasks: c.Tasks, Real: true}
		classified, err := classifier.Ask[*protocol.Classified](g.Scenario.Registry, known[i], sites, question)
		if err != nil {
			return nil, err
		}
		c.Classified = *classified
	}
	return &answers, nil
}

// questions returns the classifications that a query asks for, still without
// their classes, and the observations for each.
func (g *grid) questions(q *api.ClassQuery) (asked []api.Classification, known []*protocol.Observations, err error) {
	names := slices.Concat(slices.Collect(maps.Keys(g.book.observations)), slices.Collect(maps.Keys(g.studies.applications)))
	slices.Sort(names)
	names = slices.Compact(names)
	switch batch := g.book.lastStudy(func(s *api.Study) bool { return s.Batch == q.Name }); {
	case slices.Contains(names, q.Name), len(names) == 0 && q.Name == "":
		names = []string{q.Name}
	case batch != nil:
		names = []string{batch.Plan.Application}
	case q.Name != "":
		return nil, nil, badinput.Errorf("", 0, "there is no application %q, nor such a batch with a goal; gridstage classes lists them", q.Name)
	}
	for _, name := range names {
		plan := api.Plan{Wave: minWave, Method: protocol.Method{Name: protocol.Informed, Alpha: api.DefaultAlpha, Parts: protocol.DefaultParts()}}
		if last := g.book.lastStudy(func(s *api.Study) bool { return s.Plan.Application == name }); last != nil {
			plan = last.Plan
			plan.Wave = min(plan.Wave, last.Tasks)
		}
		m, seen := plan.Method, g.observed(name)
		m.Goal, m.Site, m.Alpha = protocol.AllResults, "", cmp.Or(q.Alpha, m.Alpha)
		asked = append(asked, api.Classification{Application: name, Method: m, Tasks: cmp.Or(q.Tasks, plan.Wave), Unstable: seen.Unstable})
		known = append(known, seen)
	}
	return asked, known, nil
}
