package classify

import (
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// An application holds what has been observed of one program. Its counts are
// all that a classification needs, so they outlive the tasks.
type application struct {
	name string
	// sites and pairs are indexed by site.index, pairs with the larger first.
	sites []protocol.SiteHistory
	pairs [][]counts
	// unstable says that one site has given two results for one task.
	unstable bool

	// owner is that of the last batch. It is told the observations.
	owner       protocol.Address
	unpublished bool
	// past holds the latest batches, for review and for copies.
	past []*batch
	// archived holds older batches of real tasks, with their claims and no tasks.
	archived []*batch
}

type counts struct{ shared, accidents int }

// cover makes room for the sites that are new.
func (a *application) cover(sites []*site) {
	for _, s := range sites[len(a.sites):] {
		a.sites = append(a.sites, protocol.SiteHistory{Name: s.Name, Fingerprint: s.Fingerprint, Stale: s.stale})
		a.pairs = append(a.pairs, make([]counts, s.index))
	}
}

func (a *application) pair(x, y *site) *counts {
	return &a.pairs[max(x.index, y.index)][min(x.index, y.index)]
}

// evidence returns the arguments of Equation 2 for a number of tasks to come.
func (a *application) evidence(x, y *site, future int) evidence {
	c := a.pair(x, y)
	alone := a.sites[x.index].Tasks + a.sites[y.index].Tasks - 2*c.shared
	return evidence{unseen: future + alone, accidents: c.accidents, shared: c.shared}
}

// observe counts a run that has just succeeded. A task counts once on a site,
// however often it runs there.
func (a *application) observe(r *run) {
	a.unpublished = true
	if r.task.resultOn(r.site) != nil {
		a.repeated(r)
		return
	}
	a.sites[r.site.index].Tasks++
	for _, other := range r.task.observed {
		if other.current() {
			c := a.pair(r.site, other.site)
			c.shared++
			if other.result != r.result {
				c.accidents++
			}
		}
	}
	r.task.observed = append(r.task.observed, r)
}

// repeated holds a run against the one before it on the same site. If they
// differ, the application is unstable, or the site was upgraded in between. The
// latter gets a hearing if another site shares the old result: the new one then
// has to come again.
func (a *application) repeated(r *run) {
	t := r.task
	before := t.resultOn(r.site)
	for _, other := range t.runs {
		if other != r && other.site == r.site && other.succeeded && other.start > before.start {
			before = other
		}
	}
	shared := slices.ContainsFunc(t.observed, func(o *run) bool { return o.site != r.site && o.result == before.result })
	switch {
	case before.result == r.result:
	case shared && before.start < r.start && !t.wavered:
		t.wavered, t.batch.wavering = true, append(t.batch.wavering, r)
	default:
		a.unstable = true
	}
}

// forget clears the history of a site, and takes it out of its past classes.
func (a *application) forget(s *site) {
	a.sites[s.index].Tasks, a.unpublished = 0, true
	clear(a.pairs[s.index])
	for _, row := range a.pairs[s.index+1:] {
		row[s.index] = counts{}
	}
	for _, b := range slices.Concat(a.archived, a.past) {
		b.withdraw(s)
	}
}

// alike reports whether two sites claim one fingerprint.
func (a *application) alike(x, y *site) bool {
	hx, hy := &a.sites[x.index], &a.sites[y.index]
	return hx.Fingerprint != "" && hx.Fingerprint == hy.Fingerprint && !hx.Stale && !hy.Stale
}

// remembered bounds the tasks of an application's past batches.
const remembered = 50_000

func (a *application) remember(b *batch) {
	a.past = append(a.past, b)
	tasks := 0
	for _, b := range a.past {
		tasks += len(b.tasks)
	}
	for ; tasks > remembered && a.past[0].ended; a.past = a.past[1:] {
		tasks -= len(a.past[0].tasks)
		if a.past[0].real && a.past[0].method.Parts.Review {
			a.archive(a.past[0])
		}
		a.past[0] = nil
	}
}

// archive keeps the claims of a batch that has ended under review, without its tasks.
func (a *application) archive(b *batch) {
	archived := &batch{name: b.name, owner: b.owner, app: a, method: b.method, claims: b.claims, ended: true}
	archived.method.Parts.Review = true
	a.archived = append(a.archived, archived)
}

func (a *application) export() *protocol.Observations {
	o := &protocol.Observations{Application: a.name, Unstable: a.unstable}
	for x, row := range a.pairs {
		o.Sites = append(o.Sites, a.sites[x])
		for y, c := range row {
			if c.shared > 0 {
				o.Pairs = append(o.Pairs, protocol.Pair{A: a.sites[y].Name, B: a.sites[x].Name, Shared: c.shared, Accidents: c.accidents})
			}
		}
	}
	return o
}
