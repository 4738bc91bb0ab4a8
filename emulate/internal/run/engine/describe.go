package engine

import (
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
)

// Describe returns what the results of a scenario need to know beyond its messages.
func Describe(s *scenario.Scenario) results.Run {
	run := results.Run{Name: s.Name, Seed: s.Seed}
	for _, site := range s.Sites {
		run.Sites = append(run.Sites, results.Site{
			Name: site.Name, Domain: site.Domain, Nodes: site.Computing(), Speed: float64(site.Speed),
			Policy: site.Batch.Policy, Numerics: site.Numerics,
		})
	}
	if study := s.Study; study != nil {
		run.Study = &results.Study{Goal: study.Goal, Method: study.Method, Alpha: study.Alpha, Rho: study.Rho, Baseline: s.BaselineMakespan()}
	}
	return run
}
