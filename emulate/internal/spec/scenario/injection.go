package scenario

import (
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/seed"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

// maxBurst is the most jobs that one injected event may generate.
const maxBurst = 100_000

// An Injection is an event for a grid that is up, once it has been checked. It has
// one of Message, Trouble, Cancel and Jobs.
type Injection struct {
	// Message is for the actor of an emulated Site.
	Site    string
	Message protocol.Message
	Trouble *protocol.Trouble
	// Cancel is a job's id as the user wrote it.
	Cancel string
	// Jobs have no ID, and count their submit time from now.
	Jobs []protocol.Job
	// Notes say what has no effect.
	Notes []string
}

// injectedEvent holds the keys of an Event, and those that only make sense now.
type injectedEvent struct {
	yamldoc.Place
	Cancel   string            `yaml:"cancel"`
	Fail     *Fail             `yaml:"fail"`
	For      protocol.Duration `yaml:"for"`
	Repair   *Fail             `yaml:"repair"`
	Upgrade  *Upgrade          `yaml:"upgrade"`
	Jobs     []Job             `yaml:"jobs"`
	Generate *Generate         `yaml:"generate"`
	Trouble
}

// CheckInjection checks an event for a standing grid that has these real sites. What
// the event leaves to chance is drawn by its name, which no other should have.
func (s *Scenario) CheckInjection(doc *yamldoc.Node, name string, realSites []string) (*Injection, error) {
	switch {
	case doc.Kind != yamldoc.Mapping:
		return nil, doc.Errorf("this is no event; write one such as '{fail: {site: %s}, for: 1h}'", s.Sites[0].Name)
	case doc.Get("at") != nil:
		return nil, doc.Get("at").Errorf("an injected event happens now; leave out at")
	}
	var e injectedEvent
	if err := yamldoc.Decode(doc, &e); err != nil {
		return nil, err
	}
	given := []bool{e.Cancel != "", e.Fail != nil, e.Repair != nil, e.Upgrade != nil, len(e.Jobs) > 0, e.Generate != nil}
	troubles := countKeys(e.Place, troubleKeys...)
	if len(slices.DeleteFunc(given, func(is bool) bool { return !is }))+troubles != 1 {
		return nil, doc.Errorf("an event needs exactly one of fail, repair, upgrade, cancel, jobs and generate, with a value, or of %s",
			strings.Join(troubleKeys, ", "))
	}
	if troubles == 1 {
		trouble, err := e.check(e.Place, e.For)
		return &Injection{Trouble: trouble}, err
	}
	if err := checkModifiers(e.Place, e.For); err != nil {
		return nil, err
	}
	for _, key := range []string{"fail", "repair", "upgrade"} {
		if site := doc.Get(key).Get("site"); site != nil && slices.Contains(realSites, site.Text) {
			return nil, site.Errorf("site %q is real, and only an emulated one can be made to %s", site.Text, key)
		}
	}
	return s.inject(&e, name)
}

// inject returns the injection for an event that has exactly one action, and no Trouble.
func (s *Scenario) inject(e *injectedEvent, name string) (*Injection, error) {
	switch {
	case e.Fail != nil:
		nodes, err := s.nodesOf(e.Fail)
		return &Injection{Site: e.Fail.Site, Message: &protocol.Fail{Nodes: nodes, For: e.For}}, err
	case e.Repair != nil:
		nodes, err := s.nodesOf(e.Repair)
		return &Injection{Site: e.Repair.Site, Message: &protocol.Repair{Nodes: nodes}}, err
	case e.Upgrade != nil:
		return s.injectUpgrade(e.Upgrade, name)
	case e.Generate != nil:
		return s.scratchCopy().injectGenerated(e.Generate, name)
	case e.Cancel != "":
		return &Injection{Cancel: e.Cancel}, nil
	default:
		return s.scratchCopy().injectJobs(e.Jobs)
	}
}

// scratchCopy returns a scenario in which the checks may note what they find.
func (s *Scenario) scratchCopy() *Scenario {
	c := *s
	c.Sites, c.Notes, c.sitesByName, c.destinations = nil, nil, map[string]*Site{}, map[protocol.Address]bool{}
	for _, site := range s.Sites {
		own := *site
		c.Sites, c.sitesByName[site.Name] = append(c.Sites, &own), &own
	}
	return &c
}

func (s *Scenario) injectUpgrade(u *Upgrade, name string) (*Injection, error) {
	if err := s.checkUpgrade(u); err != nil {
		return nil, err
	}
	key, notice := s.effectOf(u, name)
	in := &Injection{Site: u.Site, Message: &protocol.Upgrade{Key: key, Notice: notice}}
	if s.Study == nil {
		in.Notes = []string{"the upgrade changes no result, because only a scenario with classify computes any"}
	}
	return in, nil
}

func (s *Scenario) injectJobs(jobs []Job) (*Injection, error) {
	in := new(Injection)
	for i := range jobs {
		j := &jobs[i]
		if err := j.refuseHold("an injected job"); err != nil {
			return nil, err
		}
		if j.Has("id") && in.Notes == nil {
			in.Notes = []string{"id is ignored, because the grid numbers the jobs"}
		}
		job, err := s.resolve(j)
		if err != nil {
			return nil, err
		}
		in.Jobs = append(in.Jobs, job)
	}
	return in, nil
}

func (s *Scenario) injectGenerated(g *Generate, name string) (*Injection, error) {
	if g.Jobs > maxBurst {
		return nil, g.At("jobs").Errorf("one event generates at most %d jobs", maxBurst)
	}
	w := &Workload{Generate: g}
	if err := s.checkGenerate(w); err != nil {
		return nil, err
	}
	in := new(Injection)
	for entry, err := range w.generator.All(seed.Rand(s.Seed, "injection "+name)) {
		if err != nil {
			return nil, err
		}
		in.Jobs = append(in.Jobs, entry.Job)
	}
	return in, nil
}
