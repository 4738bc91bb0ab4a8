package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/ui/plot"
)

// maxRows bounds each table of a page. The folder's files have the rest.
const maxRows = 1000

func ofRun(dir string, w Window, forPaper bool) (*Report, error) {
	r, err := readRun(dir)
	if err != nil {
		return nil, err
	}
	study, err := readStudy(dir)
	if err != nil {
		return nil, err
	}
	s := &r.summary
	report := &Report{
		Title:    s.Scenario,
		Subtitle: fmt.Sprintf("%s on %s with %s, seed %d", units.Count(s.Jobs, "job"), units.Count(len(r.sites), "site"), units.Count(r.nodes(), "node"), s.Seed),
		Settings: r.settings(),
		Notes:    r.notes(),
		Tiles:    r.tiles(),
		Sections: study.sections(r.sites),
	}
	if s.WarmUpJobs > 0 {
		report.Subtitle += ". Waits, responses and slowdowns leave out a warm-up of " + units.Count(s.WarmUpJobs, "job") + "."
	}
	if s.Digest != "" {
		report.Footer = "Digest " + s.Digest
	}
	if slices.ContainsFunc(r.jobs, func(j job) bool { return j.started() }) {
		gantt, err := r.gantt(w, forPaper)
		if err != nil {
			return nil, err
		}
		c := r.curves()
		c.utilization.Color, c.utilization.Fill = plot.Blue, true
		c.queue.Color, c.queue.Fill = plot.Orange, true
		load := overTime([]plot.Line{c.utilization}, []plot.Line{c.queue})
		report.Sections = slices.Concat(report.Sections, []section{gantt, load}, r.resourceUse(), r.againstTheLog(), []section{r.waits(c)}, r.breakdowns())
	} else {
		report.Notes = append(report.Notes, "No job started, so there is no schedule to draw.")
	}
	report.Sections = slices.Concat(report.Sections, r.workflowTable(), r.failures(), r.siteTable())
	return report, nil
}

// policies returns such as "batch easy; order multifactor". A folder of the first
// release has only those of its sites.
func (r *run) policies() string {
	named := r.summary.Policies
	if named == nil {
		var batch names
		for _, s := range r.sites {
			batch.index(s.policy)
		}
		named = map[string]string{"batch": strings.Join(batch.list, ", ")}
	}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(named)) {
		if named[kind] != "" {
			parts = append(parts, kind+" "+clip(named[kind]))
		}
	}
	return strings.Join(parts, "; ")
}

// overridesInBrief leaves out long values, such as lists of jobs. runtime.json has them.
func (r *run) overridesInBrief() string {
	const longest = 60
	brief := slices.Clone(r.overrides)
	for i, override := range brief {
		if key, value, _ := strings.Cut(override, "="); len(value) > longest {
			brief[i] = key + "=…"
		}
	}
	return strings.Join(brief, ", ")
}

func (r *run) settings() string {
	var sentences []string
	if policies := r.policies(); policies != "" {
		sentences = append(sentences, "Policies: "+policies+".")
	}
	if r.overrides != nil {
		sentences = append(sentences, "Overrides: "+r.overridesInBrief()+".")
	}
	if !r.summary.Origin.IsZero() {
		sentences = append(sentences, "Time 0 is "+r.summary.Origin.Format(time.DateTime)+".")
	}
	return strings.Join(sentences, " ")
}

func (r *run) notes() (notes []string) {
	if r.summary.Partial {
		notes = append(notes, "The run did not come to its end. It left "+units.Count(r.summary.Unfinished, "job")+" unfinished, which no figure here counts.")
	}
	if r.summary.Skipped > 0 {
		notes = append(notes, "The run skipped "+units.Count(r.summary.Skipped, "row")+" of its workload files. The command gridstage validate says why.")
	}
	return notes
}

func (r *run) tiles() []tile {
	s := &r.summary
	states := amount(float64(s.Succeeded)) + " succeeded"
	if s.Killed > 0 {
		states += ", " + amount(float64(s.Killed)) + " killed"
	}
	if s.Rejected > 0 {
		states += ", " + amount(float64(s.Rejected)) + " rejected"
	}
	tiles := []tile{
		{"Jobs", amount(float64(s.Jobs)), states},
		{"Makespan", duration(s.Makespan), "to the last end"},
		{"Utilization", percent(s.Utilization), amount(s.NodeHours) + " node-hours"},
		{"Mean wait", duration(s.MeanWait), "longest " + duration(s.MaxWait)},
		{"Mean response", duration(s.MeanResponse), "submission to end"},
		{"Mean slowdown", amount(s.MeanBoundedSlowdown), "bounded at 10 s"},
	}
	if s.MeanBoundedSlowdown == 0 { // no job started, and a mean of none is not 0
		tiles = tiles[:3]
	} else if s.Version > 0 {
		tiles = slices.Insert(tiles, 4, tile{"Median wait", duration(s.MedianWait), "90% within " + duration(s.P90Wait)})
	}
	if log := s.Recorded; log != nil && log.WaitError != nil {
		tiles = append(tiles, tile{"Wait against the log", change(*log.WaitError), "recorded " + duration(log.MeanWait)})
	}
	if s.Grows+s.Shrinks > 0 {
		tiles = append(tiles, tile{"Resizes", amount(float64(s.Grows + s.Shrinks)), units.Count(s.Grows, "grow") + ", " + units.Count(s.Shrinks, "shrink")})
	}
	if c := s.Classification; c != nil {
		tiles = append(tiles, tile{"Speed-up", amount(c.Speedup) + "×", "at most " + amount(c.MaxSpeedup) + "×"})
	}
	return tiles
}

// waits has a curve for each workload, if they are few enough to tell apart.
func (r *run) waits(all curves) section {
	if n := len(r.workloads.list); n < 2 || n > plot.Colors {
		return waiting([]plot.Line{all.waits.Styled(0)}, []plot.Line{all.slowdowns.Styled(0)})
	}
	var waits, slowdowns []plot.Line
	for i, name := range r.workloads.list {
		w, s := r.distributions(func(j *job) bool { return j.workload == i })
		w.Name, s.Name = name, name
		waits, slowdowns = append(waits, w.Styled(i)), append(slowdowns, s.Styled(i))
	}
	s := waiting(waits, slowdowns)
	s.Title += ", by workload"
	return s
}

// failures lists the commonest ways in which jobs did not succeed.
func (r *run) failures() []section {
	const shown, examples = 20, 3
	type failure struct {
		ending string
		first  []string
		n      int
	}
	groups := make([]failure, len(r.endings.list))
	for i := range r.jobs {
		if j := &r.jobs[i]; !j.succeeded {
			g := &groups[j.ending]
			g.ending = r.endings.list[j.ending]
			g.n++
			if g.n <= examples {
				g.first = append(g.first, clip(j.name))
			}
		}
	}
	groups = slices.DeleteFunc(groups, func(g failure) bool { return g.n == 0 })
	if len(groups) == 0 {
		return nil
	}
	slices.SortStableFunc(groups, func(a, b failure) int { return cmp.Compare(b.n, a.n) })
	s := section{Title: "Jobs that did not succeed", Table: &listing{Names: 2, Header: []string{"What happened", "First jobs", "Jobs"}}}
	for _, g := range groups[:min(len(groups), shown)] {
		s.Table.Rows = append(s.Table.Rows, []string{clip(g.ending), strings.Join(g.first, ", "), amount(float64(g.n))})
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

func (r *run) siteTable() []section {
	type total struct {
		jobs, measured int
		last           *job
		wait, nodeTime float64
	}
	totals := make([]total, len(r.sites))
	for i := range r.jobs {
		j := &r.jobs[i]
		for _, s := range j.spans {
			t := &totals[s.site]
			t.nodeTime += r.usage(&s).Nodes * (s.end - s.start)
			if t.last == j {
				continue
			}
			t.last = j
			t.jobs++
			if j.measured() {
				t.measured, t.wait = t.measured+1, t.wait+j.wait()
			}
		}
	}
	s := section{Title: "Sites", Table: &listing{Names: 3, Header: []string{"Site", "Domain", "Policy", "Nodes", "Jobs", "Utilization", "Mean wait"}}}
	for i, site := range r.sites[:min(len(r.sites), maxRows)] {
		t, nodes, wait := totals[i], float64(site.nodes.Len()), "–"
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
	return []section{s}
}
