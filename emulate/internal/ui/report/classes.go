package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/ui/plot"
)

// A study is what a run that classifies sites found in each iteration.
type study struct {
	iterations, makespans, baselines, classes []float64

	sites   names
	members []member
}

// A member is a site in one iteration.
type member struct {
	site int
	class
}

type class struct{ iteration, number float64 }

// readStudy returns an empty study for a run that did not classify.
func readStudy(dir string) (*study, error) {
	s, path := new(study), filepath.Join(dir, results.IterationsFile)
	if !exists(path) {
		return s, nil
	}
	in := openRows(path)
	iteration, classes, makespan, baseline := in.field("iteration"), in.field("classes"), in.field("makespan"), in.field("baseline_makespan")
	for in.next() {
		s.iterations, s.classes = append(s.iterations, in.number(iteration)), append(s.classes, in.number(classes))
		s.makespans, s.baselines = append(s.makespans, in.number(makespan)), append(s.baselines, in.optional(baseline))
	}
	if err := in.close(); err != nil {
		return nil, err
	}
	return s, s.readMembers(filepath.Join(dir, results.ClassesFile))
}

func (s *study) readMembers(path string) error {
	in := openRows(path)
	site, iteration, number := in.field("site"), in.field("iteration"), in.field("class")
	for in.next() {
		s.members = append(s.members, member{s.sites.index(in.text(site)), class{in.number(iteration), in.number(number)}})
	}
	return in.close()
}

var hours = unit{"hours", 3600}

func (s *study) makespanLine() plot.Line {
	return plot.Line{X: s.iterations, Y: hours.of(s.makespans), Marks: len(s.iterations) <= 30}
}

func (s *study) axis() plot.Axis {
	return plot.Axis{Label: "iteration", Whole: true, Min: 0.5, Max: slices.Max(s.iterations) + 0.5}
}

func (s *study) sections(sites []site) []section {
	if s.iterations == nil {
		return nil
	}
	ours := s.makespanLine()
	ours.Name, ours.Color = "this run", plot.Blue
	baseline := plot.Line{Name: "baseline: no classes", X: s.iterations, Y: hours.of(s.baselines), Dash: plot.Dotted}
	n := float64(len(s.iterations))
	return []section{{
		Title: "Makespan of each iteration",
		Text: fmt.Sprintf("On average an iteration has %s classes and takes %s hours, against %s hours for the baseline.",
			amount(sum(s.classes)/n), amount(sum(ours.Y)/n), amount(sum(baseline.Y)/n)),
		Figures: []figure{single("iterations", fullPage, 170, plot.Panel{
			X: s.axis(), Y: plot.Axis{Label: hours.label("makespan")}, Lines: []plot.Line{ours, baseline},
		})},
	}, s.membership(sites)}
}

// membership draws a row for each site, by domain, and a column for each iteration.
func (s *study) membership(sites []site) section {
	const mostSites, mostCells = 100, 8000
	sites = slices.SortedStableFunc(slices.Values(sites), func(a, b site) int { return cmp.Compare(a.domain, b.domain) })
	rows, y := map[string]float64{}, plot.Axis{Label: "site, by domain", Names: []string{}}
	for row, site := range sites[:min(len(sites), mostSites)] {
		label := site.name
		if site.domain != "" && site.domain != site.name {
			label += " · " + site.domain
		}
		rows[site.name], y.Names = float64(row), append(y.Names, label)
	}
	x := s.axis()
	x.Max = min(x.Max, float64(mostCells/max(len(rows), 1))+0.5)

	groups := []plot.Boxes{{Name: "alone in its class", Color: plot.Silver}}
	for _, color := range classColors {
		groups = append(groups, plot.Boxes{Color: color})
	}
	colors := s.colors()
	for _, m := range s.members {
		if row, shown := rows[s.sites.list[m.site]]; shown && m.iteration < x.Max {
			boxes := &groups[colors[m.class]].Boxes
			*boxes = append(*boxes, plot.Box{X0: m.iteration - 0.45, X1: m.iteration + 0.45, Y0: row - 0.44, Y1: row + 0.44})
		}
	}
	result := section{
		Title:   "Classes",
		Text:    "In each column, the sites of one colour were one class.",
		Figures: []figure{single("classes", fullPage, 60+9*float64(len(rows)), plot.Panel{X: x, Y: y, Boxes: groups})},
	}
	if len(colors) == 0 {
		result.Text = "No two sites were ever in one class."
	} else if crowded(colors) {
		result.Text += fmt.Sprintf(" A colour repeats only in a column with over %d classes of several sites.", len(classColors))
	}
	if x.Max < s.axis().Max || len(rows) < len(sites) {
		result.Text += fmt.Sprintf(" This is %s in %s; classes.csv has all.", units.Count(len(rows), "site"), units.Count(int(x.Max), "iteration"))
	}
	return result
}

// crowded reports whether an iteration has more classes to colour than there are colours.
func crowded(colors map[class]int) bool {
	classes := map[float64]int{}
	for c := range colors {
		classes[c.iteration]++
		if classes[c.iteration] > len(classColors) {
			return true
		}
	}
	return false
}

// classColors go on after the palette with some of Paul Tol's muted scheme, which
// is safe for colour-blind readers too.
var classColors = []plot.Color{
	plot.Blue, plot.Orange, plot.Green, plot.Purple, plot.Sky, plot.Vermilion, plot.Black, plot.Yellow, 0x332288, 0x999933, 0x882255, 0x44aa99,
}

// colors numbers from 1 the colour of each class of several sites. A class has
// that of its first site, unless another of its iteration has taken it.
func (s *study) colors() map[class]int {
	colors, firsts, taken := map[class]int{}, map[class]int{}, map[float64][]int{}
	for _, m := range s.members {
		first, seen := firsts[m.class]
		if !seen {
			firsts[m.class] = m.site
		} else if colors[m.class] == 0 {
			if len(taken[m.iteration]) == len(classColors) {
				taken[m.iteration] = nil
			}
			color := first % len(classColors)
			for slices.Contains(taken[m.iteration], color) {
				color = (color + 1) % len(classColors)
			}
			colors[m.class], taken[m.iteration] = color+1, append(taken[m.iteration], color)
		}
	}
	return colors
}
