package compile

import (
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

func method(c *scenario.Study) protocol.Method {
	m := protocol.Method{Name: c.Method, Goal: c.Goal, Alpha: c.Alpha, Site: c.Site, Oracle: c.Oracle}
	if c.Uses("replication") {
		m.Parts.Budget = c.Budget
	}
	if c.Uses("fingerprints") {
		m.Parts.Fingerprints, m.Parts.Audit = true, c.Audit
	}
	if c.Uses("agreement") {
		m.Parts.Agreement, m.Parts.Audit = true, c.Audit
	}
	if c.Uses("review") {
		m.Parts.Review, m.Parts.Target = true, c.Target
	}
	if c.Uses("repeats") {
		m.Parts.Repeats = c.Repeats
	}
	m.Parts.Fewest = c.Uses("partition")
	return m
}

func classifier(s *scenario.Scenario) Member {
	c := s.Study
	config := &protocol.ClassifierConfig{
		Sites: s.SiteInfos(), Policy: s.MetaPolicy(), Upgrades: c.Uses("upgrades"),
		Study: &protocol.Study{Method: method(c), Iterations: c.Iterations, Tasks: c.Tasks, Task: c.Task.Job(), Pause: c.Pause},
	}
	// By default a fingerprint gives the domain away.
	if !c.Uses("fingerprints") {
		for i := range config.Sites {
			config.Sites[i].Fingerprint = ""
		}
	}
	return Member{Address: protocol.Classifier, Config: config, Producer: true}
}
