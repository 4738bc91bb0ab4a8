package batch

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A referee checks what a user's parts answer. A part cannot return an error, so the
// referee drops a wrong answer, lets the policy finish, and keeps the first fault.
type referee struct{ fault error }

// oversee wraps the user's parts. The policies know the built-in ones by their types.
func (r *referee) oversee(parts *policy.Parts, site *protocol.BatchConfig) {
	if isUsers(parts.Order) {
		parts.Order = checkedOrder{r, site.Order, parts.Order}
	}
	if isUsers(parts.Place) {
		parts.Place = checkedPlace{r, site.Place, parts.Place}
	}
	if isUsers(parts.Preempt) {
		parts.Preempt = checkedPreempt{r, site.Preempt, parts.Preempt}
	}
}

func (r *referee) failf(format string, args ...any) {
	if r.fault == nil {
		r.fault = fmt.Errorf(format, args...)
	}
}

// isUsers reports whether a part is set, and comes from no package below this one.
func isUsers(part any) bool {
	if part == nil {
		return false
	}
	t := reflect.TypeOf(part)
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return !strings.HasPrefix(t.PkgPath(), reflect.TypeFor[referee]().PkgPath()+"/")
}

type checkedOrder struct {
	*referee
	name  string
	order policy.Order
}

func (c checkedOrder) Sort(v *policy.BatchView, jobs []*policy.BatchJob) {
	given := slices.Clone(jobs)
	c.order.Sort(v, jobs)
	if job, lost := firstLost(given, jobs); lost {
		c.failf("has the order %q, whose Sort lost job %s; it may only reorder the jobs", c.name, job.ID)
		copy(jobs, given)
	}
}

func (c checkedOrder) Score(job *policy.BatchJob) *protocol.Score {
	if scorer, ok := c.order.(policy.Scorer); ok {
		return scorer.Score(job)
	}
	return nil
}

type checkedPlace struct {
	*referee
	name  string
	place policy.Place
}

func (c checkedPlace) Sort(job *policy.BatchJob, rooms []policy.Room) {
	given := slices.Clone(rooms)
	c.place.Sort(job, rooms)
	if room, lost := firstLost(given, rooms); lost {
		c.failf("has the place %q, whose Sort lost or changed the room on node %d; it may only reorder the rooms", c.name, room.Node)
		copy(rooms, given)
	}
}

// firstLost returns the first of some distinct items that is missing after a sort.
func firstLost[T comparable](given, sorted []T) (item T, lost bool) {
	kept := make(map[T]bool, len(sorted))
	for _, each := range sorted {
		kept[each] = true
	}
	i := slices.IndexFunc(given, func(each T) bool { return !kept[each] })
	if i < 0 {
		return item, false
	}
	return given[i], true
}

type checkedPreempt struct {
	*referee
	name    string
	preempt policy.Preempt
}

// Victims leaves out the claims of grid jobs, which no policy may preempt.
func (c checkedPreempt) Victims(v *policy.BatchView, job *policy.BatchJob) (victims []*policy.BatchJob) {
	running := slices.Clone(v.Running)
	offered := c.preempt.Victims(v, job)
	if !slices.Equal(v.Running, running) {
		c.failf("has the preempt %q, whose Victims changed the view's Running; it must sort or filter a copy", c.name)
		v.Running = append(v.Running[:0], running...)
		return nil
	}
	left := make(map[*policy.BatchJob]bool, len(running))
	for _, each := range running {
		left[each] = true
	}
	for _, victim := range offered {
		if !left[victim] {
			c.failf("has the preempt %q, whose Victims for job %s are not all running jobs of the view, each once", c.name, job.ID)
			return nil
		}
		delete(left, victim)
		if !victim.Claimed {
			victims = append(victims, victim)
		}
	}
	return victims
}
