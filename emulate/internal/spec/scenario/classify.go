package scenario

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

// Every iteration reports each pair of sites, and holds all its runs in memory.
const (
	maxClassified = 1000
	maxRuns       = 10_000_000
	maxIterations = 1_000_000
)

// Study holds the settings of the classifier.
type Study struct {
	yamldoc.Place
	Goal   protocol.Goal `yaml:"goal"`
	Method string        `yaml:"method"`
	Alpha  float64       `yaml:"alpha"`
	Site   string        `yaml:"site"`
	Oracle string        `yaml:"oracle"`

	// Rho is the probability that two domains differ on a task, and Noise that
	// one run gives a result of its own.
	Rho   float64 `yaml:"rho"`
	Noise float64 `yaml:"noise"`
	// Fingerprints says how far the sites' fingerprints are from the truth.
	Fingerprints FingerprintFaults `yaml:"fingerprints"`

	Iterations int               `yaml:"iterations"`
	Tasks      int               `yaml:"tasks"`
	Task       StudyTask         `yaml:"task"`
	Pause      protocol.Duration `yaml:"pause"`

	// Parts are those of the informed method that are on, and the rest tunes them.
	Parts   []string `yaml:"parts"`
	Budget  float64  `yaml:"budget"`
	Audit   int      `yaml:"audit"`
	Target  float64  `yaml:"target"`
	Repeats int      `yaml:"repeats"`
}

// StudyTask is what each task of a study does.
type StudyTask struct {
	yamldoc.Place
	Flop     units.Flop        `yaml:"flop"`
	Walltime protocol.Duration `yaml:"walltime"`
	StageIn  units.Bytes       `yaml:"stage_in"`
	StageOut units.Bytes       `yaml:"stage_out"`
	Retries  int               `yaml:"retries"`
}

var (
	defaultParts = []string{"replication", "fingerprints", "upgrades", "review", "repeats", "partition"}
	allParts     = slices.Concat(defaultParts, []string{"agreement"})
)

// defaultStudy has the paper's Freesurfer tasks.
func defaultStudy() *Study {
	parts := protocol.DefaultParts()
	return &Study{
		Goal: protocol.AllResults, Method: protocol.Paper, Alpha: 0.9, Oracle: policy.DefaultOracle, Rho: 0.5,
		Iterations: 100, Tasks: 150,
		Task:  StudyTask{Flop: 1_117_958.9e9, Walltime: 72 * protocol.Hour, StageIn: 25e6, StageOut: 450e6},
		Parts: defaultParts, Budget: parts.Budget, Audit: parts.Audit, Repeats: parts.Repeats,
	}
}

func (s *Scenario) checkClassify() error {
	if s.Classify == nil {
		if i := slices.IndexFunc(s.Events, func(e Event) bool { return e.Upgrade != nil }); i >= 0 {
			return s.Events[i].At("upgrade").Errorf("an upgrade changes the results of tasks, so the scenario needs a classify section")
		}
		return nil
	}
	c := defaultStudy()
	s.Study = c
	if err := yamldoc.Decode(s.Classify, c); err != nil {
		return err
	}
	if err := cmp.Or(c.checkNames(s.Registry), c.checkNumbers(len(s.Sites))); err != nil {
		return err
	}
	for _, w := range s.Workloads {
		if w.Name == protocol.StudyWorkload {
			return w.At("name").Errorf("the classifier's tasks are the workload %q; give this one another name", w.Name)
		}
	}
	if c.Has("site") {
		if _, err := s.site(c.At("site"), c.Site); err != nil {
			return err
		}
	}
	s.noteUnusedParts()
	s.addNumerics()
	return s.spoilFingerprints()
}

// noteUnusedParts tells of the settings that differ from their defaults, and that are for
// a method or a part which the study does not use.
func (s *Scenario) noteUnusedParts() {
	c, usual := s.Study, defaultStudy()
	faults := c.Fingerprints.Wrong + c.Fingerprints.TooFine + c.Fingerprints.Missing
	for _, setting := range []struct {
		key     string
		changed bool
		// parts are those that read the setting, or nil for the method itself.
		parts []string
	}{
		{"parts", !slices.Equal(c.Parts, usual.Parts), nil},
		{"budget", c.Budget != usual.Budget, []string{"replication"}},
		{"audit", c.Audit != usual.Audit, []string{"fingerprints", "agreement"}},
		{"target", c.Target != usual.Target, []string{"review"}},
		{"repeats", c.Repeats != usual.Repeats, []string{"repeats"}},
		{"fingerprints", faults > 0, []string{"fingerprints"}},
	} {
		switch {
		case !setting.changed:
		case c.Method != protocol.Informed:
			s.note(c.At(setting.key), "classify.%s is ignored, since classify.method is not informed", setting.key)
		case setting.parts != nil && !slices.ContainsFunc(setting.parts, c.Uses):
			s.note(c.At(setting.key), "classify.%s is ignored, since classify.parts lacks %s", setting.key, strings.Join(setting.parts, " and "))
		}
	}
}

// Uses reports whether the study uses a part of the informed method.
func (c *Study) Uses(part string) bool {
	return c.Method == protocol.Informed && slices.Contains(c.Parts, part)
}

func (c *Study) checkNames(r *actors.Registry) error {
	for i, part := range c.Parts {
		if !slices.Contains(allParts, part) {
			return oneOf(c.At("parts").Items[i], "part", part, allParts...)
		}
	}
	return cmp.Or(
		oneOf(c.At("goal"), "goal", string(c.Goal), string(protocol.AllResults), string(protocol.OneResult), string(protocol.AnyResult)),
		oneOf(c.At("method"), "method", c.Method, protocol.Baseline, protocol.Paper, protocol.Informed),
		oneOf(c.At("oracle"), "oracle", c.Oracle, actors.Names[policy.Oracle](r)...),
	)
}

func (c *Study) checkNumbers(sites int) error {
	switch {
	case c.Alpha <= 0 || c.Alpha > 1:
		return c.At("alpha").Errorf("alpha is %v; it is the probability of no accident in a class, so give more than 0 and at most 1", c.Alpha)
	case c.Rho < 0 || c.Rho > 0.5:
		return c.At("rho").Errorf("rho is %v; two results of 0 or 1 differ at most half of the time, so give from 0 to 0.5", c.Rho)
	case c.Noise < 0 || c.Noise > 1:
		return c.At("noise").Errorf("noise is %v; it is a probability, so give from 0 to 1", c.Noise)
	case c.Target < 0 || c.Target > 1:
		return c.At("target").Errorf("target is %v; it is the alpha to reach in the end, so give from 0 (none) to 1", c.Target)
	case sites > maxClassified:
		return c.At("tasks").Errorf("at most %d sites can be classified, not %d; keep some with pick", maxClassified, sites)
	case c.Iterations < 1 || c.Iterations > maxIterations:
		return c.At("iterations").Errorf("iterations is %d; give from 1 to %d", c.Iterations, maxIterations)
	case c.Tasks < 1 || c.Tasks > maxRuns/sites:
		return c.At("tasks").Errorf("tasks is %d; on this platform give from 1 to %d", c.Tasks, maxRuns/sites)
	case c.Budget < 0:
		return c.At("budget").Errorf("budget cannot be negative")
	case c.Audit < 0:
		return c.At("audit").Errorf("audit cannot be negative")
	case c.Repeats < 0:
		return c.At("repeats").Errorf("repeats cannot be negative")
	case c.Task.Flop == 0:
		return c.Task.At("flop").Errorf("a task needs some work, such as flop: 500T")
	case c.Task.Walltime == 0:
		return c.Task.At("walltime").Errorf("a walltime of 0 would kill every task at once")
	case c.Task.Retries < 0:
		return c.Task.At("retries").Errorf("retries cannot be negative")
	}
	return nil
}

// Job returns the task as a job, without an ID.
func (t *StudyTask) Job() protocol.Job {
	return protocol.Job{Nodes: 1, Retries: t.Retries, Work: protocol.Work{
		Flop: float64(t.Flop), Walltime: t.Walltime, StageIn: int64(t.StageIn), StageOut: int64(t.StageOut),
	}}
}

// classifyJobs returns the least number of jobs that the classifier submits.
func (s *Scenario) classifyJobs() int {
	c := s.Study
	if c == nil {
		return 0
	}
	if c.Goal == protocol.AllResults && c.Method == protocol.Baseline {
		return c.Iterations * c.Tasks * len(s.Sites)
	}
	return c.Iterations * c.Tasks
}

// BaselineMakespan returns how long an iteration of the study takes by the state
// of the art, on sites that are idle and do not fail. It needs no run: the nodes
// of a site then stage and compute in step.
func (s *Scenario) BaselineMakespan() (longest protocol.Duration) {
	c, sites := s.Study, s.SiteInfos()
	slices.SortFunc(sites, func(a, b protocol.SiteInfo) int { return cmp.Compare(a.Name, b.Name) })
	switch c.Goal {
	case protocol.AllResults:
	case protocol.OneResult:
		wanted := cmp.Or(c.Site, sites[0].Name)
		sites = slices.DeleteFunc(sites, func(site protocol.SiteInfo) bool { return site.Name != wanted })
	case protocol.AnyResult:
		oracle, _ := actors.Lookup[policy.Oracle](s.Registry, c.Oracle)
		sites = []protocol.SiteInfo{slices.MaxFunc(sites, func(a, b protocol.SiteInfo) int {
			return cmp.Compare(oracle([]protocol.SiteInfo{a}), oracle([]protocol.SiteInfo{b}))
		})}
	}
	task := c.Task.Job()
	for _, site := range sites {
		bytes := task.StageIn
		if task.Duration(1, site.Speed) <= task.Walltime {
			bytes += task.StageOut
		}
		staging := float64(c.Tasks) * float64(bytes) / float64(s.sitesByName[site.Name].Bandwidth)
		computing := float64((c.Tasks+site.Nodes-1)/site.Nodes) * task.Bounded(1, site.Speed).Seconds()
		longest = max(longest, protocol.Seconds(staging+float64(computing)))
	}
	return longest
}
