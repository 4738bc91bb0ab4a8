package server

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

const whyUnstable = "the application has given two results for one task on one site"

// deliver ends the first study of an application, and its tasks.
func (g *grid) deliver(a *application, m *protocol.Delivered) {
	s := a.queue[0]
	a.queue, a.left = a.queue[1:], nil
	s.Delivered, s.Warning = true, cmp.Or(m.Warning, a.uncovered(s, m))
	s.Differed = slices.DeleteFunc(slices.Clone(a.seen.Pairs), func(p protocol.Pair) bool { return p.Accidents == 0 })
	failures := map[api.ID]api.Verdict{}
	for _, c := range m.Classes {
		class := api.Class{Name: c.Reference, Sites: c.Sites, Confidence: c.Confidence, Answers: make([]api.Answer, s.Tasks)}
		for _, result := range c.Results {
			r := a.runs[result.Job]
			if r.verdict.State != protocol.Killed {
				class.Answers[r.task-s.ID] = api.Answer{Run: r.id, Site: result.Site, Digest: result.Result}
			}
			if v := r.verdict; result.Failed {
				v.Reason = fmt.Sprintf("%s (job %v, in class %s)", v.Reason, r.id, class.Name)
				failures[r.task] = v
			}
		}
		s.Classes = append(s.Classes, class)
	}
	for _, task := range g.book.openTasks(s) {
		v, failed := failures[task.ID]
		switch findings := findingsOf(s, task.ID); {
		case failed:
		case len(findings) == 0 || len(findings) < len(s.Classes):
			v = api.Verdict{State: protocol.Failed, Reason: cmp.Or(m.Reason, "a class has no result for it"), ExitCode: api.ExitOther}
		default:
			v = api.Verdict{State: protocol.Succeeded}
		}
		g.end(task, v)
	}
	for i := range api.ID(s.Tasks) {
		for _, j := range g.studies.earlier[s.ID+i] {
			if !j.Ended() {
				g.cancel(j, time.Now())
			}
		}
		delete(g.studies.earlier, s.ID+i)
	}
	g.book.saveStudy(s)
	g.book.saveObservations(a.seen)
	g.events.add(0, fmt.Sprintf("batch %s is delivered; classes: %d", s.Batch, len(s.Classes)))
}

// uncovered warns of the sites that C1 has no class for, or returns "".
func (a *application) uncovered(s *api.Study, m *protocol.Delivered) string {
	missing := slices.DeleteFunc(slices.Sorted(maps.Keys(a.met)), func(site string) bool {
		return slices.ContainsFunc(m.Classes, func(c protocol.ClassResults) bool { return slices.Contains(c.Sites, site) })
	})
	if s.Plan.Method.Goal != protocol.AllResults || len(missing) == 0 {
		return ""
	}
	return "these results do not stand for " + strings.Join(missing, ", ") + ", which lacked the workers when the last wave began"
}

// doubt marks delivered results. A study under way computes its own again.
func (g *grid) doubt(a *application, m *protocol.Doubted) {
	id, _ := api.ParseID(m.Batch) // the name is ours
	s := g.book.studies[id]
	if s == nil {
		return
	}
	runs := map[api.ID]bool{}
	for _, result := range m.Results {
		if r := a.runs[result.Job]; r != nil { // else reviewOlder sees to the study
			runs[r.id] = true
		}
	}
	g.mark(s, m.Why, func(_ *api.Class, answer api.Answer) bool { return runs[answer.Run] })
}

// reviewOlder stands in for the classifier's review, for the studies that are old
// or from before a restart. Only counts are left of those, so after a new accident
// within a class all results of both sites are in doubt, but for those of C2's own.
func (g *grid) reviewOlder(a *application) {
	for _, s := range g.book.sortedStudies() {
		if s.Plan.Application != a.name || a.reviews(s) {
			continue
		}
		unchanged := func(name string) bool {
			then, _ := siteNamed(s.Sites, name)
			return slices.ContainsFunc(a.seen.Sites, func(h protocol.SiteHistory) bool { return h.Name == name && h.Fingerprint == then.Fingerprint })
		}
		for _, p := range a.seen.Pairs {
			known := slices.ContainsFunc(s.Differed, func(old protocol.Pair) bool { return old.A == p.A && old.B == p.B && old.Accidents >= p.Accidents })
			if p.Accidents == 0 || known || !unchanged(p.A) || !unchanged(p.B) {
				continue
			}
			g.mark(s, fmt.Sprintf("%s and %s of its class have differed since", p.A, p.B), func(c *api.Class, answer api.Answer) bool {
				return (answer.Site == p.A || answer.Site == p.B) && answer.Site != s.Plan.Method.Site &&
					slices.Contains(c.Sites, p.A) && slices.Contains(c.Sites, p.B)
			})
		}
	}
}

// reviews reports whether the classifier itself looks after a study's results.
func (a *application) reviews(s *api.Study) bool {
	return s.Plan.Method.Parts.Review && a.tasks[s.ID.InTrace()] != nil
}

func (g *grid) mark(s *api.Study, why string, doubtful func(*api.Class, api.Answer) bool) {
	marked := 0
	for i := range s.Classes {
		c := &s.Classes[i]
		for t, answer := range c.Answers {
			if answer.Digest != "" && answer.Doubt == "" && doubtful(c, answer) {
				c.Answers[t].Doubt, marked = why, marked+1
			}
		}
	}
	if marked > 0 {
		g.book.saveStudy(s)
		g.warn("batch %s has results in doubt (%d more), because %s", s.Batch, marked, why)
	}
}

func findingsOf(s *api.Study, task api.ID) (findings []api.Finding) {
	for _, c := range s.Classes {
		if answer := c.Answers[task-s.ID]; answer.Run != 0 {
			findings = append(findings, api.Finding{
				Class: c.Name, Sites: c.Sites, Confidence: c.Confidence, Goal: s.Plan.Method.Goal, Warning: s.Warning, Answer: answer,
			})
		}
	}
	return findings
}

// presentTask gives a copy of a task its findings, or the reason that it has none yet.
func (g *grid) presentTask(j *api.Job) {
	s := g.book.studies[j.Study]
	if s == nil {
		return
	}
	j.Findings = findingsOf(s, j.ID)
	for i := range j.Findings {
		if f := &j.Findings[i]; f.Digest != "" && g.observed(s.Plan.Application).Unstable {
			f.Doubt = cmp.Or(f.Doubt, whyUnstable)
		}
	}
	if j.Ended() {
		return
	}
	a := g.application(s.Plan.Application)
	switch site := s.Plan.Method.Site; {
	case len(a.queue) > 0 && a.queue[0] != s:
		j.Reason = fmt.Sprintf("batch %s of the same application is under way", a.queue[0].Batch)
	case len(a.open) == 0 && site != "" && !a.hasAny([]string{site}):
		j.Reason = fmt.Sprintf("site %s has no workers", site)
	case len(a.open) == 0:
		j.Reason = "no site has the workers for it"
	case len(j.Runs) == 0:
		j.Reason = "its wave has not begun"
	default:
		j.Reason = fmt.Sprintf("results come when the whole batch is compared; its runs so far: %v", j.Runs)
	}
}

// forgetStudies removes those of a batch that is pruned. What they observed stays.
func (g *grid) forgetStudies(batch string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, s := range g.book.sortedStudies() {
		if s.Batch != batch || !s.Delivered {
			continue
		}
		g.book.saveStudy(&api.Study{ID: s.ID, Pruned: true})
		g.application(s.Plan.Application).forget(s.ID, s.ID+api.ID(s.Tasks))
	}
}

// rememberedTasks is no more than the classifier keeps of an application's studies.
const rememberedTasks = 50_000

// forgetOldStudies makes room for a study that begins.
func (g *grid) forgetOldStudies(a *application, next *api.Study) {
	tasks := next.Tasks
	for _, s := range slices.Backward(g.book.sortedStudies()) {
		if s.Plan.Application == a.name && s.ID < next.ID {
			if tasks += s.Tasks; tasks > rememberedTasks {
				a.forget(0, s.ID+api.ID(s.Tasks))
				return
			}
		}
	}
}

// forget lets go of the delivered tasks from first to before end, and of their runs that are over.
func (a *application) forget(first, end api.ID) {
	maps.DeleteFunc(a.tasks, func(_ protocol.JobID, j *api.Job) bool { return first <= j.ID && j.ID < end })
	maps.DeleteFunc(a.runs, func(_ protocol.JobID, r *run) bool { return a.tasks[r.task.InTrace()] == nil })
	for _, r := range a.open {
		a.runs[r.name] = r
	}
}
