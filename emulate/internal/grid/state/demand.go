package state

import (
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// Demand compares the commands that wait for a site with its workers. Lifetime is
// as in api.DemandQuery.
func (s *State) Demand(now api.Stamp, site string, lifetime protocol.Duration) *api.Demand {
	d := new(api.Demand)
	for _, j := range s.jobs.inOrder {
		if !waitsFor(j.Job, site, now) || s.paused != "" {
			continue
		}
		slots, walltime := j.Spec.Nodes*j.Each().Cores, j.Spec.Walltime
		if lifetime == 0 || j.Resumable() || 0 < walltime && walltime < lifetime {
			d.Waiting += slots
		} else {
			d.TooLong += slots
		}
	}
	for _, w := range s.workers.list {
		if w.site != site {
			continue
		}
		d.Busy += w.busy()
		if s.whyUnavailable(w, now) == "" {
			d.Workers++
			d.Offered += w.machine.Slots
			d.Free += max(w.machine.Slots-w.busy(), 0)
		}
	}
	return d
}

// waitsFor reports whether a job lacks only workers, and those of this site would do.
func waitsFor(j *api.Job, site string, now api.Stamp) bool {
	if j.State != api.Queued || !j.Real() || j.IsTask() || j.Held() || dueTime(j) > now {
		return false
	}
	sites := sitesOf(j)
	return len(sites) == 0 || slices.Contains(sites, site)
}
