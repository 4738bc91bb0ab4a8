package server

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/protocol"
)

// bounceWait is how long a command stays outside after it got unfit nodes.
const bounceWait = time.Second

// A realSite is what the actors have been told of one.
type realSite struct {
	up, told int
	change   protocol.NodesChanged
}

// A node is a worker's slot as the actors know it.
type node struct {
	number int
	worker *worker
	up     bool
	// job is the one that the actors have started on it.
	job api.ID
}

func numbers(nodes protocol.NodeSet) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, r := range nodes {
			for n := r[0]; n <= r[1]; n++ {
				if !yield(n) {
					return
				}
			}
		}
	}
}

// balanceNodes tells the actors which nodes they may use. A node that runs their
// job stays up whatever its worker's state, or they would kill the job.
func (g *grid) balanceNodes(now time.Time) {
	d := g.door
	for _, w := range g.workers {
		if w.nodes == nil && w.machine.Slots > 0 && !w.gone {
			g.addNodes(w)
		}
		spare := 0
		if g.unavailable(w, now) == "" {
			spare = g.spareSlots(w)
		}
		for _, n := range w.nodes {
			if n.job == 0 {
				d.setUp(n, spare > 0)
				spare--
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.sites)) {
		site := d.sites[name]
		if site.change.Up != nil || site.change.Down != nil {
			d.tell(protocol.Workers, protocol.SiteAddress(name), new(site.change))
			site.change = protocol.NodesChanged{}
		}
		if site.up != site.told {
			site.told = site.up
			joined := &protocol.SiteJoined{Site: compile.RealInfo(name, site.up)}
			d.tell(protocol.Operator, protocol.Meta, joined)
			d.tell(protocol.Operator, protocol.Koala, joined)
		}
	}
}

// addNodes numbers a worker's slots. The first worker of a site creates it.
func (g *grid) addNodes(w *worker) {
	d := g.door
	if d.sites[w.site] == nil {
		d.sites[w.site] = new(realSite)
		for _, m := range g.plan.RealCast(w.site) {
			d.inputs = append(d.inputs, input{to: m.Address, message: m.Config, spawn: true})
		}
	}
	for range w.machine.Slots {
		n := &node{number: d.nextNode, worker: w}
		d.nodes[n.number], w.nodes = n, append(w.nodes, n)
		d.nextNode++
	}
}

// removeNodes takes the nodes of a worker that is gone down for good. A node whose
// process has ended stays up while the rest of its job runs, or the actors would
// kill that job.
func (d *door) removeNodes(w *worker) {
	w.nodes = slices.DeleteFunc(w.nodes, func(n *node) bool {
		if p := d.inside[n.job]; p != nil && p.job.State == api.Running {
			return false
		}
		d.setUp(n, false)
		delete(d.nodes, n.number)
		return true
	})
}

// spareSlots counts those that neither the actors nor a job from an earlier epoch use.
func (g *grid) spareSlots(w *worker) int {
	spare := len(w.nodes)
	for _, n := range w.nodes {
		if n.job != 0 {
			spare--
		}
	}
	for id := range w.parts {
		if g.door.inside[id.Job] == nil {
			spare--
		}
	}
	return spare
}

func (d *door) setUp(n *node, up bool) {
	if n.up == up {
		return
	}
	site, set := d.sites[n.worker.site], protocol.NodeRange(n.number, 1)
	if n.up = up; up {
		site.up, site.change.Up = site.up+1, site.change.Up.Union(set)
	} else {
		site.up, site.change.Down = site.up-1, site.change.Down.Union(set)
	}
}

// vacate frees the nodes of a job.
func (d *door) vacate(p *passage) {
	for number := range numbers(p.nodes) {
		if n := d.nodes[number]; n != nil && n.job == p.job.ID {
			if n.job = 0; n.worker.gone {
				d.removeNodes(n.worker)
			}
		}
	}
	p.nodes, p.sites = nil, nil
}

// workersFor returns the worker of each of a job's nodes, or nil if there are
// too few that can take it. The actors do not know when a worker's life ends. So
// a node whose worker is unfit trades it with an idle node of the same site.
func (g *grid) workersFor(p *passage, now time.Time) (workers []*worker) {
	for number := range numbers(p.nodes) {
		n := g.door.nodes[number]
		if n == nil || !g.takes(n.worker, p.job, now) && !g.trade(n, p.job, now) {
			return nil
		}
		workers = append(workers, n.worker)
	}
	return workers
}

func (g *grid) trade(n *node, j *api.Job, now time.Time) bool {
	for _, other := range g.door.nodes {
		if other.up && other.job == 0 && other.worker.site == n.worker.site && g.takes(other.worker, j, now) {
			ours, theirs := slices.Index(n.worker.nodes, n), slices.Index(other.worker.nodes, other)
			n.worker.nodes[ours], other.worker.nodes[theirs] = other, n
			n.worker, other.worker = other.worker, n.worker
			return true
		}
	}
	return false
}

// A fitting finds the sites whose workers can take a command. It remembers its
// answers, since the jobs of a batch all ask the same.
type fitting struct {
	*grid
	now     time.Time
	answers map[need][]string
}

type need struct {
	to        protocol.Address
	nodes     int
	walltime  protocol.Duration
	idle      bool
	resumable bool
}

func (g *grid) newFitting(now time.Time) *fitting { return &fitting{g, now, map[need][]string{}} }

// sitesNow is sites for a job at the door. One that has bounced needs idle nodes,
// or it would bounce again.
func (f *fitting) sitesNow(j *api.Job) []string {
	at, bounced := f.door.bounced[j.ID]
	if bounced && f.now.Sub(at) < bounceWait {
		return nil
	}
	return f.sites(j, bounced)
}

// sites returns those that j's scheduler could use, or nil if they are too few.
// With idle, only the nodes that run nothing count.
func (f *fitting) sites(j *api.Job, idle bool) (sites []string) {
	key, only := need{j.Spec.To, j.Spec.Nodes, j.Spec.Walltime, idle, j.Resumable()}, j.Spec.Command.Sites
	if sites, known := f.answers[key]; known && only == nil {
		return sites
	}
	fit := map[string]int{}
	for _, n := range f.door.nodes {
		site := n.worker.site
		allowed := (only == nil || slices.Contains(only, site)) && (key.to.Role() != "batch" || key.to.Name() == site)
		if allowed && n.up && (!idle || n.job == 0) && f.takes(n.worker, j, f.now) {
			fit[site]++
		}
	}
	total := 0
	for site, nodes := range fit {
		if nodes >= key.nodes || key.to == protocol.Koala {
			sites, total = append(sites, site), total+nodes
		}
	}
	if slices.Sort(sites); total < key.nodes {
		sites = nil
	}
	if only == nil {
		f.answers[key] = sites
	}
	return sites
}
