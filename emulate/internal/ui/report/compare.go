package report

import (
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
	for i, dir := range dirs {
		r, err := readRun(dir)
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
		for _, note := range r.notes() {
			notes.index(note)
			noted[note] = append(noted[note], c.cases[i])
		}
		add := func(lines *[]plot.Line, l plot.Line) {
			l.Name = c.cases[i]
			*lines = append(*lines, l.Styled(i))
		}
		curves := r.curves()
		add(&utilizations, curves.utilization)
		add(&queues, curves.queue)
		add(&waits, curves.waits)
		add(&slowdowns, curves.slowdowns)
		if s.iterations != nil {
			add(&makespans, s.makespanLine())
		}
	}

	for _, note := range notes.list {
		report.Notes = append(report.Notes, strings.Join(noted[note], ", ")+": "+note)
	}
	figures := section{Title: "Headline figures"}
	for _, m := range headlines {
		figures.Figures = append(figures.Figures, bars(m, c.cases, c.of(m), plot.Palette))
	}
	report.Sections = []section{c.changes(), figures, overTime(utilizations, queues), waiting(waits, slowdowns)}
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

// addSummary takes every number of a run's summary, under the name that a sweep gives it.
func (c *comparison) addSummary(at int, r *run) error {
	var add func(prefix string, object map[string]any)
	add = func(prefix string, object map[string]any) {
		for _, key := range slices.Sorted(maps.Keys(object)) {
			switch value := object[key].(type) {
			case float64:
				c.set(prefix+key, at, exactly(value))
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
	for _, m := range c.measures() {
		cells, values := []string{m.name}, c.of(m)
		for i, v := range values {
			cell := m.format(v.mean)
			if i > 0 && values[0].mean > 0 && v.mean >= 0 && m.key != "seed" {
				cell += fmt.Sprintf(" (%+.1f%%)", 100*(v.mean/values[0].mean-1))
			}
			cells = append(cells, cell)
		}
		t.Rows = append(t.Rows, cells)
	}
	return section{Title: "Summary", Text: "In brackets, the change as a share of the first run's figure. Other numbers in summary.json are the same for all.", Table: t}
}
