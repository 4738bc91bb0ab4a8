package batch

import (
	"slices"

	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/internal/lease"
	"github.com/gridstage/gridstage/actors/internal/slots"
	"github.com/gridstage/gridstage/protocol"
)

// The reasons for which a job is held.
const (
	waitsForWorkers = "the site had too few nodes that could take it"
	waitsForLasting = "the nodes that stay long enough for it were busy"
)

// heldLookahead is how many of the jobs that wait for lasting nodes a decision looks at.
const heldLookahead = 500

// held has the queued jobs that the policy is not shown, so that they block nobody.
type held struct {
	// unfit jobs need more nodes than are working. Outlasting ones were started by the
	// policy while only nodes were free that leave too soon.
	unfit, outlasting []*job
	crowd             crowd
	// nodesChanged says that all of them deserve another look.
	nodesChanged bool
}

// couldRun reports whether a job is worth planning for. Most jobs are, however many
// nodes are down, since they wait for the repair. That is not so where nodes may
// never come, or for a job that can go elsewhere.
func (b *batch) couldRun(j *job) bool {
	if !b.config.Elastic && j.spec.Return == "" {
		return true
	}
	if slots.HasNeeds(j.submitted) {
		return slots.Holds(protocol.Capacity{Leases: b.leases, Workers: b.workers.offers}, j.submitted, b.view.Now)
	}
	lasting := lease.Lasting(b.working(), b.leases, lease.Need(j.spec, b.view.Now))
	if b.config.Cluster != nil {
		return pool.CouldHold(b.describe(j), b.view.Nodes, lasting)
	}
	return lasting.Len() >= j.spec.Nodes
}

// setAside gives back or holds a job that could not run.
func (b *batch) setAside(j *job) {
	if j.spec.Return != "" {
		b.giveBack(j, "", waitsForWorkers)
		return
	}
	j.place = onHold
	b.held.unfit = append(b.held.unfit, j)
	b.noteWait(j, waitsForWorkers, 0)
}

// holdForLasting undoes the policy's start of a job. To the policy, it has ended.
func (b *batch) holdForLasting(j *job) {
	v := &b.view
	j.End = v.Now
	v.Ended, v.Disturbed = append(v.Ended, j.BatchJob), true
	j.BatchJob = nil
	if !b.couldRun(j) {
		b.setAside(j)
		return
	}
	if b.choosesWorkers(j) {
		b.holdForRoom(j)
		return
	}
	j.place = onHold
	b.held.outlasting = append(b.held.outlasting, j)
	b.noteWait(j, waitsForLasting, 0)
}

// reconsiderHeld returns to their old place in the queue the jobs that may start now.
func (b *batch) reconsiderHeld() {
	if b.held.nodesChanged {
		b.reconsiderAll()
		return
	}
	b.reconsiderCrowd()
	spare := b.view.Free.Len()
	if b.config.Cluster != nil {
		spare = b.nodes.Len() // any of them may have room
	}
	first := b.held.outlasting[:min(len(b.held.outlasting), heldLookahead)]
	var kept []*job
	for _, j := range first {
		switch {
		case j.place != onHold:
		case j.spec.Nodes <= spare && b.placeLasting(j).nodes != nil:
			spare -= j.spec.Nodes
			b.backlog.add(j, b.nodeSeconds(j))
		case !b.couldRun(j): // a lease that it was waiting for has become too short
			b.setAside(j)
		default:
			kept = append(kept, j)
		}
	}
	// Closing the gaps from the front costs only as much as was looked at.
	b.held.outlasting = b.held.outlasting[len(first)-len(kept):]
	copy(b.held.outlasting, kept)
}

// reconsiderAll follows a change of nodes. Planned jobs may have lost their hope, too.
func (b *batch) reconsiderAll() {
	jobs := slices.Concat(b.held.unfit, b.held.outlasting, b.held.crowd.head(len(b.jobs)))
	b.held = held{}
	for _, j := range jobs {
		if j.place == onHold {
			b.backlog.add(j, b.nodeSeconds(j))
		}
	}
	for _, queued := range slices.Clone(b.view.Queue) {
		j := b.jobs[queued.ID]
		if !b.couldRun(j) {
			b.dequeue(j)
			b.setAside(j)
		}
	}
}
