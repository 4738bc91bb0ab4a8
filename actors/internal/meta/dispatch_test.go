package meta

import (
	"testing"

	"github.com/gridstage/gridstage/protocol"
)

func TestOnlyTasksThatGoOnAsTheyCameShareTheirSubmit(t *testing.T) {
	jobs := []protocol.Job{{ID: "A"}, {ID: "B"}, {ID: "C"}, {ID: "D"}}
	m := &meta{submitted: jobs}
	for _, c := range []struct {
		tasks  []int
		shared bool
	}{{[]int{0, 2}, false}, {[]int{0, 1}, true}, {[]int{3}, false}, {[]int{2, 3, 0}, false}, {[]int{2}, true}} {
		s := new(site)
		for _, i := range c.tasks {
			s.assigned = append(s.assigned, assignment{task: &jobs[i]})
		}
		got := m.assignedJobs(protocol.Meta, s)
		if shared := &got[0] == &jobs[c.tasks[0]]; shared != c.shared || cap(got) != len(c.tasks) {
			t.Fatalf("tasks %v: shared is %t, with room for %d", c.tasks, shared, cap(got))
		}
		for i, task := range c.tasks {
			if got[i].ID != jobs[task].ID {
				t.Errorf("tasks %v: job %d is %s", c.tasks, i, got[i].ID)
			}
		}
	}
	got := m.assignedJobs(protocol.Meta, &site{followed: true, assigned: []assignment{{task: &jobs[3]}}})
	if got[0].Return != protocol.Meta || jobs[3].Return != "" {
		t.Errorf("a followed site's task returns to %q, and the submitted one to %q", got[0].Return, jobs[3].Return)
	}
}
