package compile

import (
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// uses reports whether a study uses a part of the informed method.
func uses(c *scenario.Study, part string) bool {
	return c.Method == protocol.Informed && slices.Contains(c.Parts, part)
}

func method(c *scenario.Study) protocol.Method {
	m := protocol.Method{Name: c.Method, Goal: c.Goal, Alpha: c.Alpha, Site: c.Site, Oracle: c.Oracle}
	if uses(c, "replication") {
		m.Parts.Budget = c.Budget
	}
	if uses(c, "fingerprints") {
		m.Parts.Fingerprints, m.Parts.Audit = true, c.Audit
	}
	if uses(c, "agreement") {
		m.Parts.Agreement, m.Parts.Audit = true, c.Audit
	}
	if uses(c, "review") {
		m.Parts.Review, m.Parts.Target = true, c.Target
	}
	if uses(c, "repeats") {
		m.Parts.Repeats = c.Repeats
	}
	m.Parts.Fewest = uses(c, "partition")
	return m
}

func classifier(s *scenario.Scenario) Member {
	c := s.Study
	config := &protocol.ClassifierConfig{
		Sites: s.SiteInfos(), Policy: s.MetaPolicy(), Upgrades: uses(c, "upgrades"),
		Study: &protocol.Study{Method: method(c), Iterations: c.Iterations, Tasks: c.Tasks, Task: c.Task.Job(), Pause: c.Pause},
	}
	// By default a fingerprint gives the domain away.
	if !uses(c, "fingerprints") {
		for i := range config.Sites {
			config.Sites[i].Fingerprint = ""
		}
	}
	return Member{Address: protocol.Classifier, Config: config, Producer: true}
}
