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
	if isUsers(parts.Admit) {
		parts.Admit = checkedAdmit{r, site.Admit, parts.Admit}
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

// guard notes the view's jobs before a part gets them. Check undoes what the part has
// then done to their lists and estimates.
func (r *referee) guard(v *policy.BatchView, kind, name string) (check func()) {
	jobs := slices.Concat(v.Running, v.Queue)
	running, queue := jobs[:len(v.Running)], jobs[len(v.Running):]
	estimates := make([]protocol.Duration, len(jobs))
	for i, job := range jobs {
		estimates[i] = job.Estimate
	}
	return func() {
		if !slices.Equal(v.Running, running) {
			r.failf("has the %s %q, which changed the view's Running; it must sort or filter a copy", kind, name)
			v.Running = running
		}
		if !slices.Equal(v.Queue, queue) {
			r.failf("has the %s %q, which changed the view's Queue; it must sort or filter a copy", kind, name)
			v.Queue = queue
		}
		for i, job := range jobs {
			if job.Estimate != estimates[i] {
				r.failf("has the %s %q, which changed the Estimate of job %s; it must keep its own predictions", kind, name, job.ID)
				job.Estimate = estimates[i]
			}
		}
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
	check := c.guard(v, "order", c.name)
	c.order.Sort(v, jobs)
	check()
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

type checkedAdmit struct {
	*referee
	name string
	policy.Admit
}

func (c checkedAdmit) Begin(v *policy.BatchView) protocol.Time {
	check := c.guard(v, "admit", c.name)
	defer check()
	return c.Admit.Begin(v)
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

func (c checkedPreempt) Victims(v *policy.BatchView, job *policy.BatchJob) (victims []*policy.BatchJob) {
	check := c.guard(v, "preempt", c.name)
	offered := c.preempt.Victims(v, job)
	check()
	isOffered := make(map[*policy.BatchJob]bool, len(v.Running))
	for _, running := range v.Running {
		isOffered[running] = false
	}
	for _, victim := range offered {
		again, isRunning := isOffered[victim]
		switch {
		case victim == nil:
			c.failf("has the preempt %q, which offered nil as a victim", c.name)
		case !isRunning:
			c.failf("has the preempt %q, which offered a queued job or a copy as the victim %s; it must return pointers from the view's Running",
				c.name, victim.ID)
		case again:
			c.failf("has the preempt %q, which offered the victim %s twice", c.name, victim.ID)
		default:
			isOffered[victim], victims = true, append(victims, victim)
		}
	}
	return victims
}
