package koala

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors/internal/koala/placement"
	"github.com/gridstage/gridstage/protocol"
)

// The reasons that KOALA records for a wait.
const (
	waitsForNodes  = "its components did not all fit on the idle nodes"
	waitsForShrink = "running jobs were being shrunk to make room for it"
	waitsForOldest = "idle nodes were held back for the oldest waiting job"
)

// frontOfQueue is how many jobs a decision always looks at. One further back keeps the
// reason that was recorded for its wait until it might fit.
const frontOfQueue = 32

// servePromised serves the jobs for which nodes are kept, ahead of all else.
func (d *decision) servePromised() {
	if len(d.queue.jobs) == 0 {
		return
	}
	d.countSpare(nil)
	d.survey()
	promised := d.queue.promised
	d.queue.promised = nil
	for _, j := range promised {
		d.serve(j)
	}
	if !d.config.HoldBack {
		return
	}
	for j := d.queue.oldest(); j != nil && j.waitsFor != "" && j.served < d.decisions; j = d.queue.oldest() {
		d.serve(j)
	}
}

// serveQueue serves, in their order, the jobs that are new and those that might fit.
func (d *decision) serveQueue() {
	q := &d.queue
	if len(q.jobs) == 0 {
		return
	}
	d.survey()
	agenda := q.fresh
	q.fresh = nil
	for _, j := range q.jobs[:min(len(q.jobs), frontOfQueue)] {
		agenda.add(j)
	}
	d.addCandidates(&agenda, nil, q.shapes...)
	for len(agenda) > 0 {
		j, surveys := agenda[0], d.surveys
		agenda = agenda[1:]
		if j.served < d.decisions {
			d.serve(j)
		}
		if d.surveys == surveys {
			d.addCandidates(&agenda, j, j.shape)
		} else {
			d.addCandidates(&agenda, j, q.shapes...)
		}
	}
}

// addCandidates adds to the agenda what comes after the job that was served last: the next
// of each shape that might fit, and the oldest job, for which nodes may be held back.
func (d *decision) addCandidates(agenda *line[byPriority], last *job, shapes ...*shape) {
	for _, s := range shapes {
		if !d.mightFit(s) {
			continue
		}
		if next := s.jobs.after(last); next != nil {
			agenda.add(next)
		}
	}
	oldest := d.queue.oldest()
	if d.config.HoldBack && oldest != nil && (last == nil || byPriority{}.compare(last, oldest) < 0) {
		agenda.add(oldest)
	}
}

// mightFit is false if the jobs of a shape are known not to fit, as of the last survey.
func (d *decision) mightFit(s *shape) bool {
	return s.misfitAt < d.surveys && slices.ContainsFunc(d.reach[:], func(r reach) bool { return r.admits(s) })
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
		if d.config.HoldBack && !d.holding && j == d.queue.oldest() && j.alone != nil {
			d.holdBack(j.alone.need())
		}
	case p.need().within(d.lasting(j, idle)):
		d.assign(j, p)
	default:
		j.kept = p
		d.queue.promised.add(j)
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
	if !d.mightFit(j.shape) {
		return nil
	}
	tried := 0
	for _, r := range d.reach {
		if r.total > tried && r.admits(j.shape) {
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
	if placement.GoesByShape(d.placement) {
		j.shape.misfitAt = d.surveys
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

func (r reach) admits(s *shape) bool { return r.total >= s.least && r.largest >= s.widest }

// survey must follow each change in the sites' counts, before a job is served.
func (d *decision) survey() {
	d.surveys++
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
	wait.Ahead, _ = d.queue.jobs.search(j)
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
		placed := &part{job: j, component: c, site: l.site, target: l.nodes, min: l.nodes, max: most}
		placed.setSize(l.nodes)
		j.parts = append(j.parts, placed)
		l.site.idle -= l.nodes
	}
	j.why, j.waitsFor = p.why, ""
	d.queue.remove(j)
	d.assigned.add(j)
	if j.request.Malleable != nil {
		d.malleable.add(j)
		j.joinSites()
	}
}

// fillRanges gives the rigid jobs that were just placed as much of their
// components' ranges as is idle.
func (d *decision) fillRanges() {
	for _, j := range d.assigned {
		for _, p := range j.parts {
			if j.request.Malleable == nil {
				p.give(min(p.max-p.target, max(0, p.site.idle-p.site.tooBrief(j, d.ctx.Now()))))
			}
		}
	}
}

func (p *part) give(nodes int) {
	p.target += nodes
	p.site.idle -= nodes
}
