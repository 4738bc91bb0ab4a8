package explain

import (
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/protocol"
)

// The sentences about the nodes and workers of the sites for which a job waits.

// saySite says what keeps a site's nodes from the job.
func (x *explainer) saySite(name string) {
	site := x.jobs.Site(name)
	if site == nil {
		return
	}
	var holders []holder
	for job := range site.Holders() {
		holders = append(holders, holder{job: job.ID, nodes: job.NodesOn(name).Len(), cores: sharedCores(job)})
	}
	if holders != nil {
		x.say("The nodes of site %s were held by %s.", name, x.largestFirst(holders))
	}
	if site.Down != nil && !site.Real {
		x.say("Site %s had %s down.", name, nodes(site.Down))
	}
	if site.Closed != nil && !site.Real {
		x.say("Site %s had %s closed to new jobs.", name, nodes(site.Closed))
	}
	for _, worker := range site.Workers {
		if worker.Unavailable != "" {
			x.say("The worker on %s took no new jobs: %s.", worker.Host, worker.Unavailable)
		} else {
			x.sayOccupied(worker.Host, worker.Occupied)
		}
	}
	x.sayTooBrief(name, site.Workers...)
}

// sayTooBrief names those of a site's workers that would leave before the job's walltime is over.
func (x *explainer) sayTooBrief(site string, workers ...*protocol.WorkerChanged) {
	job := x.job
	if job == nil || job.Command == nil || job.Request != nil && job.Request.Malleable != nil {
		return
	}
	var hosts []string
	for _, w := range workers {
		if w.Until != 0 && (job.Walltime == 0 || w.Until < x.now.Add(job.Walltime)) && !slices.Contains(hosts, w.Host) {
			hosts = append(hosts, w.Host)
		}
	}
	switch {
	case hosts == nil:
	case job.Walltime == 0:
		x.say("It had no walltime, which ruled out site %s's workers with a limited lifetime, on %s.", site, join(hosts))
	default:
		x.say("Its walltime ruled out site %s's workers with less time left, on %s.", site, join(hosts))
	}
}

func (x *explainer) sayOccupied(host string, slots protocol.NodeSet) {
	if slots != nil {
		x.say("The worker on %s had %s busy with jobs of an earlier epoch.", host, units.Count(slots.Len(), "slot"))
	}
}

// waitsFor reports whether the job is queued at a site, or with a metascheduler
// that has said why it has no site for it.
func (x *explainer) waitsFor(site string) bool {
	if x.stay != nil {
		return x.stay.site == site
	}
	return x.lastWait != nil && x.job != nil && x.job.Command != nil && x.job.At != protocol.Holder && x.jobs.Site(site).Real
}

func (x *explainer) nodesChanged(c jobstate.NodeChange) {
	site := x.jobs.Site(c.Site)
	if !x.waitsFor(c.Site) || site.Workers != nil {
		return // workerChanged has told of the cause
	}
	if c.Lost != nil {
		x.say("Site %s lost %s.", c.Site, nodes(c.Lost))
	}
	if c.Closed != nil && !site.Real {
		x.say("Site %s closed %s to new jobs.", c.Site, nodes(c.Closed))
	}
	if c.Repaired != nil {
		x.say("Site %s got %s back.", c.Site, nodes(c.Repaired))
	}
	if c.Added != nil {
		x.say("Site %s gained %s.", c.Site, nodes(c.Added))
	}
}

func (x *explainer) workerChanged(c jobstate.WorkerChange) {
	if !x.waitsFor(c.Site) {
		return
	}
	switch before, now := c.Before, c.Now; {
	case now.Gone:
		x.say("The worker on %s left site %s.", now.Host, c.Site)
	case now.Unavailable != "":
		if before == nil || before.Unavailable == "" {
			x.say("The worker on %s of site %s took no new jobs: %s.", now.Host, c.Site, now.Unavailable)
		}
	case before == nil:
		x.say("A worker on %s joined site %s with %s.", now.Host, c.Site, units.Count(now.Nodes.Len(), "slot"))
		x.sayOccupied(now.Host, now.Occupied)
		x.sayTooBrief(c.Site, now)
	case before.Unavailable != "":
		x.say("The worker on %s of site %s took jobs again.", now.Host, c.Site)
		x.sayOccupied(now.Host, now.Occupied)
	case now.Occupied.Len() < before.Occupied.Len():
		x.say("Jobs of an earlier epoch left %s of the worker on %s.", units.Count(before.Occupied.Len()-now.Occupied.Len(), "slot"), now.Host)
	}
}
