// Package plot draws figures of lines and boxes as SVG and PDF. It knows nothing
// of grids.
//
// It stands in for gonum/plot, which parses its fonts when a program starts. That
// would cost each actor's process over 2 ms, and the binary 10 MB.
package plot

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

// Figure is a grid of panels under one legend, which has an entry for each
// distinct name of a Line or of Boxes.
type Figure struct {
	Panels []Panel
	// Columns is how many panels stand side by side. The default is all.
	Columns int
	// PanelWidth and PanelHeight are in points. By default one panel fills a
	// column of a two-column paper.
	PanelWidth, PanelHeight float64
}

// Panel is one pair of axes and what is drawn between them.
type Panel struct {
	Title string
	X, Y  Axis
	Boxes []Boxes
	Lines []Line
}

// Axis spans the panel's data. A linear Y axis also reaches zero.
type Axis struct {
	// Label names the quantity and its unit, such as "makespan (h)".
	Label string
	// Min and Max fix the range if they differ. What lies outside is drawn on the edge.
	Min, Max float64
	// Log makes the scale logarithmic. Values that are not positive lie on its low edge.
	Log bool
	// Whole keeps the ticks on whole numbers.
	Whole bool
	// Ticks, if set, replace those that would be chosen.
	Ticks []Tick
	// Names makes it an axis of categories, with the i-th at the value i. On a
	// Y axis the first is at the top.
	Names []string
}

// Tick is a labelled value on an axis.
type Tick struct {
	Value float64
	Label string
}

// Line joins points. A NaN in Y leaves a gap.
type Line struct {
	Name string
	X, Y []float64
	// Low and High, if set, give each point an error bar.
	Low, High []float64
	Color     Color
	Dash      Dash
	// Steps holds each value until the next point.
	Steps bool
	// Fill shades the area below the line.
	Fill bool
	// Marks puts a dot on each point.
	Marks bool
}

// Boxes are filled rectangles of one colour.
type Boxes struct {
	Name  string
	Color Color
	Boxes []Box
}

// Box is a rectangle between two corners, in the units of the axes.
type Box struct{ X0, Y0, X1, Y1 float64 }

// Color is 0xRRGGBB.
type Color uint32

// The colours of Okabe and Ito, which colour-blind readers can tell apart, and two greys.
const (
	Black     Color = 0x000000
	Blue      Color = 0x0072b2
	Orange    Color = 0xe69f00
	Green     Color = 0x009e73
	Purple    Color = 0xcc79a7
	Sky       Color = 0x56b4e9
	Vermilion Color = 0xd55e00
	Yellow    Color = 0xf0e442
	Grey      Color = 0x7f8790
	Silver    Color = 0xdde1e5
)

func (c Color) rgb() (r, g, b int) { return int(c >> 16), int(c >> 8 & 0xff), int(c & 0xff) }

// Lighter returns c with a share of white mixed in.
func (c Color) Lighter(share float64) Color {
	mix := func(v int) Color { return Color(float64(v) + share*float64(0xff-v)) }
	r, g, b := c.rgb()
	return mix(r)<<16 | mix(g)<<8 | mix(b)
}

// Palette returns the colour of the i-th series. They repeat after Colors.
func Palette(i int) Color {
	return [Colors]Color{Blue, Orange, Green, Purple, Sky, Vermilion, Black}[i%Colors]
}

// Colors is the size of the palette.
const Colors = 7

// Dash is the pattern of a line.
type Dash int

// The patterns.
const (
	Solid Dash = iota
	Dashed
	Dotted
)

// Styled returns l in the i-th style: each colour in turn, and then the same with dashes.
func (l Line) Styled(i int) Line {
	l.Color, l.Dash = Palette(i), Dash(i/Colors%3)
	return l
}

// Save writes the figure in the format that the file's ending names.
func (f *Figure) Save(path string) (err error) {
	var data []byte
	switch strings.ToLower(filepath.Ext(path)) {
	case ".svg":
		data = f.SVG()
	case ".pdf":
		data, err = f.PDF()
	default:
		err = badinput.Errorf(path, 0, "a figure's name must end in .svg or .pdf")
	}
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o666)
}
