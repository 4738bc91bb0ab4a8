package koala

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A decision moves the targets of jobs, and tells their runners only at its end.
// A job thus gets one message, however many reasons there were to change it.
type decision struct {
	*koala
	ctx actors.Context
	// reach holds the idle nodes, those that will be soon, and those that could be.
	reach [3]reach
	// holding says that idle nodes are kept for the oldest waiting job, and heldBack
	// counts them.
	holding  bool
	heldBack int
	waits    []protocol.Wait
	// assigned has the jobs that this decision has placed.
	assigned line[byAge]
	// err is the first fault of a policy. It fails the run.
	err error
}

func (k *koala) decide(ctx actors.Context) error {
	k.decisions++
	d := &decision{koala: k, ctx: ctx}
	d.count()
	for _, j := range k.moving {
		d.move(j)
	}
	k.moving = nil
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
	if d.err != nil {
		return d.err
	}
	d.commit()
	k.restless = len(k.queue.jobs) > 0 || slices.ContainsFunc(k.malleable, func(j *job) bool { return j.asked != nil || j.mightGrow() })
	if k.restless {
		k.heedAll()
	}
	k.adjustWatches(ctx)
	return nil
}

// count subtracts all that is placed, claimed or not, from what the sites reported.
func (d *decision) count() {
	for _, s := range d.sites {
		s.idle, s.coming, s.spare = s.unbooked(), 0, 0
	}
	for _, j := range d.malleable {
		for _, p := range j.parts {
			p.site.coming += p.size - p.target
		}
	}
}

// try asks the placement policy about a job, and keeps any fault of the policy in d.err.
func (d *decision) try(j *job, view policy.PlacementView, nodes measure) *plan {
	p, err := d.place(d.ctx.Now(), j, view, nodes)
	d.err = cmp.Or(d.err, err)
	return p
}

// commit tells the runners what has been decided.
func (d *decision) commit() {
	for _, j := range d.assigned {
		d.launch(j)
	}
	for _, j := range d.malleable {
		switch {
		case j.busy:
		case j.growing():
			by := j.each(func(p *part) int { return p.target - p.size })
			d.ctx.Send(j.runner, &protocol.Grow{Job: j.ID, By: by, Asked: j.asked != nil, Why: j.why})
			j.takeTargets()
			j.busy, j.asked = true, nil
		case j.shrinking():
			d.ctx.Send(j.runner, &protocol.Shrink{Job: j.ID, To: j.each(func(p *part) int { return p.target }), Why: j.why})
			j.busy = true
		}
	}
	if d.waits != nil {
		d.ctx.Send(protocol.Record, &protocol.Waiting{Jobs: d.waits})
	}
}

// takeTargets counts what a job is offered as its own, until it hands that back.
func (j *job) takeTargets() {
	for _, p := range j.parts {
		p.setSize(p.target)
	}
}

func (d *decision) launch(j *job) {
	j.takeTargets()
	d.runners++
	j.runner = d.ctx.Spawn(fmt.Sprintf("runner-%d", d.runners), &protocol.RunnerConfig{
		Job: *j.Job, Placement: d.describe(d.ctx.Now(), j, nil), Settings: d.config.Runner, Past: j.past,
	})
}
