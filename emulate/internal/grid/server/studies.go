package server

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/classifier"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/protocol"
)

// The tasks of a study are jobs that never pass the door. The classifier orders
// runs of them, which are ordinary jobs, and its delivery ends them.
//
// An application runs one study at a time, and its observations are stored only
// between two. After a restart the study begins again from those, and is handed
// the runs that it has had. So no run is counted twice.

// studies is what the grid knows of them beyond the book.
type studies struct {
	applications map[string]*application
	// expected has the sites that studies had before a restart, until their workers
	// are back or the grace is over. Else the first to return would be the only class.
	expected map[string]protocol.SiteInfo
	// earlier has the runs from before a restart that are not asked for yet, by task.
	earlier map[api.ID][]*api.Job
}

// An application is a program, with a classifier of its own.
type application struct {
	name       string
	classifier *classifier.Classifier
	// told has the sites as the classifier knows them, and seen is its last word.
	told []protocol.SiteInfo
	seen *protocol.Observations

	// queue has the studies that are not delivered. The first is under way if
	// left is set, which then begins with its first task that has not ended.
	queue   []*api.Study
	left    []*api.Job
	classes []protocol.Class
	// met has every site that had workers while it was under way.
	met map[string]bool

	// tasks and runs are those of the latest studies, by the classifier's names for them.
	tasks map[protocol.JobID]*api.Job
	runs  map[protocol.JobID]*run
	open  []*run
}

func (g *grid) application(name string) *application {
	a := g.studies.applications[name]
	if a == nil {
		a = &application{name: name, seen: g.observed(name)}
		g.studies.applications[name] = a
	}
	return a
}

// observed returns the latest observations of an application.
func (g *grid) observed(name string) *protocol.Observations {
	if a := g.studies.applications[name]; a != nil {
		return a.seen
	}
	return cmp.Or(g.book.observations[name], &protocol.Observations{Application: name})
}

// resumeStudies queues those that a restart has cut short, and finds their runs.
func (g *grid) resumeStudies() error {
	g.studies = studies{applications: map[string]*application{}, expected: map[string]protocol.SiteInfo{}, earlier: map[api.ID][]*api.Job{}}
	for _, s := range g.book.sortedStudies() {
		if !s.Delivered {
			a := g.application(s.Plan.Application)
			a.queue = append(a.queue, s)
			for _, site := range s.Sites {
				g.studies.expected[site.Name] = site
			}
		}
	}
	archive := finder{grid: g}
	for _, j := range g.book.sorted() {
		switch {
		case j.Ended():
		case j.Task != 0 && g.book.open(j.Task) == nil:
			g.cancel(j, time.Now()) // a copy that no classifier waits for
		case j.IsTask():
			for _, id := range j.Runs {
				found, err := archive.find(g.life, id)
				if err != nil {
					return err
				}
				if r := cmp.Or(g.book.jobs[id], found); r != nil {
					g.studies.earlier[j.ID] = append(g.studies.earlier[j.ID], r)
				}
			}
		}
	}
	return nil
}

// studySites returns the real sites that have workers, by name. A worker counts
// until it is given up, so that a moment's silence does not cost a study a class.
func (g *grid) studySites(now time.Time) (sites []protocol.SiteInfo) {
	found := map[string]protocol.SiteInfo{}
	for _, w := range g.workers {
		if w.gone || w.machine.Slots == 0 {
			continue
		}
		before, seen := found[w.site]
		site := compile.RealInfo(w.site, before.Nodes+w.machine.Slots)
		if site.Fingerprint = fingerprintOf(w); seen && site.Fingerprint != before.Fingerprint {
			site.Fingerprint = "mixed at " + w.site
		}
		found[w.site] = site
		delete(g.studies.expected, w.site)
	}
	if now.Sub(g.started.Time()) < g.Grace {
		maps.Copy(found, g.studies.expected)
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		sites = append(sites, found[name])
	}
	return sites
}

// fingerprintOf makes sure that an unknown one is like that of no other site.
func fingerprintOf(w *worker) string {
	return cmp.Or(w.machine.Fingerprint.ID, "unknown at "+w.site)
}

func siteNamed(sites []protocol.SiteInfo, name string) (protocol.SiteInfo, bool) {
	if i := slices.IndexFunc(sites, func(s protocol.SiteInfo) bool { return s.Name == name }); i >= 0 {
		return sites[i], true
	}
	return protocol.SiteInfo{}, false
}

// warnIfUnlike tells of a new worker that differs from one of its site.
func (g *grid) warnIfUnlike(w *worker) {
	for _, other := range g.workers {
		if other.site != w.site || other.gone {
			continue
		}
		if notes := api.Mixed([]api.WorkerStatus{{Site: w.site, Machine: other.machine}, {Site: w.site, Machine: w.machine}}); notes != nil {
			g.warn("%s", notes[0])
			return
		}
	}
}

// advanceStudies tells the classifiers what has happened, and does what they say.
func (g *grid) advanceStudies(now time.Time) {
	if len(g.studies.applications) == 0 {
		return
	}
	sites := g.studySites(now)
	for _, name := range slices.Sorted(maps.Keys(g.studies.applications)) {
		a := g.studies.applications[name]
		if a.classifier == nil && len(a.queue) == 0 {
			continue
		}
		if err := g.converse(a, sites); err != nil {
			g.dropClassifier(a, err)
		}
	}
}

func (g *grid) converse(a *application, sites []protocol.SiteInfo) (err error) {
	if a.classifier == nil {
		if a.classifier, err = classifier.New(g.Scenario.Registry, a.seen); err != nil {
			return err
		}
		a.tasks, a.runs = map[protocol.JobID]*api.Job{}, map[protocol.JobID]*run{}
	}
	for news := a.siteNews(sites); ; news = nil {
		if len(a.queue) > 0 && !slices.Equal(a.queue[0].Sites, sites) {
			a.queue[0].Sites = sites
			g.book.saveStudy(a.queue[0])
		}
		if news = append(news, g.studyNews(a)...); news == nil {
			return nil
		}
		for _, m := range news {
			sent, err := a.classifier.Tell(protocol.Time(api.Now()), m)
			if err != nil {
				return err
			}
			g.obey(a, sent)
		}
	}
}

// siteNews returns a message for each site that has come, changed or gone.
func (a *application) siteNews(sites []protocol.SiteInfo) (news []protocol.Message) {
	for _, site := range sites {
		if !slices.Contains(a.told, site) {
			news = append(news, &protocol.SiteJoined{Site: site})
		}
		if a.met != nil {
			a.met[site.Name] = true
		}
	}
	for _, site := range a.told {
		if _, present := siteNamed(sites, site.Name); !present {
			news = append(news, &protocol.SiteJoined{Site: compile.RealInfo(site.Name, 0)})
		}
	}
	a.told = sites
	return news
}

// studyNews returns the next message about the application's studies, if there is one.
func (g *grid) studyNews(a *application) []protocol.Message {
	if len(a.left) > 0 {
		for len(a.left) > 0 && a.left[0].Ended() {
			a.left = a.left[1:]
		}
		if len(a.left) == 0 {
			return []protocol.Message{&protocol.CancelBatch{Batch: a.queue[0].ID.String()}}
		}
	}
	if outcomes := g.collectRuns(a); outcomes != nil {
		return []protocol.Message{&protocol.Ended{Outcomes: outcomes}}
	}
	for a.left == nil && len(a.queue) > 0 {
		s := a.queue[0]
		if a.left = g.book.openTasks(s); a.left == nil {
			g.deliver(a, &protocol.Delivered{}) // all were cancelled while it waited
			continue
		}
		g.forgetOldStudies(a, s)
		batch := taskBatch(s)
		for _, j := range a.left {
			a.tasks[j.ID.InTrace()] = j
			batch.Tasks = append(batch.Tasks, taskModel(j.ID, j.Spec.Nodes))
		}
		a.met = map[string]bool{}
		for _, site := range a.told {
			a.met[site.Name] = true
		}
		a.classifier.Seed(uint64(s.ID))
		return []protocol.Message{batch}
	}
	return nil
}

func taskBatch(s *api.Study) *protocol.TaskBatch {
	return &protocol.TaskBatch{
		Name: s.ID.String(), Application: s.Plan.Application, Method: s.Plan.Method, Wave: s.Plan.Wave, Fingerprint: s.Expected,
	}
}

// taskModel is all that the classifier needs to know of a task.
func taskModel(id api.ID, nodes int) protocol.Job {
	return protocol.Job{ID: id.InTrace(), Nodes: nodes, Work: protocol.Work{Command: new(protocol.Command)}}
}

func (g *grid) obey(a *application, sent []classifier.Sent) {
	ordered := len(a.open)
	for _, s := range sent {
		switch m := s.Message.(type) {
		case *protocol.Submit:
			for i := range m.Jobs {
				a.order(&m.Jobs[i], s.Sites)
			}
		case *protocol.Cancel:
			a.runs[m.Job].recalled = true
		case *protocol.Classified:
			a.classes = m.Classes
		case *protocol.Observations:
			if a.seen = m; a.left == nil {
				g.book.saveObservations(m)
			}
			g.reviewOlder(a)
		case *protocol.Doubted:
			g.doubt(a, m)
		case *protocol.Delivered:
			if m.Final {
				g.deliver(a, m)
			}
		}
	}
	// Jobs pass the door by id, and no class should wait for all those of another.
	slices.SortStableFunc(a.open[ordered:], func(x, y *run) int { return cmp.Compare(x.task, y.task) })
}

// dropClassifier fails the study under way. The next begins with a new classifier.
func (g *grid) dropClassifier(a *application, cause error) {
	g.warn("the classifier of %q has failed: %v", a.name, cause)
	for _, r := range a.open {
		if r.job != nil && !r.job.Ended() {
			g.cancel(r.job, time.Now())
		}
	}
	if len(a.queue) > 0 {
		g.deliver(a, &protocol.Delivered{Reason: fmt.Sprintf("the classifier failed: %v", cause)})
	}
	*a = application{name: a.name, seen: a.seen, queue: a.queue}
}

func (b *book) sortedStudies() []*api.Study {
	return slices.SortedFunc(maps.Values(b.studies), func(x, y *api.Study) int { return cmp.Compare(x.ID, y.ID) })
}

func (b *book) openTasks(s *api.Study) (tasks []*api.Job) {
	for i := range api.ID(s.Tasks) {
		if j := b.open(s.ID + i); j != nil {
			tasks = append(tasks, j)
		}
	}
	return tasks
}

// putStudy adds, replaces or removes a record.
func (b *book) putStudy(s *api.Study) {
	if b.studies[s.ID] = s; s.Pruned {
		delete(b.studies, s.ID)
	}
}

func (b *book) saveStudy(s *api.Study) {
	b.putStudy(s)
	change := b.pending()
	change.Studies = append(slices.DeleteFunc(change.Studies, func(old api.Study) bool { return old.ID == s.ID }), s.Copy())
}

func (b *book) saveObservations(o *protocol.Observations) {
	b.observations[o.Application] = o
	change := b.pending()
	change.Observations = append(change.Observations, *o)
}
