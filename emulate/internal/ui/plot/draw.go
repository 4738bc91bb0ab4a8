package plot

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
)

// A canvas is a page of one format. It counts points from the top left corner.
type canvas interface {
	stroke(points []point, c Color, width float64, dash Dash)
	fill(points []point, c Color)
	boxes(boxes []Box, c Color)
	dot(at point, radius float64, c Color)
	// text puts the baseline at a point. Turned text reads upwards.
	text(at point, s string, a anchor, turned bool)
}

type point struct{ x, y float64 }

// An anchor is the share of a text that comes before its point.
type anchor float64

const (
	start  anchor = 0
	middle anchor = 0.5
	end    anchor = 1
)

const (
	fontSize   = 8
	lineHeight = 12
	gap        = 4

	ink Color = 0x24292f
)

func (d Dash) pattern() []float64 { return [][]float64{nil, {4, 2}, {1, 1.6}}[d] }

// textWidth is a little more than the width of s in a font like Arial.
func textWidth(s string) (width float64) {
	for _, r := range s {
		switch {
		case strings.ContainsRune(" .,:;()-fijlrt", r):
			width += 0.32
		case r >= 0x2000 || r == 'm' || r == 'w' || r == '%':
			width += 0.9
		case unicode.IsUpper(r):
			width += 0.72
		default:
			width += 0.57
		}
	}
	return width * fontSize
}

// legible replaces the characters that XML forbids or no font draws.
func legible(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return '?'
	}, s)
}

// A layout is a figure whose parts have their places.
type layout struct {
	*Figure
	columns                 int
	panelWidth, panelHeight float64
	legend                  []entry
	top                     float64 // of the panels
	width, height           float64
}

// An entry of the legend shows a line, or else a box of the line's colour.
type entry struct {
	Line
	box bool
	at  point
}

const sampleWidth = 16

func (f *Figure) layout() *layout {
	l := &layout{Figure: f, panelWidth: cmp.Or(f.PanelWidth, 252), panelHeight: cmp.Or(f.PanelHeight, 170)}
	l.columns = cmp.Or(f.Columns, len(f.Panels), 1)
	l.width = float64(l.columns) * l.panelWidth

	const indent = 2 * gap
	at := point{indent, lineHeight}
	add := func(e entry) {
		e.Name = shorten(e.Name)
		if e.Name == "" || slices.ContainsFunc(l.legend, func(o entry) bool { return o.Name == e.Name }) {
			return
		}
		width := sampleWidth + gap + textWidth(e.Name)
		if at.x > indent && at.x+width > l.width {
			at = point{indent, at.y + lineHeight}
		}
		e.at, l.top = at, at.y+gap
		l.legend = append(l.legend, e)
		at.x += width + 3*gap
	}
	for _, p := range f.Panels {
		for _, b := range p.Boxes {
			add(entry{Line: Line{Name: b.Name, Color: b.Color}, box: true})
		}
		for _, line := range p.Lines {
			add(entry{Line: line})
		}
	}
	l.height = l.top + float64(max(1, (len(f.Panels)+l.columns-1)/l.columns))*l.panelHeight
	return l
}

func (l *layout) draw(c canvas) {
	for _, e := range l.legend {
		x, y := e.at.x, e.at.y-fontSize/3.0
		if e.box {
			c.boxes([]Box{{x + sampleWidth/2, y - 4, x + sampleWidth, y + 4}}, e.Color)
		} else {
			c.stroke([]point{{x, y}, {x + sampleWidth, y}}, e.Color, 1.6, e.Dash)
		}
		c.text(point{x + sampleWidth + gap, e.at.y}, e.Name, start, false)
	}
	// The panels of a column share their left margin, so that their X axes line up.
	margins := make([]float64, l.columns)
	for i := range l.Panels {
		_, y := l.Panels[i].scales(l.panelWidth, l.panelHeight)
		margins[i%l.columns] = max(margins[i%l.columns], lineHeight+3*gap+widest(y.ticks))
	}
	for i := range l.Panels {
		x, y := float64(i%l.columns)*l.panelWidth, l.top+float64(i/l.columns)*l.panelHeight
		l.Panels[i].draw(c, Box{x, y, x + l.panelWidth, y + l.panelHeight}, margins[i%l.columns])
	}
}

func widest(ticks []Tick) (width float64) {
	for _, t := range ticks {
		width = max(width, textWidth(t.Label))
	}
	return width
}

func (p *Panel) scales(width, height float64) (x, y scale) {
	xs, ys := newExtent(p.X), newExtent(p.Y)
	ys.add(0)
	for _, l := range p.Lines {
		xs.add(l.X...)
		ys.add(l.Y...)
		ys.add(l.Low...)
		ys.add(l.High...)
	}
	for _, group := range p.Boxes {
		for _, b := range group.Boxes {
			xs.add(b.X0, b.X1)
			ys.add(b.Y0, b.Y1)
		}
	}
	across, up := int(width/40), int(height/26)
	if p.X.Names != nil {
		across = int((width - 50) / (gap + widest(newScale(p.X, xs, len(p.X.Names), false).ticks)))
	}
	if p.Y.Names != nil {
		up = int((height - 36) / fontSize)
	}
	// Bars that lie along X look cut off unless that axis ends on a tick too.
	return newScale(p.X, xs, across, p.Y.Names != nil), newScale(p.Y, ys, up, true)
}

func (p *Panel) draw(c canvas, frame Box, margin float64) {
	x, y := p.scales(frame.X1-frame.X0, frame.Y1-frame.Y0)
	left, right, top, bottom := frame.X0+margin, frame.X1-3*gap, frame.Y0+2*gap, frame.Y1-2*lineHeight-gap
	if p.Title != "" {
		top += lineHeight
		c.text(point{(left + right) / 2, top - 1.5*gap}, shorten(p.Title), middle, false)
	}
	x.from, x.to, y.from, y.to = left, right, bottom, top
	if p.Y.Names != nil {
		y.from, y.to = top, bottom
	}
	for _, t := range x.ticks {
		at := x.at(t.Value)
		c.stroke([]point{{at, top}, {at, bottom}}, Silver, 0.4, Solid)
		c.stroke([]point{{at, bottom}, {at, bottom + 2.5}}, Grey, 0.6, Solid)
		c.text(point{min(at, frame.X1-textWidth(t.Label)/2), bottom + lineHeight - 1}, t.Label, middle, false)
	}
	for _, t := range y.ticks {
		at := y.at(t.Value)
		if p.Y.Names == nil {
			c.stroke([]point{{left, at}, {right, at}}, Silver, 0.4, Solid)
		}
		c.text(point{left - gap, at + fontSize/3.0}, t.Label, end, false)
	}
	c.text(point{(left + right) / 2, frame.Y1 - gap - 1}, p.X.Label, middle, false)
	c.text(point{frame.X0 + lineHeight, (top + bottom) / 2}, p.Y.Label, middle, true)

	for _, group := range p.Boxes {
		placed := make([]Box, len(group.Boxes))
		for i, b := range group.Boxes {
			x0, x1, y0, y1 := x.at(b.X0), x.at(b.X1), y.at(b.Y0), y.at(b.Y1)
			placed[i] = Box{min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)}
		}
		c.boxes(slices.DeleteFunc(placed, func(b Box) bool { return math.IsNaN(b.X0 + b.Y0) }), group.Color)
	}
	for i := range p.Lines {
		p.Lines[i].draw(c, &x, &y)
	}
	c.stroke([]point{{left, top}, {left, bottom}, {right, bottom}}, Grey, 0.6, Solid)
}

func (l *Line) draw(c canvas, x, y *scale) {
	var run []point
	flush := func() {
		if len(run) > 1 && l.Fill {
			c.fill(slices.Concat(run, []point{{run[len(run)-1].x, y.from}, {run[0].x, y.from}}), l.Color.Lighter(0.75))
		}
		if len(run) > 1 {
			c.stroke(run, l.Color, 1.1, l.Dash)
		} else if len(run) == 1 && !l.Marks {
			c.dot(run[0], 1.5, l.Color) // or it would not show
		}
		run = run[:0]
	}
	for i := range min(len(l.X), len(l.Y)) {
		at := point{x.at(l.X[i]), y.at(l.Y[i])}
		if math.IsNaN(at.x + at.y) {
			flush()
			continue
		}
		if l.Steps && len(run) > 0 {
			run = append(run, point{at.x, run[len(run)-1].y})
		}
		run = append(run, at)
		if l.Marks {
			c.dot(at, 2, l.Color)
		}
		if i < min(len(l.Low), len(l.High)) && l.Low[i] < l.High[i] {
			low, high := y.at(l.Low[i]), y.at(l.High[i])
			c.stroke([]point{{at.x - 2, low}, {at.x + 2, low}, {at.x, low}, {at.x, high}, {at.x - 2, high}, {at.x + 2, high}}, l.Color, 0.7, Solid)
		}
	}
	flush()
}
