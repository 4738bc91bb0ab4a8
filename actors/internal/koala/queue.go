package koala

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// The reasons that KOALA records for a wait.
const (
	waitsForNodes  = "its components did not all fit on the idle nodes"
	waitsForShrink = "running jobs were being shrunk to make room for it"
	waitsForOldest = "idle nodes were held back for the oldest waiting job"
)

// servePromised serves the jobs for which nodes are kept, ahead of all else.
func (d *decision) servePromised() {
	d.survey()
	for _, j := range d.queue {
		if j.kept != nil {
			d.serve(j)
		}
	}
	if !d.config.HoldBack {
		return
	}
	for j := d.oldest(); j != nil && j.waitsFor != "" && j.served < d.decisions; j = d.oldest() {
		d.serve(j)
	}
}

func (d *decision) serveQueue() {
	d.survey()
	for _, j := range d.queue {
		if j.served < d.decisions {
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
	j.served = d.decisions
	p := d.find(j)
	j.kept = nil
	switch {
	case p == nil && d.heldBack > 0:
		d.wait(j, waitsForOldest)
	case p == nil:
		d.wait(j, waitsForNodes)
		if d.config.HoldBack && !d.holding && j == d.oldest() && j.alone != nil {
			d.holdBack(j.alone.need())
		}
	case p.need().within(d.lasting(j, idle)):
		d.assign(j, p)
	default:
		j.kept = p
		d.wait(j, waitsForShrink)
		d.makeRoom(p.need(), nil, fmt.Sprintf("job %s was waiting for nodes", j.ID))
	}
	if p != nil {
		d.survey()
	}
}

// find returns the plan for a job that disturbs the running ones least, or nil.
func (d *decision) find(j *job) *plan {
	// A policy may not find again, in the nodes that were freed, the plan that they
	// were freed for.
	if j.kept != nil && j.kept.need().within(d.lasting(j, soon)) {
		return j.kept
	}
	tried := 0
	for _, r := range d.reach {
		if r.total > tried && r.total >= j.least && r.largest >= j.widest {
			p := d.try(j, j.whole(), r.nodes)
			if p != nil {
				return p
			}
		}
		tried = r.total
	}
	if d.config.HoldBack && j.alone != nil && d.reach[0].total >= j.least && j.alone.need().within(d.lasting(j, idle)) {
		return j.alone
	}
	return nil
}

// lasting returns a measure without the nodes that leave before a job would end.
func (d *decision) lasting(j *job, nodes measure) measure {
	return func(s *site) int { return nodes(s) - s.tooBrief(j, d.ctx.Now()) }
}

// A reach bounds what a job can get by one measure. With it, most jobs of a long
// queue need no call of the policy.
type reach struct {
	nodes          measure
	total, largest int
}

// survey must follow each change in the sites' counts, before a job is served.
func (d *decision) survey() {
	for i, nodes := range []measure{idle, soon, reachable} {
		r := reach{nodes: nodes}
		for _, s := range d.sites {
			n := max(0, nodes(s))
			r.total, r.largest = r.total+n, max(r.largest, n)
		}
		d.reach[i] = r
	}
}

func (d *decision) holdBack(n need) {
	d.holding = true
	for _, l := range n {
		nodes := min(l.nodes, max(0, l.site.idle))
		l.site.idle -= nodes
		d.heldBack += nodes
	}
	d.survey()
}

// wait records why a job waits, each time that the reason changes.
func (d *decision) wait(j *job, why string) {
	if j.waitsFor == why {
		return
	}
	j.waitsFor = why
	wait := protocol.Wait{Job: j.ID, Why: why}
	for _, s := range d.sites {
		if j.suits(s) {
			wait.Free += max(0, idle(s))
		}
	}
	// Only this decision's placements are still in the queue.
	wait.Ahead, _ = slices.BinarySearchFunc(d.queue, j, byPriority)
	for _, placed := range d.assigned {
		if byPriority(placed, j) < 0 {
			wait.Ahead--
		}
	}
	d.waits = append(d.waits, wait)
}

// assign places a job at its least size. Its runner is spawned by commit.
func (d *decision) assign(j *job, p *plan) {
	for _, l := range p.lots {
		c := &j.request.Components[l.component]
		most := max(l.nodes, c.MaxNodes)
		m := j.request.Malleable
		if m != nil && c.MaxNodes == 0 {
			most = m.Max
		}
		j.parts = append(j.parts, &part{component: c, site: l.site, size: l.nodes, target: l.nodes, min: l.nodes, max: most})
		l.site.idle -= l.nodes
	}
	j.why, j.waitsFor = p.why, ""
	d.placed, d.assigned = insert(d.placed, j, byAge), append(d.assigned, j)
}

// fillRanges gives the rigid jobs that were just placed as much of their
// components' ranges as is idle.
func (d *decision) fillRanges() {
	for _, j := range d.placed {
		for _, p := range j.parts {
			if j.runner == "" && j.request.Malleable == nil {
				p.give(min(p.max-p.target, max(0, p.site.idle-p.site.tooBrief(j, d.ctx.Now()))))
			}
		}
	}
}

func (p *part) give(nodes int) {
	p.target += nodes
	p.site.idle -= nodes
}
