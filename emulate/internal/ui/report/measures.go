package report

import (
	"math"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/ui/plot"
)

// A measure is a number of summary.json by which runs are compared.
type measure struct {
	key, name string
	quantity  quantity
}

type quantity int

const (
	plain quantity = iota
	seconds
	share
)

// headlines come first, in this order.
var headlines = []measure{
	{"mean_wait", "mean wait", seconds},
	{"mean_response", "mean response", seconds},
	{"mean_bounded_slowdown", "mean bounded slowdown", plain},
	{"p90_wait", "90th percentile of waits", seconds},
	{"max_wait", "longest wait", seconds},
	{"makespan", "makespan", seconds},
	{"utilization", "utilization", share},
}

// measureOf also serves the keys that a later release or a study adds.
func measureOf(key string) measure {
	if i := slices.IndexFunc(headlines, func(m measure) bool { return m.key == key }); i >= 0 {
		return headlines[i]
	}
	m := measure{key: key, name: strings.NewReplacer("_", " ", ".", ": ").Replace(strings.TrimPrefix(key, "workloads."))}
	for _, ending := range []string{"makespan", "_wait", "_response", "_seconds"} {
		if strings.HasSuffix(key, ending) {
			m.name, m.quantity = strings.TrimSuffix(m.name, " seconds"), seconds
		}
	}
	return m
}

func (m measure) format(v float64) string {
	if math.IsNaN(v) {
		return "–"
	}
	return [...]func(float64) string{plain: amount, seconds: duration, share: percent}[m.quantity](v)
}

// An estimate is a mean and the bounds of its interval. Each may be NaN.
type estimate struct{ mean, low, high float64 }

func exactly(v float64) estimate { return estimate{v, math.NaN(), math.NaN()} }

func (m measure) unit(values []estimate) unit {
	largest := 0.0
	for _, v := range values {
		if math.Abs(v.mean) > largest {
			largest = math.Abs(v.mean)
		}
	}
	return [...]unit{plain: {"", 1}, seconds: timeUnit(largest), share: {"%", 0.01}}[m.quantity]
}

// A comparison has an estimate of some measures for each of its cases.
type comparison struct {
	cases  []string
	keys   names
	values [][]estimate // by key, then by case; short if the last cases have none
}

func (c *comparison) set(key string, at int, e estimate) {
	k := c.keys.index(key)
	if k == len(c.values) {
		c.values = append(c.values, nil)
	}
	for len(c.values[k]) <= at {
		c.values[k] = append(c.values[k], exactly(math.NaN()))
	}
	c.values[k][at] = e
}

// of returns an estimate for every case.
func (c *comparison) of(m measure) []estimate {
	all := slices.Repeat([]estimate{exactly(math.NaN())}, len(c.cases))
	if k, ok := c.keys.indexes[m.key]; ok {
		copy(all, c.values[k])
	}
	return all
}

// known returns the measures of which some case has a value. Older results lack some.
func (c *comparison) known(measures []measure) []measure {
	return slices.DeleteFunc(slices.Clone(measures), func(m measure) bool {
		return !slices.ContainsFunc(c.of(m), func(e estimate) bool { return !math.IsNaN(e.mean) })
	})
}

// measures returns the headlines, and then the others in which the cases differ.
func (c *comparison) measures() []measure {
	all := c.known(headlines)
	for _, key := range c.keys.list {
		m := measureOf(key)
		values := c.of(m)
		if !slices.Contains(all, m) && slices.ContainsFunc(values, func(e estimate) bool { return e.mean != values[0].mean }) {
			all = append(all, m)
		}
	}
	return all
}

// bars draws a bar for each case, with its interval.
func bars(m measure, cases []string, values []estimate, color func(int) plot.Color) figure {
	u := m.unit(values)
	p := plot.Panel{X: plot.Axis{Label: u.label(m.name)}, Y: plot.Axis{Names: cases}}
	for i, v := range values {
		y := float64(i)
		p.Boxes = append(p.Boxes, plot.Boxes{Color: color(i), Boxes: []plot.Box{{X1: v.mean / u.size, Y0: y - 0.33, Y1: y + 0.33}}})
		if v.low < v.high {
			p.Lines = append(p.Lines, errorBar(v, u, y, 0.15))
		}
	}
	return single(fileName(m.key), widthFor(cases), 45+14*float64(len(cases)), p)
}

// errorBar spans an interval at a height, with a tick at each end that reaches so far up and down.
func errorBar(e estimate, u unit, y, reach float64) plot.Line {
	return plot.Line{
		X: u.of([]float64{e.low, e.low, e.low, e.high, e.high, e.high}),
		Y: []float64{y - reach, y + reach, y, y, y - reach, y + reach},
	}
}

// widthFor returns the width of a figure that has these names down its side.
func widthFor(names []string) float64 {
	if slices.ContainsFunc(names, func(name string) bool { return len(name) > 28 }) {
		return fullPage
	}
	return column
}
