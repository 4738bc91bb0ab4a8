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

// groupedBars draws a bar for each combination that is shown. Those that differ only in
// the compared key stand together, and each value of that key has its own colour. Where
// that makes only one group, or too many colours, each bar has a label of its own.
func (s *swept) groupedBars(name, label string, m measure, values []estimate, shown func(int) bool) figure {
	values = values[:min(len(values), maxBars)]
	var colors, groups, series names
	key := s.groupedKey(len(values))
	for i, combination := range s.combinations[:len(values)] {
		if key >= 0 {
			colors.index(combination[key]) // the baseline has one too, so that all figures agree
		}
		if shown(i) {
			groups.index(s.label(combination, key))
		}
		if shown(i) && key >= 0 {
			series.index(combination[key])
		}
	}
	u, perGroup := m.unit(values), max(len(series.list), 1)
	thickness := 0.75 / float64(perGroup)
	p := plot.Panel{X: plot.Axis{Label: u.label(label)}, Y: plot.Axis{Names: groups.list}}
	for i, v := range values {
		if !shown(i) || math.IsNaN(v.mean) {
			continue
		}
		combination := s.combinations[i]
		bar, y := plot.Boxes{Color: plot.Sky}, float64(groups.index(s.label(combination, key)))
		if key >= 0 {
			bar.Name, bar.Color = labelOf(s.keys[key], combination[key]), plot.Palette(colors.index(combination[key]))
			y += thickness * (float64(series.index(combination[key])) - float64(perGroup-1)/2)
		}
		bar.Boxes = []plot.Box{{X1: v.mean / u.size, Y0: y - 0.45*thickness, Y1: y + 0.45*thickness}}
		p.Boxes = append(p.Boxes, bar)
		if v.low < v.high {
			p.Lines = append(p.Lines, errorBar(v, u, y, thickness/4))
		}
	}
	return single(name, widthFor(groups.list), 45+float64(len(groups.list))*(5+9*float64(perGroup)), p)
}

// groupedKey returns the key whose values get colours among the first n combinations, or -1.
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
