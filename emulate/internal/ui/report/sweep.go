package report

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/ui/plot"
)

// maxBars bounds the combinations in a figure of bars.
const maxBars = 100

// A swept is intervals.csv. Its cases are the combinations of the varied keys.
type swept struct {
	keys               []string
	combinations       [][]string // a value for each key
	means, differences comparison
	repeats            int
}

func ofSweep(dir string) (*Report, error) {
	s, err := readSweep(filepath.Join(dir, results.IntervalsFile))
	if err != nil {
		return nil, err
	}
	report := &Report{Title: "Sweep " + filepath.Base(dir)}
	points, failed, cause := 0, 0, ""
	in := openRows(filepath.Join(dir, results.SweepFile))
	for fault := in.field("error"); in.next(); points++ {
		if text := in.text(fault); text != "" {
			failed, cause = failed+1, cmp.Or(cause, text)
		}
	}
	if err := in.close(); err != nil {
		return nil, err
	}
	if failed > 0 {
		report.Notes = append(report.Notes, fmt.Sprintf("This page leaves out %s that failed. The first: %s", units.Count(failed, "point"), clip(cause)))
	}
	report.Subtitle = units.Count(points, "point")
	if len(s.combinations) == 0 {
		report.Notes = append(report.Notes, "No point has a result.")
		return report, nil
	}
	report.Subtitle += fmt.Sprintf(": %s of %s, with %s each", units.Count(len(s.combinations), "combination"),
		cmp.Or(strings.Join(s.keys, " and "), "settings"), units.Count(s.repeats, "seed"))

	means := section{Title: "Means", Text: "Each has its 95% confidence interval over the seeds.", Table: s.table(&s.means, 0)}
	if s.repeats < 2 {
		means.Text = "With one seed there are no confidence intervals; see sweep --repeat."
	}
	figures := section{Title: "Figures", Text: means.Text}
	across := s.numericKey()
	for _, m := range s.means.measures() {
		if across >= 0 {
			figures.Figures = append(figures.Figures, s.lines(m, across))
		} else {
			n := min(len(s.combinations), maxBars)
			figures.Figures = append(figures.Figures, bars(m, s.means.cases[:n], s.means.of(m)[:n], func(int) plot.Color { return plot.Sky }))
		}
	}
	if across < 0 && len(s.combinations) > maxBars {
		report.Notes = append(report.Notes, fmt.Sprintf("The figures have the first %d combinations.", maxBars))
	}
	if len(s.combinations) > maxRows {
		report.Notes = append(report.Notes, fmt.Sprintf("The tables have the first %s; %s has all.", units.Count(maxRows, "combination"), results.IntervalsFile))
	}
	report.Sections = []section{means}
	if len(s.combinations) > 1 {
		report.Sections = append(report.Sections, section{
			Title: "Differences from the first combination",
			Text:  "Taken seed by seed, which removes the noise that the workloads share. A star marks a 95% interval that excludes zero.",
			Table: s.table(&s.differences, 1),
		})
	}
	report.Sections = append(report.Sections, figures)
	return report, nil
}

func readSweep(path string) (*swept, error) {
	in := openRows(path)
	figure, n := in.field("figure"), in.field("n")
	mean, low, high := in.field("mean"), in.field("low"), in.field("high")
	difference, differenceLow, differenceHigh := in.field("difference"), in.field("difference_low"), in.field("difference_high")
	s := &swept{keys: in.header[:max(figure, 0)]}
	var seen names
	for in.next() {
		values := make([]string, len(s.keys))
		for i := range values {
			values[i] = in.text(field(i))
		}
		at := seen.index(strings.Join(values, "\x00"))
		if at == len(s.combinations) {
			s.combinations = append(s.combinations, values)
			s.means.cases = append(s.means.cases, s.label(values, -1))
		}
		s.repeats = max(s.repeats, int(in.number(n)))
		s.means.set(in.text(figure), at, estimate{in.number(mean), in.optional(low), in.optional(high)})
		s.differences.set(in.text(figure), at, estimate{in.optional(difference), in.optional(differenceLow), in.optional(differenceHigh)})
	}
	s.differences.cases = s.means.cases
	return s, in.close()
}

// label names a combination by all its values but one. A number says nothing
// without its key.
func (s *swept) label(values []string, without int) string {
	var parts []string
	for i, value := range values {
		if _, err := strconv.ParseFloat(value, 64); err == nil || value == "true" || value == "false" {
			value = s.keys[i][strings.LastIndex(s.keys[i], ".")+1:] + " " + value
		}
		if i != without {
			parts = append(parts, value)
		}
	}
	return strings.Join(parts, ", ")
}

// numericKey returns the key to draw along X: the one with most values that are
// all numbers, if the other keys leave few enough lines to tell apart. Else it is -1.
func (s *swept) numericKey() int {
	best, most := -1, 2
	for k := range s.keys {
		var values, lines names
		numeric := true
		for _, combination := range s.combinations {
			v, err := strconv.ParseFloat(combination[k], 64)
			numeric = numeric && err == nil && !math.IsNaN(v) && !math.IsInf(v, 0)
			values.index(combination[k])
			lines.index(s.label(combination, k))
		}
		if numeric && len(values.list) > most && len(lines.list) <= 3*plot.Colors {
			best, most = k, len(values.list)
		}
	}
	return best
}

func (s *swept) lines(m measure, across int) figure {
	values := s.means.of(m)
	u := m.unit(values)
	xs, order := make([]float64, len(values)), make([]int, len(values))
	for i, combination := range s.combinations {
		xs[i], _ = strconv.ParseFloat(combination[across], 64) // numericKey has checked it
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(xs[a], xs[b]) })
	least, most := slices.Min(xs), slices.Max(xs)
	p := plot.Panel{X: plot.Axis{Label: s.keys[across], Log: least > 0 && most >= 100*least}, Y: plot.Axis{Label: u.label(m.name)}}
	if margin := (most - least) / 25; !p.X.Log { // so that no error bar hides the Y axis
		p.X.Min, p.X.Max = least-margin, most+margin
	}
	var series names
	for _, i := range order {
		name := s.label(s.combinations[i], across)
		k := series.index(name)
		if k == len(p.Lines) {
			p.Lines = append(p.Lines, plot.Line{Name: name, Marks: len(values) <= maxBars}.Styled(k))
		}
		l, v := &p.Lines[k], values[i]
		l.X, l.Y, l.Low, l.High = append(l.X, xs[i]), append(l.Y, v.mean/u.size), append(l.Low, v.low/u.size), append(l.High, v.high/u.size)
	}
	return single(fileName(m.key), column, 180, p)
}

// table lists the headlines of the combinations from first on.
func (s *swept) table(c *comparison, first int) *listing {
	t := &listing{Names: len(s.keys), Header: slices.Clone(s.keys)}
	for _, combination := range s.combinations[first:min(len(s.combinations), maxRows)] {
		t.Rows = append(t.Rows, slices.Clone(combination))
	}
	for _, m := range headlines {
		t.Header = append(t.Header, m.name)
		for i, v := range c.of(m)[first : first+len(t.Rows)] {
			cell := m.format(v.mean)
			if v.low <= v.high {
				cell += " ± " + m.format((v.high-v.low)/2)
			}
			if c == &s.differences && (v.low > 0 || v.high < 0) {
				cell += " *"
			}
			t.Rows[i] = append(t.Rows[i], cell)
		}
	}
	return t
}
