package results

import "github.com/gridstage/gridstage/emulate/internal/spec/scenario"

// New is NewRecorder for a scenario.
func New(dir string, s *scenario.Scenario) (*Recorder, error) {
	run := Run{Name: s.Name, Seed: s.Seed}
	for _, site := range s.Sites {
		run.Sites = append(run.Sites, Site{
			Name: site.Name, Domain: site.Domain, Nodes: site.Computing(), Speed: float64(site.Speed),
			Policy: site.Batch.Policy, Numerics: site.Numerics,
		})
	}
	if study := s.Study; study != nil {
		run.Study = &Study{Goal: study.Goal, Method: study.Method, Alpha: study.Alpha, Rho: study.Rho, Baseline: s.BaselineMakespan()}
	}
	return NewRecorder(dir, run)
}
