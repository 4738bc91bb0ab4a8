package server

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

const (
	// The actors see this many queued commands for each scheduler, beyond twice
	// the real nodes. The rest wait at the door, where they cost nothing and are
	// not yet bound to a site that may lose its workers.
	window = 32
	// defaultPlan is what a command with no walltime is planned with.
	defaultPlan = protocol.Hour
)

// A door is what stands between the world and the actors of one epoch.
type door struct {
	// waiting has the queued jobs that are outside, by id, in their lines.
	waiting map[line][]*api.Job
	inside  map[api.ID]*passage
	// queued has those inside that are commands, and have no nodes yet.
	queued map[api.ID]*passage
	// bounced has the commands that were given nodes that could not take them.
	bounced map[api.ID]time.Time

	sites    map[string]*realSite
	nodes    map[int]*node
	nextNode int

	inputs []input
	// stirred says that there may be something to tell the actors, and review that
	// it is time to look at the queued jobs again.
	stirred, review bool
}

type line struct {
	to   protocol.Address
	real bool
}

// A passage is a job's stay among the actors, from its Submit to its Ended.
type passage struct {
	job *api.Job
	// arrival is when its scheduler gets it, and handled when an actor last did.
	arrival, handled protocol.Time
	site, why        string
	// over says that we have ended the stay, so that its outcome means nothing.
	over bool

	// The actors count attempts by themselves. Sites have launched it on nodes.
	attempt int
	sites   []protocol.Address
	nodes   protocol.NodeSet
}

type input struct {
	from, to  protocol.Address
	message   protocol.Message
	spawn     bool
	notBefore protocol.Time
}

func newDoor(s *scenario.Scenario) *door {
	d := &door{
		waiting: map[line][]*api.Job{}, inside: map[api.ID]*passage{}, queued: map[api.ID]*passage{},
		bounced: map[api.ID]time.Time{}, sites: map[string]*realSite{}, nodes: map[int]*node{}, stirred: true,
	}
	for _, site := range s.Sites {
		d.nextNode += site.Nodes
	}
	return d
}

func (d *door) tell(from, to protocol.Address, message protocol.Message) {
	d.inputs = append(d.inputs, input{from: from, to: to, message: message})
}

func lineOf(j *api.Job) line { return line{j.Spec.To, j.Real()} }

// place returns where a job is in its line, or would be.
func (d *door) place(j *api.Job) (int, bool) {
	return slices.BinarySearchFunc(d.waiting[lineOf(j)], j.ID, func(w *api.Job, id api.ID) int { return cmp.Compare(w.ID, id) })
}

// wait puts a queued job in line, unless it is there or inside, or has runs in its place.
func (d *door) wait(j *api.Job) {
	if i, found := d.place(j); !found && d.inside[j.ID] == nil && !j.IsTask() {
		d.waiting[lineOf(j)] = slices.Insert(d.waiting[lineOf(j)], i, j)
	}
}

// leave takes a job out of its line.
func (d *door) leave(j *api.Job) {
	delete(d.bounced, j.ID)
	if i, found := d.place(j); found {
		l := lineOf(j)
		if d.waiting[l] = slices.Delete(d.waiting[l], i, i+1); len(d.waiting[l]) == 0 {
			delete(d.waiting, l)
		}
	}
}

func (d *door) holdsEmulated() bool {
	for _, p := range d.inside {
		if !p.job.Real() {
			return true
		}
	}
	return false
}

// dismiss ends a job's stay among the actors, who learn of it as this verdict
// if they have started it, and else as a cancellation.
func (d *door) dismiss(id api.ID, v api.Verdict) {
	p := d.inside[id]
	if p == nil || p.over {
		return
	}
	p.over = true
	delete(d.queued, id)
	if p.nodes == nil {
		cancel := &protocol.Cancel{Job: id.InTrace()}
		d.inputs = append(d.inputs, input{from: protocol.Users, to: p.job.Spec.To, message: cancel, notBefore: p.arrival})
		return
	}
	d.report(p, v)
}

// report tells a job's sites how its run has ended, and frees its nodes.
func (d *door) report(p *passage, v api.Verdict) {
	exit := protocol.Exit{Job: p.job.ID.InTrace(), Attempt: p.attempt, State: v.State, Reason: v.Reason}
	for _, site := range p.sites {
		d.tell(protocol.Workers, site, &protocol.Done{Exits: []protocol.Exit{exit}})
	}
	d.vacate(p)
}

// advance returns what the actors are to be told at an instant.
func (g *grid) advance(at protocol.Time) []input {
	d := g.door
	d.stirred = false
	now := time.Now()
	g.advanceStudies(now)
	g.balanceNodes(now)
	if d.review {
		d.review = false
		g.recallStranded(now)
	}
	for _, l := range slices.SortedFunc(maps.Keys(d.waiting), func(a, b line) int { return cmp.Compare(a.to, b.to) }) {
		if g.admit(l, at, now) {
			d.stirred = true
			break
		}
	}
	inputs := d.inputs
	d.inputs = nil
	return inputs
}

// admit lets in the jobs of a line that can run, as far as there is room. It
// reports whether one of them must have the instant to itself.
func (g *grid) admit(l line, at protocol.Time, now time.Time) (alone bool) {
	d, jobs := g.door, g.door.waiting[l]
	room := len(jobs)
	if !l.real && g.misdirected(&jobs[0].Spec, nil) != "" {
		return false // it was submitted under another scenario, which may come back
	}
	if l.real {
		room = window + 2*len(d.nodes)
		for _, p := range d.queued {
			if p.job.Spec.To == l.to {
				room--
			}
		}
	}
	var stay []*api.Job
	fits := g.newFitting(now)
	seen := 0
	for ; seen < len(jobs) && room > 0 && !alone; seen++ {
		j := jobs[seen]
		var sites []string
		if l.real && !delayed(j, now) {
			sites = fits.sitesNow(j)
		}
		if l.real && sites == nil || g.quarantined(j) {
			stay = append(stay, j)
			continue
		}
		g.enter(j, sites, at)
		room, alone = room-1, g.strikes[j.ID] > 0
	}
	// Closing the gap from the front costs only as much as was seen.
	jobs = jobs[seen-len(stay):]
	copy(jobs, stay)
	if d.waiting[l] = jobs; len(jobs) == 0 {
		delete(d.waiting, l)
	}
	return alone
}

// delayed reports whether a command's submit time is still to come. Like its
// walltime, that goes by the wall clock.
func delayed(j *api.Job, now time.Time) bool {
	return j.Spec.Submit > 0 && now.Sub(j.Submitted.Time()).Microseconds() < int64(j.Spec.Submit)
}

// enter submits a job to its scheduler.
func (g *grid) enter(j *api.Job, sites []string, at protocol.Time) {
	d, spec := g.door, j.Spec
	spec.ID, spec.Submit = j.ID.InTrace(), at
	if j.Attempt == 0 && !j.Real() {
		spec.Submit = at.Add(protocol.Duration(j.Spec.Submit))
	}
	p := &passage{job: j, arrival: spec.Submit}
	if d.inside[j.ID] = p; j.Real() {
		d.queued[j.ID] = p
		// What is tried again is up to the ledger, which outlives the actors.
		spec.Retries = 0
		spec.Command = &protocol.Command{Args: spec.Command.Args, Outputs: spec.Command.Outputs, Sites: sites}
		spec.Runtime = g.virtual(cmp.Or(spec.Runtime, spec.Walltime, defaultPlan))
		spec.Walltime = g.virtual(spec.Walltime)
	}
	// Jobs that arrive together share a message.
	if last := len(d.inputs) - 1; last >= 0 && d.inputs[last].to == spec.To && d.inputs[last].notBefore == spec.Submit {
		if submit, ok := d.inputs[last].message.(*protocol.Submit); ok && len(submit.Jobs) < 512 {
			submit.Jobs = append(submit.Jobs, spec)
			return
		}
	}
	submit := &protocol.Submit{Jobs: []protocol.Job{spec}}
	d.inputs = append(d.inputs, input{from: protocol.Users, to: spec.To, message: submit, notBefore: spec.Submit})
}

func (g *grid) virtual(wall protocol.Duration) protocol.Duration {
	const longest = 1000 * 365 * protocol.Day
	return min(protocol.Seconds(wall.Seconds()*g.planningScale()), longest)
}

// recallStranded takes back the commands that wait at a site which has lost the
// workers for them, or while another site has nothing to do.
func (g *grid) recallStranded(now time.Time) {
	d, fits := g.door, g.newFitting(now)
	idle := map[string]int{}
	for _, n := range d.nodes {
		if n.up && n.job == 0 {
			idle[n.worker.site]++
		}
	}
	for _, p := range d.queued {
		delete(idle, p.site)
	}
	for _, id := range slices.Sorted(maps.Keys(d.queued)) {
		p := d.queued[id]
		sites := fits.sites(p.job, false)
		recall := sites == nil
		if p.job.Spec.To == protocol.Meta && p.site != "" {
			free := fits.sites(p.job, true)
			better := slices.IndexFunc(free, func(site string) bool { return idle[site] >= p.job.Spec.Nodes })
			if better >= 0 {
				idle[free[better]] -= p.job.Spec.Nodes
			}
			recall = better >= 0 || !slices.Contains(sites, p.site)
		}
		if recall {
			d.dismiss(id, api.Verdict{})
		}
	}
}
