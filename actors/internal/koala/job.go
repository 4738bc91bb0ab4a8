package koala

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// A job is queued or placed.
type job struct {
	*protocol.Job
	// request always has components, the largest first.
	request protocol.Request
	// least is the nodes that it needs to be placed, and widest those on one site.
	least, widest int
	arrival       int
	past          protocol.Past
	// transfer is how long its inputs take to each site that they can reach.
	transfer map[*site]protocol.Duration
	// alone is where it would go on an empty grid.
	alone *plan
	// shape is its group in the queue, or was when it left that.
	shape *shape

	// waitsFor is the last reason that was recorded for its wait, and kept where it
	// will go when the jobs that were shrunk for it have complied.
	waitsFor string
	kept     *plan
	// served is the number of the last decision that looked at it.
	served int
	// cancelled outlasts a stay, since a Cancel and a Requeue can cross.
	cancelled bool

	stay
}

// A stay is what KOALA knows of a job from its placement until its runner stops.
type stay struct {
	runner protocol.Address
	parts  []*part
	start  protocol.Time // as planned
	// running says that it has started, and busy that it owes an Acknowledge.
	running, busy bool
	// moving and asked are its open Move and Ask.
	moving, asked []int
	refusedBy     []*site
	// why is the reason for what this decision does to it.
	why string
	// steppedAside is the number of the last offering in which it did.
	steppedAside int
}

// A part is a component on a site.
type part struct {
	job       *job
	component *protocol.Component
	site      *site
	// size is what it holds or has been given, and target what it is to have.
	size, target int
	min, max     int
	// declined is the largest size that the application had no use for.
	declined int
	// share is by how much the resize policy would change it, and zero once that is
	// settled. index is its place in the last division that it was in.
	share, index int
}

// setSize keeps the site's count in step.
func (p *part) setSize(nodes int) {
	p.site.booked += nodes - p.size
	p.size = nodes
}

func newJob(spec *protocol.Job, arrival int) *job {
	j := &job{Job: spec, arrival: arrival}
	if spec.Request != nil {
		j.request = *spec.Request
	}
	if spec.Past != nil {
		j.past = *spec.Past
	}
	r := &j.request
	r.Priority = cmp.Or(r.Priority, spec.Priority)
	r.Components = slices.Clone(r.Components)
	if len(r.Components) == 0 {
		r.Components = []protocol.Component{{Nodes: spec.Nodes}}
		if r.Malleable != nil {
			r.Components[0].Nodes = r.Malleable.Min
		}
	}
	slices.SortStableFunc(r.Components, func(a, b protocol.Component) int { return cmp.Compare(b.Nodes, a.Nodes) })
	for _, c := range r.Components {
		j.least += c.Nodes
	}
	if !r.Flexible {
		j.widest = r.Components[0].Nodes
	}
	return j
}

// joinSites lists a malleable job at the sites of its parts.
func (j *job) joinSites() {
	if j.request.Malleable != nil {
		for _, p := range j.parts {
			p.site.malleable.add(j)
		}
	}
}

func (j *job) leaveSites() {
	for _, p := range j.parts {
		p.site.malleable.remove(j)
	}
}

// adaptable reports whether the job can be told to grow or shrink now.
func (j *job) adaptable() bool { return j.request.Malleable != nil && j.running && !j.busy }

func (j *job) growing() bool {
	return slices.ContainsFunc(j.parts, func(p *part) bool { return p.target > p.size })
}

func (j *job) shrinking() bool {
	return slices.ContainsFunc(j.parts, func(p *part) bool { return p.target < p.size })
}

// total returns the nodes that the job is to have, and how many of its parts have
// any. One that has lost all its nodes is gone.
func (j *job) total() (nodes, parts int) {
	for _, p := range j.parts {
		if p.target > 0 {
			nodes, parts = nodes+p.target, parts+1
		}
	}
	return nodes, parts
}

// growth returns by how much the bounds of a malleable job let a part grow.
func (j *job) growth(p *part) int {
	total, _ := j.total()
	return j.room(p, j.request.Malleable.Max-total, func(p *part) int { return p.max - p.target })
}

// slack returns by how much the bounds of a malleable job let a part shrink. What
// the job as a whole can spare goes to its first parts, so that the slack of each
// can be taken whatever happens to the others.
func (j *job) slack(p *part) int {
	own := func(p *part) int { return max(0, p.target-p.min) }
	whole, _ := j.total()
	whole -= j.request.Malleable.Min
	if !j.request.Malleable.InStep {
		for _, earlier := range j.parts[:slices.Index(j.parts, p)] {
			whole -= own(earlier)
		}
	}
	return j.room(p, whole, own)
}

// room bounds a change of p by its own room and by that of the whole job. In step,
// every other part changes as much, and bounds it too.
func (j *job) room(p *part, whole int, own func(*part) int) int {
	if p.target == 0 {
		return 0
	}
	n := min(whole, own(p))
	if j.request.Malleable.InStep {
		_, parts := j.total()
		for _, other := range j.parts {
			if other.target > 0 {
				n = min(n, whole/parts, own(other))
			}
		}
	}
	return max(n, 0)
}

func (j *job) acknowledge() {
	j.busy = false
	for _, p := range j.parts {
		p.target = p.size
	}
}

func (j *job) handBack(m *protocol.HandBack) {
	for i, p := range j.parts {
		p.declined = max(p.declined, p.size)
		if !m.Unwanted {
			p.declined = 0
		}
		p.setSize(p.size - m.Nodes[i])
		p.target = min(p.target, p.size)
	}
}

func (j *job) ask(to []int) {
	j.asked = to
	for _, p := range j.parts {
		p.declined = 0
	}
}

// each returns a number for each part of the job.
func (j *job) each(number func(*part) int) []int {
	numbers := make([]int, len(j.parts))
	for i, p := range j.parts {
		numbers[i] = number(p)
	}
	return numbers
}
