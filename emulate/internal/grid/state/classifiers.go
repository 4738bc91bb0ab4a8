package state

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/protocol"
)

// What the classifiers are told. Each application has its own, which is spawned when
// it first has a study to run in an epoch.

// classifierOf returns the application of a name, whose classifier it may have to spawn.
func (s *State) classifierOf(name string) *application {
	if a := s.studies.applications[name]; a != nil {
		return a
	}
	a := &application{
		name: name, classifier: protocol.Classifier.Child("app-" + strconv.Itoa(len(s.studies.applications)+1)),
		told: s.studySites(), seen: s.studies.stored(name), tasks: map[api.ID]*api.Job{},
	}
	s.studies.applications[name] = a
	config := &protocol.ClassifierConfig{
		Sites: slices.Clone(a.told), Policy: s.cast[protocol.Meta].(*protocol.MetaConfig).Policy, Upgrades: true, Known: []protocol.Observations{*a.seen},
	}
	for _, site := range a.told {
		s.spawnSite(site.Name)
	}
	for _, study := range s.studies.sorted() {
		if study.Plan.Application == name && study.Delivered {
			config.Past = append(config.Past, pastBatch(study))
		}
	}
	s.spawn(a.classifier, config)
	return a
}

func pastBatch(study *api.Study) protocol.PastBatch {
	past := protocol.PastBatch{
		Name: study.ID.String(), Application: study.Plan.Application, Owner: protocol.Users,
		Method: study.Plan.Method, Sites: study.Sites, Differed: study.Differed,
	}
	for _, class := range study.Classes {
		past.Classes = append(past.Classes, class.Sites)
	}
	return past
}

// applicationAt returns the one whose classifier is at an address, or nil.
func (s *State) applicationAt(actor protocol.Address) *application {
	for _, a := range s.studies.applications {
		if actor == a.classifier || strings.HasPrefix(string(actor), string(a.classifier)+"/") {
			return a
		}
	}
	return nil
}

// firstTaskOf returns the first open task of the study that an actor serves, or nil.
func (s *State) firstTaskOf(actor protocol.Address) *job {
	if a := s.applicationAt(actor); a != nil && len(a.queue) > 0 {
		return s.firstOpenTask(a.queue[0])
	}
	return nil
}

// beginStudy stores a new study, and hands it to its classifier.
func (s *State) beginStudy(study *api.Study) {
	s.saveStudy(study)
	s.handOver(study)
}

// handOver gives a classifier the open tasks of a study, and the runs that they have had.
func (s *State) handOver(study *api.Study) {
	a, p := s.classifierOf(study.Plan.Application), s.studies.progressOf(study.ID)
	a.queue = append(a.queue, study.ID)
	tasks := s.openTasks(study)
	p.openTasks, p.numbers, p.unordered = len(tasks), map[protocol.JobID]api.ID{}, map[api.ID][]*job{}
	if len(tasks) == 0 { // all were cancelled
		s.deliver(a, study, &protocol.Delivered{})
		return
	}
	s.forgetOldTasks(a, study)
	s.noteSites(a)
	if site := study.Plan.Method.Site; site != "" && !hasSite(a.told, site) { // the study must wait for it
		s.tell(protocol.Operator, a.classifier, &protocol.SiteJoined{Site: compile.RealInfo(site, 0)})
	}
	batch := taskBatch(study)
	for _, task := range tasks {
		a.tasks[task.ID] = task.Job
		batch.Tasks = append(batch.Tasks, s.specOf(task.Job))
		batch.Earlier = append(batch.Earlier, s.earlierRuns(task, p)...)
	}
	s.tell(protocol.Users, a.classifier, batch)
}

// taskBatch returns a study as its classifier is to see it, still without the tasks.
func taskBatch(study *api.Study) *protocol.TaskBatch {
	return &protocol.TaskBatch{
		Name: study.ID.String(), Application: study.Plan.Application, Owner: protocol.Users, Method: study.Plan.Method,
		Wave: study.Plan.Wave, Fingerprint: study.Expected, InTurn: true, Seed: uint64(study.ID),
	}
}

// resumeStudies hands those that are not delivered to the classifiers of a new epoch.
// Before a grid's first epoch since its start, their sites are not back yet.
func (s *State) resumeStudies() {
	t := &s.studies
	t.applications = map[string]*application{}
	var undelivered []*api.Study
	for _, study := range t.sorted() {
		if study.Delivered {
			continue
		}
		undelivered = append(undelivered, study)
		if s.resumed {
			continue
		}
		for _, site := range study.Sites {
			t.expected[site.Name] = site
		}
	}
	s.resumed = true
	for _, j := range s.jobs.inOrder {
		if j.IsTask() && !j.Ended() && t.records[j.Study] == nil { // with a damaged record of the journal
			s.end(j, failure("the plan of its batch was lost; submit it again"))
		}
		if j.Task != 0 && !j.Ended() && s.jobs.open(j.Task) == nil {
			s.cancel(j, cancelled) // a copy that no classifier waits for
		}
	}
	for _, study := range undelivered {
		s.handOver(study)
	}
}

func (s *State) expireExpectedSites() {
	if len(s.studies.expected) > 0 && since(s.started, s.now) >= s.grace {
		clear(s.studies.expected)
		s.epoch.sitesChanged = true
	}
}

// studySites returns the real sites that have workers or are expected to, by name.
func (s *State) studySites() []protocol.SiteInfo {
	found := maps.Clone(s.studies.expected)
	maps.Copy(found, s.realSites())
	var sites []protocol.SiteInfo
	for _, name := range slices.Sorted(maps.Keys(found)) {
		sites = append(sites, found[name])
	}
	return sites
}

func siteNamed(sites []protocol.SiteInfo, name string) (protocol.SiteInfo, bool) {
	if i := slices.IndexFunc(sites, func(s protocol.SiteInfo) bool { return s.Name == name }); i >= 0 {
		return sites[i], true
	}
	return protocol.SiteInfo{}, false
}

func hasSite(sites []protocol.SiteInfo, name string) bool {
	_, found := siteNamed(sites, name)
	return found
}

// describeSitesToClassifiers sends a message for each site that has come, changed or gone.
func (s *State) describeSitesToClassifiers() {
	sites := s.studySites()
	for _, name := range slices.Sorted(maps.Keys(s.studies.applications)) {
		a := s.studies.applications[name]
		for _, site := range sites {
			if !slices.Contains(a.told, site) {
				s.tell(protocol.Operator, a.classifier, &protocol.SiteJoined{Site: site})
			}
		}
		for _, site := range a.told {
			if !hasSite(sites, site.Name) {
				s.tell(protocol.Operator, a.classifier, &protocol.SiteJoined{Site: compile.RealInfo(site.Name, 0)})
			}
		}
		a.told = sites
		s.noteSites(a)
	}
}

// noteSites keeps the sites in the record of the study that is under way.
func (s *State) noteSites(a *application) {
	if len(a.queue) == 0 {
		return
	}
	study := s.studies.records[a.queue[0]]
	for _, site := range a.told {
		s.studies.progressOf(study.ID).met[site.Name] = true
	}
	if !slices.Equal(study.Sites, a.told) {
		changed := *study
		changed.Sites = a.told
		s.saveStudy(&changed)
	}
}

// hearObservations keeps a classifier's last word. It is stored unless a study is under way.
func (s *State) hearObservations(from protocol.Address, m *protocol.Observations) {
	if a := s.applicationAt(from); a != nil {
		a.seen = m
		if len(a.queue) == 0 {
			s.saveObservations(m)
		}
	}
}
