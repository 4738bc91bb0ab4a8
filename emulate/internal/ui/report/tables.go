package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
)

// maxRows bounds each table of a page. The folder's files have the rest.
const maxRows = 1000

// failures counts the ways in which jobs did not succeed.
type failures struct {
	run      *run
	byEnding map[int]*failure
}

type failure struct {
	ending, jobs int
	// first holds the jobs that were submitted first.
	first []example
}

type example struct {
	name   string
	submit float64
}

func (r *run) newFailures() *failures { return &failures{r, map[int]*failure{}} }

func (f *failures) add(j *job) {
	const examples = 3
	if j.succeeded {
		return
	}
	g := f.byEnding[j.ending]
	if g == nil {
		g = &failure{ending: j.ending}
		f.byEnding[j.ending] = g
	}
	g.jobs++
	at := len(g.first)
	for at > 0 && g.first[at-1].submit > j.submit {
		at--
	}
	g.first = slices.Insert(g.first, at, example{j.name, j.submit})
	g.first = g.first[:min(len(g.first), examples)]
}

// sections lists the commonest.
func (f *failures) sections() []section {
	const shown = 20
	groups := slices.SortedFunc(maps.Values(f.byEnding), func(a, b *failure) int { return cmp.Or(b.jobs-a.jobs, a.ending-b.ending) })
	if len(groups) == 0 {
		return nil
	}
	s := section{Title: "Jobs that did not succeed", Table: &listing{Names: 2, Header: []string{"What happened", "First jobs", "Jobs"}}}
	for _, g := range groups[:min(len(groups), shown)] {
		var first []string
		for _, e := range g.first {
			first = append(first, clip(e.name))
		}
		s.Table.Rows = append(s.Table.Rows, []string{clip(f.run.endings.list[g.ending]), strings.Join(first, ", "), amount(float64(g.jobs))})
	}
	if len(groups) > shown {
		s.Text = fmt.Sprintf("The %d commonest of %s. jobs.csv has each job's.", shown, units.Count(len(groups), "reason"))
	}
	return []section{s}
}

// clip bounds a text from a user's file.
func clip(text string) string {
	const most = 200
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// siteLoads adds up the jobs of each site.
type siteLoads struct {
	run    *run
	totals []siteLoad
	// number is that of the job that is being added, from 1.
	number int
}

type siteLoad struct {
	jobs, measured int
	// latest is the number of the last job that was counted, which may have several spans.
	latest         int
	wait, nodeTime float64
}

func (r *run) newSiteLoads() *siteLoads {
	return &siteLoads{run: r, totals: make([]siteLoad, len(r.sites))}
}

func (l *siteLoads) add(j *job) {
	l.number++
	for i := range j.spans {
		s := &j.spans[i]
		t := &l.totals[s.site]
		t.nodeTime += l.run.usage(s).Nodes * (s.end - s.start)
		if t.latest == l.number {
			continue
		}
		t.latest = l.number
		t.jobs++
		if j.measured() {
			t.measured++
			t.wait += j.wait()
		}
	}
}

func (l *siteLoads) section() section {
	r := l.run
	s := section{Title: "Sites", Table: &listing{Names: 3, Header: []string{"Site", "Domain", "Policy", "Nodes", "Jobs", "Utilization", "Mean wait"}}}
	for i, site := range r.sites[:min(len(r.sites), maxRows)] {
		t, nodes, wait := l.totals[i], float64(site.nodes.Len()), "–"
		if t.measured > 0 {
			wait = duration(t.wait / float64(t.measured))
		}
		s.Table.Rows = append(s.Table.Rows, []string{
			site.name, site.domain, site.policy, amount(nodes), amount(float64(t.jobs)), percent(t.nodeTime / max(nodes, 1) / (r.last - r.first)), wait,
		})
	}
	if len(r.sites) > maxRows {
		s.Text = "The first " + units.Count(maxRows, "site") + "."
	}
	return s
}
