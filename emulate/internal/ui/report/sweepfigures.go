package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/gridstage/gridstage/emulate/internal/ui/plot"
)

// maxBars bounds the combinations in a figure of bars.
const maxBars = 100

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
	if !p.X.Log {
		margin := (most - least) / 25 // so that no error bar hides the Y axis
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

func (s *swept) meanBars(m measure) figure {
	return s.groupedBars(fileName(m.key), m.name, m, s.means.of(m), func(int) bool { return true })
}

func (s *swept) differenceBars(m measure) figure {
	label := m.name + " less that of " + labelOf(s.keys[s.compared], s.baseline)
	return s.groupedBars(fileName(m.key+"_difference"), label, m, s.differences.of(m), func(i int) bool { return !s.isBaseline(i) })
}

// A bar is one combination in a figure. Bars of one series have one colour.
type bar struct {
	estimate
	series string
	color  plot.Color
}

// A barGroup holds the bars that differ only in the compared key.
type barGroup struct {
	name string
	bars []bar
}

// groupedBars draws a bar for each combination that is shown. The groups share an axis,
// unless that would leave nothing to see of some: then each has a panel of its own.
func (s *swept) groupedBars(name, label string, m measure, values []estimate, shown func(int) bool) figure {
	groups := s.groups(values[:min(len(values), maxBars)], shown)
	height := func(groups []barGroup) float64 {
		points := 45.0
		for _, g := range groups {
			points += 5 + 9*float64(len(g.bars))
		}
		return points
	}
	if !differInScale(groups) {
		p := barPanel(label, m, groups)
		return single(name, widthFor(p.Y.Names), height(groups), p)
	}
	f := &plot.Figure{Columns: 1, PanelWidth: column, PanelHeight: height(groups[:1]) + 10}
	for i, g := range groups {
		p := barPanel(label, m, groups[i:i+1])
		p.Title, p.Y.Names = g.name, []string{""}
		f.Panels = append(f.Panels, p)
	}
	return figure{name, f}
}

func (s *swept) groups(values []estimate, shown func(int) bool) (groups []barGroup) {
	var colors, groupNames names
	key := s.groupedKey(len(values))
	for i, combination := range s.combinations[:len(values)] {
		b := bar{estimate: values[i], color: plot.Sky}
		if key >= 0 { // a baseline takes a colour even if it is not shown, so that all figures agree
			b.series, b.color = labelOf(s.keys[key], combination[key]), plot.Palette(colors.index(combination[key]))
		}
		if !shown(i) {
			continue
		}
		name := s.label(combination, key)
		at := groupNames.index(name)
		if at == len(groups) {
			groups = append(groups, barGroup{name: name})
		}
		groups[at].bars = append(groups[at].bars, b)
	}
	return groups
}

// differInScale reports whether a few groups of several bars differ so much that the
// longest bar of one is a small fraction of another's.
func differInScale(groups []barGroup) bool {
	const mostPanels, ratio = 6, 15
	least, most := math.Inf(1), 0.0
	for _, g := range groups {
		longest := 0.0
		for _, b := range g.bars {
			if math.Abs(b.mean) > longest {
				longest = math.Abs(b.mean)
			}
		}
		if longest > 0 {
			least, most = min(least, longest), max(most, longest)
		}
	}
	return most > ratio*least && len(groups) <= mostPanels && len(groups[0].bars) > 1
}

func barPanel(label string, m measure, groups []barGroup) plot.Panel {
	var values []estimate
	for _, g := range groups {
		for _, b := range g.bars {
			values = append(values, b.estimate)
		}
	}
	u := m.unit(values)
	p := plot.Panel{X: plot.Axis{Label: u.label(label)}}
	for row, g := range groups {
		p.Y.Names = append(p.Y.Names, g.name)
		thickness := 0.75 / float64(len(g.bars))
		for i, b := range g.bars {
			if math.IsNaN(b.mean) {
				continue
			}
			y := float64(row) + thickness*(float64(i)-float64(len(g.bars)-1)/2)
			box := plot.Box{X1: b.mean / u.size, Y0: y - 0.45*thickness, Y1: y + 0.45*thickness}
			p.Boxes = append(p.Boxes, plot.Boxes{Name: b.series, Color: b.color, Boxes: []plot.Box{box}})
			if b.low < b.high {
				p.Lines = append(p.Lines, errorBar(b.estimate, u, y, thickness/4))
			}
		}
	}
	return p
}

// groupedKey returns the key whose values get colours among the first n combinations.
// It is -1 if that would make only one group, or too many colours.
func (s *swept) groupedKey(n int) int {
	key := max(s.compared, 0)
	if len(s.keys) < 2 {
		return -1
	}
	var values, groups names
	for _, combination := range s.combinations[:n] {
		values.index(combination[key])
		groups.index(s.label(combination, key))
	}
	// The palette's last colour is black, on which no error bar would show.
	if len(values.list) >= plot.Colors || len(groups.list) < 2 {
		return -1
	}
	return key
}
