package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
)

// A swept is intervals.csv. Its cases are the combinations of the varied keys.
type swept struct {
	keys               []string
	combinations       [][]string // a value for each key
	means, differences comparison
	seeds              []int // for each combination
	// Differences are from the combinations in which the key of the index compared has
	// the value baseline. If compared is negative, they are from the first combination.
	compared int
	baseline string
}

func ofSweep(dir string) (*Report, error) {
	s, err := readSweep(filepath.Join(dir, results.IntervalsFile))
	if err != nil {
		return nil, err
	}
	report := &Report{Title: "Sweep " + filepath.Base(dir)}
	points, notes, err := readPoints(filepath.Join(dir, results.SweepFile))
	if err != nil {
		return nil, err
	}
	report.Notes = notes
	report.Subtitle = units.Count(points, "point")
	if len(s.combinations) == 0 {
		report.Notes = append(report.Notes, "No point has a result.")
		return report, nil
	}
	report.Subtitle += fmt.Sprintf(": %s of %s, with %s each", units.Count(len(s.combinations), "combination"),
		cmp.Or(strings.Join(s.keys, " and "), "settings"), units.Count(slices.Max(s.seeds), "seed"))

	report.Notes = append(report.Notes, s.notes()...)
	report.Sections = s.sections()
	return report, nil
}

// readPoints counts the rows of sweep.csv, and warns of those that mislead.
func readPoints(path string) (points int, notes []string, err error) {
	failed, overNoJob, cause := 0, 0, ""
	in := openRows(path)
	fault, slowdown := in.field("error"), in.laterField("mean_bounded_slowdown") // it is missing if all failed
	for ; in.next(); points++ {
		if text := in.text(fault); text != "" {
			failed, cause = failed+1, cmp.Or(cause, text)
		} else if in.optional(slowdown) == 0 {
			overNoJob++
		}
	}
	if failed > 0 {
		notes = append(notes, fmt.Sprintf("This page leaves out %s that failed. The first: %s", units.Count(failed, "point"), clip(cause)))
	}
	if overNoJob > 0 {
		notes = append(notes, fmt.Sprintf("In %d of %s no job started after the warm-up. Their waits, responses and slowdowns count as 0, which says nothing.",
			overNoJob, units.Count(points, "point")))
	}
	return points, notes, in.close()
}

func (s *swept) notes() (notes []string) {
	if flat := s.flat(); flat > 0 {
		notes = append(notes, fmt.Sprintf("There is no spread in %d of %s: the seed changes nothing there, so there is no interval. "+
			"To let the seed draw the jobs, give a log resample: weeks, or generate the workload.", flat, units.Count(len(s.combinations), "combination")))
	}
	if s.numericKey() < 0 && len(s.combinations) > maxBars {
		notes = append(notes, fmt.Sprintf("The figures have the first %d combinations.", maxBars))
	}
	if len(s.combinations) > maxRows {
		notes = append(notes, fmt.Sprintf("The tables have the first %s; %s has all.", units.Count(maxRows, "combination"), results.IntervalsFile))
	}
	return notes
}

func (s *swept) sections() []section {
	intervals := "Each mean has its 95% confidence interval over the seeds, if they gave different values."
	if slices.Max(s.seeds) < 2 {
		intervals = "With one seed there are no confidence intervals; see sweep --repeat."
	}
	sections := []section{{Title: "Means", Text: intervals, Table: s.table(&s.means)}}
	if len(s.combinations) > 1 {
		differences := section{
			Title: "Differences from the first combination",
			Text:  "Taken seed by seed, which removes the noise that the workloads share. A star marks a 95% interval that excludes zero.",
			Table: s.table(&s.differences),
		}
		if s.compared >= 0 {
			differences.Title = "Differences from " + s.keys[s.compared] + " " + s.baseline
			differences.Figures = []figure{s.differenceBars(headlines[0])}
		}
		if s.compared >= 0 && len(s.keys) > 1 {
			differences.Text = "Each is from the combination whose other settings are the same. " + differences.Text
		}
		sections = append(sections, differences)
	}
	figures, across := section{Title: "Figures", Text: intervals}, s.numericKey()
	for _, m := range s.means.measures() {
		if across >= 0 {
			figures.Figures = append(figures.Figures, s.lines(m, across))
		} else {
			figures.Figures = append(figures.Figures, s.meanBars(m))
		}
	}
	return append(sections, figures)
}

func readSweep(path string) (*swept, error) {
	in := openRows(path)
	figure, n := in.field("figure"), in.field("n")
	mean, low, high := in.field("mean"), in.field("low"), in.field("high")
	difference, differenceLow, differenceHigh := in.field("difference"), in.field("difference_low"), in.field("difference_high")
	s := &swept{keys: in.header[:max(figure, 0)], compared: -1}
	baseline := slices.Index(in.header, "baseline") // the first release had none
	var seen names
	for in.next() {
		values := make([]string, len(s.keys))
		for i := range values {
			values[i] = in.text(field(i))
		}
		at := seen.index(strings.Join(values, "\x00"))
		if at == len(s.combinations) {
			s.combinations, s.seeds = append(s.combinations, values), append(s.seeds, 0)
			s.means.cases = append(s.means.cases, s.label(values, -1))
		}
		if baseline >= 0 {
			key, value, _ := strings.Cut(in.text(field(baseline)), "=")
			s.compared, s.baseline = slices.Index(s.keys, key), value
		}
		s.seeds[at] = max(s.seeds[at], int(in.number(n)))
		s.means.set(in.text(figure), at, estimate{in.number(mean), in.optional(low), in.optional(high)})
		s.differences.set(in.text(figure), at, estimate{in.optional(difference), in.optional(differenceLow), in.optional(differenceHigh)})
	}
	s.differences.cases = s.means.cases
	return s, in.close()
}

// label names a combination by all its values but one.
func (s *swept) label(values []string, without int) string {
	var parts []string
	for i, value := range values {
		if i != without {
			parts = append(parts, labelOf(s.keys[i], value))
		}
	}
	return strings.Join(parts, ", ")
}

// labelOf names one value of a key. A number says nothing without its key, and a file
// needs neither its folder nor its endings.
func labelOf(key, value string) string {
	name := key[strings.LastIndex(key, ".")+1:]
	if _, err := strconv.ParseFloat(value, 64); err == nil || value == "true" || value == "false" {
		return strings.ReplaceAll(name, "_", " ") + " " + value
	}
	if name == "file" {
		return textfile.Stem(value)
	}
	return value
}

// isBaseline reports whether differences are taken from the i-th combination.
func (s *swept) isBaseline(i int) bool {
	if s.compared < 0 {
		return i == 0
	}
	return s.combinations[i][s.compared] == s.baseline
}

// flat counts the combinations whose seeds all gave the same figures.
func (s *swept) flat() (n int) {
	for i := range s.combinations {
		spreads := slices.ContainsFunc(s.means.values, func(figure []estimate) bool { return i < len(figure) && figure[i].low < figure[i].high })
		if s.seeds[i] > 1 && !spreads {
			n++
		}
	}
	return n
}

// losses count the jobs that did not run to their end. A mean may be low only because
// of them, so they stand beside the means if there are any.
var losses = []measure{
	{"rejected", "rejected", plain},
	{"killed", "killed", plain},
	{"walltime_reached", "past their walltime", plain},
	{"failed", "failed", plain},
}

// table lists the headlines and the losses. A table of differences leaves out the baselines.
func (s *swept) table(c *comparison) *listing {
	columns := s.means.known(headlines)
	for _, m := range losses {
		if slices.ContainsFunc(s.means.of(m), func(e estimate) bool { return e.mean > 0 }) {
			columns = append(columns, m)
		}
	}
	t := &listing{Names: len(s.keys), Header: slices.Clone(s.keys)}
	values := make([][]estimate, len(columns))
	for k, m := range columns {
		t.Header, values[k] = append(t.Header, m.name), c.of(m)
	}
	differences := c == &s.differences
	for i, combination := range s.combinations[:min(len(s.combinations), maxRows)] {
		if differences && s.isBaseline(i) {
			continue
		}
		row := slices.Clone(combination)
		for k, m := range columns {
			row = append(row, m.formatInterval(values[k][i], differences))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// formatInterval adds the margin, if there is one, and with star marks an interval that excludes zero.
func (m measure) formatInterval(e estimate, star bool) string {
	cell := m.format(e.mean)
	if e.low < e.high {
		cell += " ± " + m.format((e.high-e.low)/2)
		if star && (e.low > 0 || e.high < 0) {
			cell += " *"
		}
	}
	return cell
}
