package batch

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors/internal/slots"
	"github.com/gridstage/gridstage/protocol"
)

const waitsForRoom = "the workers that could take it had too few cores, memory or GPUs free"

// A crowd has the commands for which there were enough free slots, and no room on the
// workers. They go back to the policy as room appears, some of each kind, so that the
// policy still chooses between users.
type crowd struct {
	lines  []*line
	byKind map[kind]*line
	// keeper is the first of them. Later jobs leave it what is kept, or it might never
	// find enough free at one time.
	keeper *job
	kept   []slots.Portion
}

// Jobs of one kind fit in the same places, and a policy has no cause to reorder them.
type kind struct {
	terms           protocol.Terms
	priority, nodes int
	walltime        protocol.Duration
	each            protocol.Resources
	features        string
	failedOn        string
}

// A line has the jobs of a kind, by arrival. Some may not be on hold any more.
type line struct {
	kind kind
	jobs []*job
}

func kindOf(j *job) kind {
	spec := j.submitted
	k := kind{terms: *j.terms(), priority: spec.Priority, nodes: spec.Nodes, walltime: spec.Walltime, failedOn: fmt.Sprint(j.setbacks.FailedOn)}
	if spec.Needs != nil {
		k.each, k.features = spec.Needs.Resources, fmt.Sprint(spec.Needs.Features)
	}
	return k
}

// first returns the first job that is still on hold, or nil.
func (l *line) first() *job {
	for len(l.jobs) > 0 && l.jobs[0].place != onHold {
		l.jobs = l.jobs[1:]
	}
	if len(l.jobs) == 0 {
		return nil
	}
	return l.jobs[0]
}

// hasKindOf reports whether a job would only follow others of its kind into the crowd.
func (c *crowd) hasKindOf(j *job) bool {
	if len(c.lines) == 0 || j.hadRoom {
		return false
	}
	l := c.byKind[kindOf(j)]
	return l != nil && l.first() != nil && queueOrder(l.first(), j) < 0
}

// head returns the first jobs of each kind.
func (c *crowd) head(n int) (jobs []*job) {
	for _, l := range c.lines {
		if l.first() != nil {
			jobs = append(jobs, l.jobs[:min(len(l.jobs), n)]...)
		}
	}
	return jobs
}

// holdForRoom puts a job in the crowd.
func (b *batch) holdForRoom(j *job) {
	c, k := &b.held.crowd, kindOf(j)
	l := c.byKind[k]
	if l == nil {
		if c.byKind == nil {
			c.byKind = map[kind]*line{}
		}
		l = &line{kind: k}
		c.lines, c.byKind[k] = append(c.lines, l), l
	}
	i, _ := slices.BinarySearchFunc(l.jobs, j, queueOrder)
	l.jobs = slices.Insert(l.jobs, i, j)
	j.place, j.hadRoom = onHold, false
	b.noteWait(j, waitsForRoom, 0)
	b.keepRoomFor(j)
}

// keepRoomFor makes a job the keeper, unless that is before it. It keeps its needs on
// the workers that have the most slots free.
func (b *batch) keepRoomFor(j *job) {
	c := &b.held.crowd
	if c.keeper != nil && queueOrder(c.keeper, j) <= 0 {
		return
	}
	workers := b.suitable(j, b.workers.offers)
	slices.SortStableFunc(workers, func(x, y protocol.NodeGroup) int {
		return cmp.Compare(y.Nodes.Intersect(b.view.Free).Len(), x.Nodes.Intersect(b.view.Free).Len())
	})
	c.keeper, c.kept = j, slots.Place(j.submitted, workers)
}

// reconsiderCrowd returns to the queue as many jobs of each kind as have room.
func (b *batch) reconsiderCrowd() {
	c := &b.held.crowd
	if k := c.keeper; k != nil && (k.place != onHold || !b.couldRun(k) || b.placeOnWorkers(k).nodes != nil) {
		c.keeper, c.kept = nil, nil
	}
	if b.view.Free == nil {
		return
	}
	for _, l := range c.lines {
		b.releaseLine(l)
	}
}

func (b *batch) releaseLine(l *line) {
	if l.first() == nil {
		return
	}
	room, hopeless := b.roomFor(l.first()), !b.couldRun(l.first())
	for j := l.first(); j != nil; j = l.first() {
		portions := slots.Place(j.submitted, room)
		if portions == nil && !hopeless {
			return
		}
		room, l.jobs, j.hadRoom = slots.Without(room, portions), l.jobs[1:], true
		b.backlog.add(j, b.nodeSeconds(j))
	}
}

// tidyCrowd ends a decision. It drops the empty lines, and sees that there is a keeper.
func (b *batch) tidyCrowd() {
	c := &b.held.crowd
	c.lines = slices.DeleteFunc(c.lines, func(l *line) bool {
		if l.first() == nil {
			delete(c.byKind, l.kind)
		}
		return l.first() == nil
	})
	for _, l := range c.lines {
		b.keepRoomFor(l.first())
	}
}
