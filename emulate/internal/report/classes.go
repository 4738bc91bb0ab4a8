package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/plot"
)

// A study is what a run that classifies sites found in each iteration.
type study struct {
	iterations, makespans, baselines, classes []float64

	sites   names
	members []member
}

// A member is a site in one iteration.
type member struct {
	site             int
	iteration, class float64
}

// readStudy returns an empty study for a run that did not classify.
func readStudy(dir string) (*study, error) {
	s, path := new(study), filepath.Join(dir, "iterations.csv")
	if !exists(path) {
		return s, nil
	}
	err := readRows(path, func(r *row) {
		s.iterations, s.classes = append(s.iterations, r.number("iteration")), append(s.classes, r.number("classes"))
		s.makespans, s.baselines = append(s.makespans, r.number("makespan")), append(s.baselines, r.optional("baseline_makespan"))
	})
	if err != nil {
		return nil, err
	}
	return s, readRows(filepath.Join(dir, "classes.csv"), func(r *row) {
		s.members = append(s.members, member{s.sites.index(r.text("site")), r.number("iteration"), r.number("class")})
	})
}

var hours = unit{"hours", 3600}

func (s *study) makespanLine() plot.Line {
	return plot.Line{X: s.iterations, Y: hours.of(s.makespans), Marks: len(s.iterations) <= 30}
}

func (s *study) axis() plot.Axis {
	return plot.Axis{Label: "iteration", Whole: true, Min: 0.5, Max: slices.Max(s.iterations) + 0.5}
}

func (s *study) sections() []section {
	if s.iterations == nil {
		return nil
	}
	ours := s.makespanLine()
	ours.Name, ours.Color = "this run", plot.Blue
	baseline := plot.Line{Name: "baseline: no classes", X: s.iterations, Y: hours.of(s.baselines), Dash: plot.Dotted}
	n := float64(len(s.iterations))
	return []section{{
		Title: "Makespan of each iteration",
		Text: fmt.Sprintf("An iteration takes %s hours on average, against %s for the baseline, with %s classes.",
			amount(sum(ours.Y)/n), amount(sum(baseline.Y)/n), amount(sum(s.classes)/n)),
		Figures: []figure{single("iterations", fullPage, 170, plot.Panel{
			X: s.axis(), Y: plot.Axis{Label: hours.label("makespan")}, Lines: []plot.Line{ours, baseline},
		})},
	}, s.membership()}
}

// membership draws a row for each site and a column for each iteration.
func (s *study) membership() section {
	const mostSites, mostCells = 100, 8000
	type class struct{ iteration, number float64 }
	sizes, firsts := map[class]int{}, map[class]int{}
	for _, m := range s.members {
		c := class{m.iteration, m.class}
		if sizes[c]++; sizes[c] == 1 || m.site < firsts[c] {
			firsts[c] = m.site
		}
	}
	// A class goes by its first site, which keeps its look from one iteration to the next.
	histories := make([][]int, len(s.sites.list))
	for _, m := range s.members {
		histories[m.site] = append(histories[m.site], firsts[class{m.iteration, m.class}])
	}
	order := neighbours(histories)[:min(len(histories), mostSites)]
	rows, labels := map[int]float64{}, make([]string, len(order))
	for row, site := range order {
		rows[site], labels[row] = float64(row), s.sites.list[site]
	}
	x := s.axis()
	cut := x.Max*float64(len(order)) > mostCells
	if cut {
		x.Max = float64(mostCells/len(order)) + 0.5
	}

	groups := []plot.Boxes{{Name: "alone in its class", Color: plot.Silver}}
	groupOf := map[int]int{}
	members := slices.Clone(s.members)
	slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(rows[a.site], rows[b.site]) })
	for _, m := range members {
		row, shown := rows[m.site]
		if !shown || m.iteration > x.Max {
			continue
		}
		c, g := class{m.iteration, m.class}, 0
		if first := firsts[c]; sizes[c] > 1 {
			if groupOf[first] == 0 {
				groupOf[first] = len(groups)
				groups = append(groups, plot.Boxes{Name: "class of " + s.sites.list[first], Color: classColor(len(groups) - 1)})
			}
			g = groupOf[first]
		}
		groups[g].Boxes = append(groups[g].Boxes, plot.Box{X0: m.iteration - 0.45, X1: m.iteration + 0.45, Y0: row - 0.44, Y1: row + 0.44})
	}
	result := section{
		Title: "Classes",
		Text:  "Sites of one colour in a column were in one class in that iteration. A class is named after its first site.",
		Figures: []figure{single("classes", fullPage, 60+9*float64(len(order)), plot.Panel{
			X: x, Y: plot.Axis{Label: "site", Names: labels}, Boxes: groups,
		})},
	}
	if cut || len(order) < len(histories) {
		result.Text += fmt.Sprintf(" This is %s in %s; classes.csv has all.", count(len(order), "site"), count(int(x.Max), "iteration"))
	}
	return result
}

// neighbours orders sites so that those that are most often in one class are next
// to each other. A history lists the classes that a site was in.
func neighbours(histories [][]int) []int {
	order, usual := make([]int, len(histories)), make([]int, len(histories))
	for site, history := range histories {
		order[site], usual[site] = site, site
		times := map[int]int{}
		for _, class := range history {
			if class != site {
				if times[class]++; times[class] > times[usual[site]] {
					usual[site] = class
				}
			}
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(usual[a], usual[b]) })
	return order
}

// classColor goes on after the palette with colours from Paul Tol's muted
// scheme, which is safe for colour-blind readers too.
func classColor(i int) plot.Color {
	more := [...]plot.Color{plot.Yellow, 0x332288, 0x999933, 0x882255, 0x44aa99}
	if i %= plot.Colors + len(more); i >= plot.Colors {
		return more[i-plot.Colors]
	}
	return plot.Palette(i)
}
