package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/ui/plot"
)

// ofRuns sets runs side by side. It holds the jobs of one at a time.
func ofRuns(dirs []string) (*Report, error) {
	c := &comparison{cases: labels(dirs)}
	report := &Report{Title: units.Count(len(dirs), "run") + " side by side", Subtitle: strings.Join(dirs, ", ")}
	var utilizations, queues, waits, slowdowns, makespans []plot.Line
	notes, noted := names{}, map[string][]string{} // the runs that have each note
	policies, overrides := []string{"policies"}, []string{"overrides"}
	for i, dir := range dirs {
		r, err := readRun(dir, Window{}, maxHeld)
		if err != nil {
			return nil, err
		}
		s, err := readStudy(dir)
		if err != nil {
			return nil, err
		}
		if err := c.addSummary(i, r); err != nil {
			return nil, err
		}
		policies = append(policies, cmp.Or(r.policies(), "–"))
		overrides = append(overrides, cmp.Or(r.overridesInBrief(), "–"))
		for _, note := range r.notes() {
			notes.index(note)
			noted[note] = append(noted[note], c.cases[i])
		}
		add := func(lines *[]plot.Line, l plot.Line) {
			l.Name = c.cases[i]
			*lines = append(*lines, l.Styled(i))
		}
		load, delays := r.newLoad(), r.newDelays()
		if err := r.count(load, delays); err != nil {
			return nil, err
		}
		add(&utilizations, load.busy.line())
		add(&queues, load.queued.line())
		add(&waits, delays.waits.cumulative())
		add(&slowdowns, delays.slowdowns.cumulative())
		if s.iterations != nil {
			add(&makespans, s.makespanLine())
		}
	}

	for _, note := range notes.list {
		report.Notes = append(report.Notes, strings.Join(noted[note], ", ")+": "+note)
	}
	figures := section{Title: "Headline figures"}
	for _, m := range c.known(headlines) {
		figures.Figures = append(figures.Figures, bars(m, c.cases, c.of(m), plot.Palette))
	}
	settings := section{Title: "Settings", Table: &listing{Names: len(policies), Header: slices.Concat([]string{""}, c.cases), Rows: [][]string{policies, overrides}}}
	report.Sections = []section{settings, c.changes(), figures, overTime(utilizations, queues), waiting(waits, slowdowns)}
	if makespans != nil {
		report.Sections = append(report.Sections, section{Title: "Makespan of each iteration", Figures: []figure{
			single("iterations", fullPage, 170, plot.Panel{
				X: plot.Axis{Label: "iteration", Whole: true}, Y: plot.Axis{Label: hours.label("makespan")}, Lines: makespans,
			}),
		}})
	}
	return report, nil
}

// labels names folders by their last element, or in full if two share that.
func labels(dirs []string) []string {
	var short names
	for _, dir := range dirs {
		short.index(filepath.Base(dir))
	}
	if len(short.list) < len(dirs) {
		return dirs
	}
	return short.list
}

// inFirstRelease reports whether a summary without a version has a figure.
func inFirstRelease(prefix, key string) bool {
	switch key {
	case "median_wait", "p90_wait", "p99_wait":
		return false
	case "killed", "rejected":
		return prefix == ""
	}
	return true
}

// addSummary takes every number of a run's summary, under the name that a sweep gives it.
func (c *comparison) addSummary(at int, r *run) error {
	var add func(prefix string, object map[string]any)
	add = func(prefix string, object map[string]any) {
		for _, key := range slices.Sorted(maps.Keys(object)) {
			switch value := object[key].(type) {
			case float64:
				if r.summary.Version > 0 || inFirstRelease(prefix, key) {
					c.set(prefix+key, at, exactly(value))
				}
			case map[string]any:
				add(prefix+key+".", value)
			}
		}
	}
	var object map[string]any
	data, err := json.Marshal(r.summary)
	if err == nil {
		err = json.Unmarshal(data, &object)
	}
	delete(object, "version") // of the file, and no figure of the run
	add("", object)
	return err
}

func (c *comparison) changes() section {
	t := &listing{Names: 1, Header: slices.Concat([]string{""}, c.cases)}
	// A mean leaves out the jobs that never started, so their counts always stand beside it.
	measures := c.measures()
	for _, m := range []measure{measureOf("killed"), measureOf("rejected")} {
		if !slices.Contains(measures, m) {
			measures = append(measures, m)
		}
	}
	for _, m := range measures {
		cells, values := []string{m.name}, c.of(m)
		for i, v := range values {
			cell := m.format(v.mean)
			if i > 0 && values[0].mean > 0 && v.mean >= 0 && m.key != "seed" && !strings.HasPrefix(m.key, "recorded.") {
				cell += fmt.Sprintf(" (%+.1f%%)", 100*(v.mean/values[0].mean-1))
			}
			cells = append(cells, cell)
		}
		t.Rows = append(t.Rows, cells)
	}
	return section{Title: "Summary", Text: "In brackets, the change as a share of the first run's figure. Other numbers in summary.json are the same for all.", Table: t}
}
