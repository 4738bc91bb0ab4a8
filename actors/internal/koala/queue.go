package koala

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors/internal/lease"
)

// The queue holds the jobs that have no place. It also groups them by shape, so that a
// decision passes over all that cannot fit without looking at each.
type queue struct {
	jobs line[byPriority]
	aged line[byAge]
	// fresh are those that no decision has looked at since they were queued, and promised
	// those for which nodes are kept.
	fresh, promised line[byPriority]

	shapes      []*shape
	shapesByKey map[string]*shape
}

// A shape is the queued jobs that ask the same of the grid.
type shape struct {
	key  string
	jobs line[byPriority]
	// least and widest are those of each job.
	least, widest int
	// misfitAt is the last survey in which the shape was found not to fit.
	misfitAt int
}

func (q *queue) add(j *job) {
	key := j.shapeKey()
	j.shape = q.shapesByKey[key]
	if j.shape == nil {
		j.shape = &shape{key: key, least: j.least, widest: j.widest}
		q.shapes, q.shapesByKey[key] = append(q.shapes, j.shape), j.shape
	}
	q.jobs.add(j)
	q.aged.add(j)
	q.fresh.add(j)
	j.shape.jobs.add(j)
}

func (q *queue) remove(j *job) {
	q.jobs.remove(j)
	q.aged.remove(j)
	q.fresh.remove(j)
	q.promised.remove(j)
	j.shape.jobs.remove(j)
	if len(j.shape.jobs) == 0 {
		i := slices.Index(q.shapes, j.shape)
		q.shapes = slices.Delete(q.shapes, i, i+1)
		delete(q.shapesByKey, j.shape.key)
	}
}

// oldest returns the oldest job, or nil.
func (q *queue) oldest() *job { return q.aged.after(nil) }

// shapeKey spells out all that decides whether a built-in policy finds the job a place.
func (j *job) shapeKey() string {
	key := fmt.Appendf(nil, "%t", j.request.Flexible)
	for _, c := range j.request.Components {
		key = fmt.Appendf(key, " %d@%q", c.Nodes, c.Site)
	}
	if j.request.Inputs != nil {
		key = fmt.Appendf(key, " inputs %q %#v %d", j.request.Inputs, j.past.Copies, len(j.transfer))
	}
	if j.Command != nil {
		key = fmt.Appendf(key, " command %#v %d", j.Command.Sites, lease.Need(j.Job, 0))
	}
	if j.alone != nil {
		for _, l := range j.alone.lots {
			key = fmt.Appendf(key, " alone %d@%q", l.nodes, l.site.Name)
		}
	}
	return string(key)
}
