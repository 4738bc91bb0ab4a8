package results

import (
	"errors"
	"path/filepath"

	"github.com/gridstage/gridstage/emulate/internal/base/csvout"
)

// writeSites describes the sites that the run began with, so that a reader of the
// folder also knows the nodes that no job used.
func writeSites(dir string, sites []Site) error {
	w, err := csvout.Create(filepath.Join(dir, SitesFile), "site", "domain", "nodes", "node_ids", "speed", "policy")
	for i := 0; i < len(sites) && err == nil; i++ {
		site := sites[i]
		w.Text(site.Name)
		w.Text(site.Domain)
		w.Int(site.Nodes.Len())
		w.Text(site.Nodes.String())
		w.Float(site.Speed)
		w.Text(site.Policy)
		err = w.EndRow()
	}
	return errors.Join(err, w.Close())
}
