package jobstate

import (
	"iter"
	"maps"
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// A Site is what the messages have told of a site and its batch system.
type Site struct {
	Name, Policy string
	// Real says that workers back the site.
	Real bool
	// Nodes are all that the site has had, and Down those that do not work now.
	// On a real site, Down holds the slots of workers that have left.
	Nodes, Down protocol.NodeSet
	// Closed nodes finish the jobs that they have, and take no more.
	Closed protocol.NodeSet
	// Workers holds the latest word of each worker that has not gone.
	Workers []*protocol.WorkerChanged
	// Origin is time zero in Unix seconds, or zero if it has no date.
	Origin int64

	holders map[*Job]struct{}
}

// Holders yields the followed jobs that hold nodes of the site, in no order.
func (s *Site) Holders() iter.Seq[*Job] { return maps.Keys(s.holders) }

// Busy counts the nodes of which followed jobs hold all or a share.
func (s *Site) Busy() int {
	var ranges [][2]int
	for job := range s.holders {
		ranges = append(ranges, job.NodesOn(s.Name)...)
	}
	slices.SortFunc(ranges, func(a, b [2]int) int { return a[0] - b[0] })
	busy, uncounted := 0, 0
	for _, r := range ranges {
		busy += max(0, r[1]+1-max(r[0], uncounted))
		uncounted = max(uncounted, r[1]+1)
	}
	return busy
}

// A NodeChange is a change in the working nodes of a site.
type NodeChange struct {
	Site string
	// Repaired were down or closed, and Added are new.
	Lost, Closed, Repaired, Added protocol.NodeSet
}

// A WorkerChange is the latest word of a worker of a real site, and the one before.
type WorkerChange struct {
	Site string
	// Before is nil for a new worker.
	Before, Now *protocol.WorkerChanged
}

// Sites returns the sites in the order in which they appeared. It needs
// Config.Progress. The slice is the Tracker's own.
func (t *Tracker) Sites() []*Site { return t.sites }

// Site returns a site that a message has named, or nil.
func (t *Tracker) Site(name string) *Site { return t.siteByName[name] }

func (t *Tracker) ensureSite(name string) *Site {
	site := t.siteByName[name]
	if site == nil {
		site = &Site{Name: name, holders: map[*Job]struct{}{}}
		t.siteByName[name] = site
		t.sites = append(t.sites, site)
	}
	return site
}

func (t *Tracker) batchConfig(m *protocol.BatchConfig) {
	site := t.ensureSite(m.Site)
	site.Nodes, site.Policy, site.Origin = site.Nodes.Union(m.Nodes), m.Policy, m.Origin
}

func (t *Tracker) realSiteConfig(m *protocol.RealSiteConfig) { t.ensureSite(m.Name).Real = true }

func (t *Tracker) nodesChanged(m *protocol.NodesChanged) {
	if !isBatch(t.message.To) {
		return // a real site passes the message on to its batch system
	}
	site := t.ensureSite(t.message.To.Name())
	change := NodeChange{
		Site: site.Name, Lost: m.Down, Closed: m.Closed,
		Repaired: site.Down.Union(site.Closed).Intersect(m.Up), Added: m.Up.Minus(site.Nodes),
	}
	site.Nodes = site.Nodes.Union(m.Up).Union(m.Closed)
	site.Down = site.Down.Union(m.Down).Minus(m.Up)
	site.Closed = site.Closed.Union(m.Closed).Minus(m.Up).Minus(site.Down)
	if t.config.OnNodes != nil {
		t.config.OnNodes(change)
	}
}

func (t *Tracker) workerChanged(m *protocol.WorkerChanged) {
	site := t.ensureSite(t.message.To.Name())
	change := WorkerChange{Site: site.Name, Now: m}
	if i := slices.IndexFunc(site.Workers, func(w *protocol.WorkerChanged) bool { return slices.Equal(w.Nodes, m.Nodes) }); i >= 0 {
		change.Before = site.Workers[i]
		site.Workers = slices.Delete(site.Workers, i, i+1)
	}
	if m.Gone {
		site.Nodes, site.Down = site.Nodes.Union(m.Nodes), site.Down.Union(m.Nodes)
	} else {
		site.Workers = append(site.Workers, m)
	}
	if t.config.OnWorker != nil {
		t.config.OnWorker(change)
	}
}

// take adds nodes to those that a job holds on a site.
func (t *Tracker) take(job *Job, site string, nodes protocol.NodeSet) {
	t.setHeld(job, site, job.NodesOn(site).Union(nodes))
}

// release frees those of the nodes that the job holds on a site.
func (t *Tracker) release(job *Job, site string, nodes protocol.NodeSet, shrunk bool) {
	held := job.NodesOn(site)
	kept := held.Minus(nodes)
	freed := held.Minus(kept)
	if freed == nil {
		return
	}
	t.setHeld(job, site, kept)
	t.emit(Event{Kind: Released, Job: job, Site: site, Nodes: freed, Shrunk: shrunk})
}

func (t *Tracker) releaseAll(job *Job) {
	for _, h := range slices.Clone(job.Held) {
		t.release(job, h.Site, h.Nodes, false)
	}
}

func (t *Tracker) setHeld(job *Job, name string, nodes protocol.NodeSet) {
	site := t.ensureSite(name)
	job.Held = slices.DeleteFunc(job.Held, func(h Holding) bool { return h.Site == name })
	if nodes.Len() <= 0 {
		delete(site.holders, job)
		return
	}
	job.Held = append(job.Held, Holding{Site: name, Nodes: nodes})
	site.holders[job] = struct{}{}
}
