package koala

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// The reasons that KOALA records for a wait.
const (
	waitsForNodes  = "its components did not all fit on the idle nodes"
	waitsForShrink = "running jobs were being shrunk to make room for it"
	waitsForOldest = "idle nodes were held back for the oldest waiting job"
)

// A decision moves the targets of jobs, and tells their runners only at its end.
// A job thus gets one message, however many reasons there were to change it.
type decision struct {
	*koala
	ctx    actors.Context
	served map[*job]bool
	// heldBack counts the idle nodes that are kept for the oldest waiting job.
	heldBack int
	waits    []protocol.Wait
	// err is the first fault of a policy. It fails the run.
	err error
}

func (k *koala) decide(ctx actors.Context) error {
	d := &decision{koala: k, ctx: ctx, served: map[*job]bool{}}
	d.count()
	for _, j := range k.placed {
		if j.moving != nil {
			d.move(j)
		}
	}
	d.servePromised()
	if k.config.FavourWaiting {
		d.serveQueue()
		d.answerAsks()
	} else {
		d.answerAsks()
		d.handOut()
		d.serveQueue()
	}
	d.fillRanges()
	d.handOut()
	if d.err == nil {
		d.commit()
	}
	return d.err
}

// count subtracts all that is placed, claimed or not, from what the sites reported.
func (d *decision) count() {
	for _, s := range d.sites {
		s.idle, s.coming = s.available, 0
	}
	for _, j := range d.placed {
		for _, p := range j.parts {
			p.site.idle -= p.size
			p.site.coming += p.size - p.target
		}
	}
	d.countSpare(nil)
}

// try is place for a decision.
func (d *decision) try(j *job, view policy.PlacementView, nodes measure) *plan {
	p, err := d.place(d.ctx.Now(), j, view, nodes)
	d.err = cmp.Or(d.err, err)
	return p
}

// servePromised serves the jobs for which nodes are kept, ahead of all else.
func (d *decision) servePromised() {
	for _, j := range d.queue {
		if j.kept != nil {
			d.serve(j)
		}
	}
	if !d.config.HoldBack {
		return
	}
	for j := d.oldest(); j != nil && j.waitsFor != "" && !d.served[j]; j = d.oldest() {
		d.serve(j)
	}
}

func (d *decision) serveQueue() {
	for _, j := range d.queue {
		if !d.served[j] {
			d.serve(j)
		}
	}
}

// oldest returns the oldest job that has no place yet, or nil.
func (d *decision) oldest() (oldest *job) {
	for _, j := range d.queue {
		if j.parts == nil && (oldest == nil || byAge(j, oldest) < 0) {
			oldest = j
		}
	}
	return oldest
}

// serve places a queued job, or makes room for it, or lets it wait.
func (d *decision) serve(j *job) {
	d.served[j] = true
	p := d.find(j)
	j.kept = nil
	switch {
	case p == nil && d.heldBack > 0:
		d.wait(j, waitsForOldest)
	case p == nil:
		d.wait(j, waitsForNodes)
		if d.config.HoldBack && j.alone != nil && j == d.oldest() {
			d.holdBack(j.alone.need())
		}
	case p.need().within(idle):
		d.assign(j, p)
	default:
		j.kept = p
		d.wait(j, waitsForShrink)
		d.makeRoom(p.need(), nil, fmt.Sprintf("job %s was waiting for nodes", j.ID))
	}
}

// find returns the plan for a job that disturbs the running ones least, or nil.
func (d *decision) find(j *job) *plan {
	// A policy may not find again, in the nodes that were freed, the plan that they
	// were freed for.
	if j.kept != nil && j.kept.need().within(soon) {
		return j.kept
	}
	tried := 0
	for _, nodes := range []measure{idle, soon, reachable} {
		total := d.sum(nodes)
		if total >= j.least() && total > tried {
			if p := d.try(j, j.whole(), nodes); p != nil {
				return p
			}
		}
		tried = total
	}
	if d.config.HoldBack && j.alone != nil && j.alone.need().within(idle) {
		return j.alone
	}
	return nil
}

func (d *decision) sum(nodes measure) (total int) {
	for _, s := range d.sites {
		total += max(0, nodes(s))
	}
	return total
}

func (d *decision) holdBack(n need) {
	for _, l := range n {
		nodes := min(l.nodes, max(0, l.site.idle))
		l.site.idle -= nodes
		d.heldBack += nodes
	}
}

// wait records why a job waits, each time that the reason changes.
func (d *decision) wait(j *job, why string) {
	if j.waitsFor == why {
		return
	}
	j.waitsFor = why
	wait := protocol.Wait{Job: j.ID, Why: why, Free: d.sum(idle)}
	for _, earlier := range d.queue[:slices.Index(d.queue, j)] {
		if earlier.parts == nil {
			wait.Ahead++
		}
	}
	d.waits = append(d.waits, wait)
}

// assign places a job at its least size. Its runner is spawned by commit.
func (d *decision) assign(j *job, p *plan) {
	for _, l := range p.lots {
		c := &j.request.Components[l.component]
		most := max(l.nodes, c.MaxNodes)
		if m := j.request.Malleable; m != nil && c.MaxNodes == 0 {
			most = m.Max
		}
		j.parts = append(j.parts, &part{component: c, site: l.site, size: l.nodes, target: l.nodes, min: l.nodes, max: most})
		l.site.idle -= l.nodes
	}
	j.why, j.waitsFor = p.why, ""
	d.placed = insert(d.placed, j, byAge)
}

// fillRanges gives the rigid jobs that were just placed as much of their
// components' ranges as is idle.
func (d *decision) fillRanges() {
	for _, j := range d.queue {
		for _, p := range j.parts {
			if j.request.Malleable == nil {
				p.give(min(p.max-p.target, max(0, p.site.idle)))
			}
		}
	}
}

func (p *part) give(nodes int) {
	p.target += nodes
	p.site.idle -= nodes
}

// move looks for other sites for the parts of a job that were refused. No part
// goes to a site that has refused the job, so the moves come to an end.
func (d *decision) move(j *job) {
	var view policy.PlacementView
	var movable []*part
	for _, i := range j.moving {
		p := j.parts[i]
		if j.refusedBy = append(j.refusedBy, p.site); p.component.Site == "" {
			movable = append(movable, p)
		}
	}
	slices.SortStableFunc(movable, func(a, b *part) int { return cmp.Compare(b.min, a.min) })
	for _, p := range movable {
		view.Components = append(view.Components, policy.Component{Nodes: p.min})
	}
	j.moving = nil
	var elsewhere *plan
	if movable != nil {
		elsewhere = d.try(j, view, func(s *site) int {
			if slices.Contains(j.refusedBy, s) {
				return 0
			}
			return s.idle
		})
	}
	if elsewhere == nil {
		d.ctx.Send(j.runner, &protocol.Moved{Job: j.ID, Placement: protocol.Placement{Why: "no other site would do"}})
		return
	}
	var supplied []*site
	for _, p := range j.parts {
		supplied = append(supplied, p.site)
	}
	for _, l := range elsewhere.lots {
		p := movable[l.component]
		p.site.idle += p.size
		p.site, p.size, p.target, p.declined = l.site, l.nodes, l.nodes, 0
		p.site.idle -= p.size
	}
	j.why = elsewhere.why
	d.ctx.Send(j.runner, &protocol.Moved{Job: j.ID, Placement: d.describe(d.ctx.Now(), j, supplied)})
}

// commit tells the runners what has been decided.
func (d *decision) commit() {
	for _, j := range d.placed {
		switch {
		case j.runner == "":
			d.launch(j)
		case j.busy:
		case j.growing():
			by := j.each(func(p *part) int { return p.target - p.size })
			d.ctx.Send(j.runner, &protocol.Grow{Job: j.ID, By: by, Asked: j.asked != nil, Why: j.why})
			j.book()
			j.busy, j.asked = true, nil
		case j.shrinking():
			d.ctx.Send(j.runner, &protocol.Shrink{Job: j.ID, To: j.each(func(p *part) int { return p.target }), Why: j.why})
			j.busy = true
		}
	}
	d.queue = slices.DeleteFunc(d.queue, func(j *job) bool { return j.runner != "" })
	if d.waits != nil {
		d.ctx.Send(protocol.Record, &protocol.Waiting{Jobs: d.waits})
	}
}

// book counts what a job is offered as its own, until it hands that back.
func (j *job) book() {
	for _, p := range j.parts {
		p.size = p.target
	}
}

func (d *decision) launch(j *job) {
	j.book()
	d.runners++
	j.runner = d.ctx.Spawn(fmt.Sprintf("runner-%d", d.runners), &protocol.RunnerConfig{
		Job: *j.Job, Placement: d.describe(d.ctx.Now(), j, nil), Settings: d.config.Runner, Past: j.past,
	})
}
