package results

import (
	"errors"
	"path/filepath"

	"github.com/gridstage/gridstage/emulate/internal/base/csvout"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
)

// writeSites describes the sites that the run began with, so that a reader of the
// folder also knows the nodes that no job used.
func writeSites(dir string, s *scenario.Scenario) error {
	w, err := csvout.Create(filepath.Join(dir, SitesFile), "site", "domain", "nodes", "node_ids", "speed", "policy")
	for i := 0; i < len(s.Sites) && err == nil; i++ {
		site := s.Sites[i]
		w.Text(site.Name)
		w.Text(site.Domain)
		w.Int(site.Computing().Len())
		w.Text(site.Computing().String())
		w.Float(float64(site.Speed))
		w.Text(site.Batch.Policy)
		err = w.EndRow()
	}
	return errors.Join(err, w.Close())
}
