package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
)

// A group adds up jobs that have something in common. Times are in seconds.
type group struct {
	name                    string
	jobs, killed, rejected  int
	measured                int
	wait, longest, slowdown float64
	nodeTime                float64
	// compared counts the measured jobs whose log has their wait, and the two sums
	// are over those.
	compared           int
	recorded, emulated float64
}

func (g *group) add(j *job) {
	g.jobs++
	g.nodeTime += j.nodeTime
	if j.killed {
		g.killed++
	}
	if j.rejected {
		g.rejected++
	}
	if !j.measured() {
		return
	}
	g.measured++
	g.wait += j.wait()
	g.longest = max(g.longest, j.wait())
	g.slowdown += j.slowdown()
	if j.compared() {
		g.compared++
		g.recorded += j.recordedWait
		g.emulated += j.wait()
	}
}

// A breakdown has a group for each key that jobs have.
type breakdown struct {
	title, column string
	key           func(*job) int
	name          func(key int) string
	// ranked puts the groups with most node-hours first, in place of the lowest keys.
	ranked bool

	byKey []*group
}

func (b *breakdown) add(j *job) {
	key := b.key(j)
	for len(b.byKey) <= key {
		b.byKey = append(b.byKey, nil)
	}
	if b.byKey[key] == nil {
		b.byKey[key] = &group{name: b.name(key)}
	}
	b.byKey[key].add(j)
}

func (b *breakdown) groups() []*group {
	groups := slices.DeleteFunc(slices.Clone(b.byKey), func(g *group) bool { return g == nil })
	if b.ranked {
		slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(b.nodeTime, a.nodeTime) })
	}
	return groups
}

// breakdowns has a table of waits for each way in which the jobs differ.
type breakdowns struct {
	run *run
	all []*breakdown
}

func (r *run) newBreakdowns() *breakdowns {
	return &breakdowns{r, []*breakdown{
		byWidth(),
		byLength(),
		byName("Waits by partition", "Partition", &r.partitions, func(j *job) int { return j.partition }),
		byName("Waits by user", "User", &r.users, func(j *job) int { return j.user }),
	}}
}

func (b *breakdowns) add(j *job) {
	for _, by := range b.all {
		by.add(j)
	}
}

func (b *breakdowns) sections() []section {
	var sections []section
	for _, by := range b.all {
		groups := by.groups()
		if len(groups) < 2 {
			continue
		}
		s := section{Title: by.title, Table: b.run.groupTable(by.column, groups[:min(len(groups), maxRows)])}
		if len(groups) > maxRows {
			s.Text = fmt.Sprintf("The %s with most node-hours, of %s.", amount(maxRows), amount(float64(len(groups))))
		}
		sections = append(sections, s)
	}
	return sections
}

func byWidth() *breakdown {
	const ofCores = 100 // puts the classes of cores after all those of nodes
	key := func(j *job) int {
		class := results.ClassOfSize(j.nodes, j.cores)
		if class.Cores {
			return ofCores + class.Power
		}
		return class.Power
	}
	name := func(key int) string { return results.SizeClass{Cores: key >= ofCores, Power: key % ofCores}.String() }
	return &breakdown{title: "Waits by width", column: "Asked for", key: key, name: name}
}

// lengths are the bounds between the classes of run times, in seconds.
var lengths = []float64{60, 600, 3600, 6 * 3600, 86400}

func byLength() *breakdown {
	never := len(lengths) + 1
	key := func(j *job) int {
		if !j.started() {
			return never
		}
		class, _ := slices.BinarySearch(lengths, j.finish-j.start)
		return class
	}
	name := func(class int) string {
		switch class {
		case 0:
			return "up to " + duration(lengths[0])
		case len(lengths):
			return "over " + duration(lengths[class-1])
		case never:
			return "never started"
		}
		return duration(lengths[class-1]) + " to " + duration(lengths[class])
	}
	return &breakdown{title: "Waits by length", column: "Ran for", key: key, name: name}
}

func byName(title, column string, known *names, key func(*job) int) *breakdown {
	name := func(i int) string { return cmp.Or(clip(known.list[i]), "(none)") }
	return &breakdown{title: title, column: column, key: key, name: name, ranked: true}
}

func (r *run) groupTable(column string, groups []*group) *listing {
	t := &listing{Names: 1, Header: []string{column, "Jobs", "Killed", "Rejected", "Node-hours", "Mean slowdown", "Longest wait", "Mean wait"}}
	if r.summary.Recorded != nil {
		t.Header = append(t.Header, "In the log", "Error")
	}
	for _, g := range groups {
		row := []string{g.name, amount(float64(g.jobs)), amount(float64(g.killed)), amount(float64(g.rejected)), amount(g.nodeTime / 3600)}
		if n := float64(g.measured); n > 0 {
			row = append(row, amount(g.slowdown/n), duration(g.longest), duration(g.wait/n))
		}
		if r.summary.Recorded != nil && g.compared > 0 {
			row = append(row, duration(g.recorded/float64(g.compared)), change(g.emulated/g.recorded-1))
		}
		t.Rows = append(t.Rows, append(row, slices.Repeat([]string{"–"}, len(t.Header)-len(row))...))
	}
	return t
}

// change writes a relative difference, which has no value if it is from zero.
func change(share float64) string {
	if math.IsNaN(share) || math.IsInf(share, 0) {
		return "–"
	}
	if math.Abs(share) >= 10 {
		return "+" + amount(100*share) + "%"
	}
	return fmt.Sprintf("%+.1f%%", 100*share)
}

func (r *run) workflowTable() []section {
	workflows := r.summary.Workflows
	if workflows == nil {
		return nil
	}
	s := section{
		Title: "Workflows", Text: "The critical path is the longest chain of tasks, by the times for which they ran. The rest of a makespan is waiting.",
		Table: &listing{Names: 1, Header: []string{"Workflow", "Tasks", "Makespan", "Critical path"}},
	}
	for _, w := range workflows[:min(len(workflows), maxRows)] {
		makespan, path := duration(w.Makespan), duration(w.CriticalPath)
		if w.Unfinished > 0 {
			makespan, path = "not finished", "unknown"
		}
		s.Table.Rows = append(s.Table.Rows, []string{clip(w.Name), amount(float64(w.Tasks)), makespan, path})
	}
	if len(workflows) > maxRows {
		s.Text += " These are the first " + units.Count(maxRows, "workflow") + "."
	}
	return []section{s}
}
