package plot

import (
	"bytes"
	"strings"
	"time"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"codeberg.org/go-pdf/fpdf"
)

// PDF returns the figure as one page of its own size. The font is embedded, as
// publishers demand, and the same figure gives the same bytes.
func (f *Figure) PDF() ([]byte, error) {
	l := f.layout()
	p := pdf{fpdf.NewCustom(&fpdf.InitType{UnitStr: "pt", Size: fpdf.SizeType{Wd: l.width, Ht: l.height}})}
	p.SetCatalogSort(true)
	p.SetCreationDate(time.Unix(0, 0).UTC())
	p.SetModificationDate(time.Unix(0, 0).UTC())
	p.AddUTF8FontFromBytes("sans", "", bytes.Clone(liberationsansregular.TTF)) // fpdf writes into it
	p.AddPage()
	p.SetFont("sans", "", fontSize)
	p.SetTextColor(ink.rgb())
	p.SetLineJoinStyle("round")
	l.draw(p)
	var out bytes.Buffer
	err := p.Output(&out)
	return out.Bytes(), err
}

type pdf struct{ *fpdf.Fpdf }

func (p pdf) path(points []point) {
	p.MoveTo(points[0].x, points[0].y)
	for _, to := range points[1:] {
		p.LineTo(to.x, to.y)
	}
}

func (p pdf) stroke(points []point, c Color, width float64, dash Dash) {
	p.SetDrawColor(c.rgb())
	p.SetLineWidth(width)
	p.SetDashPattern(dash.pattern(), 0)
	p.path(points)
	p.DrawPath("D")
}

func (p pdf) fill(points []point, c Color) {
	p.SetFillColor(c.rgb())
	p.path(points)
	p.DrawPath("F")
}

func (p pdf) boxes(boxes []Box, c Color) {
	p.SetFillColor(c.rgb())
	for _, b := range boxes {
		p.Rect(b.X0, b.Y0, b.X1-b.X0, b.Y1-b.Y0, "F")
	}
}

func (p pdf) dot(at point, radius float64, c Color) {
	p.SetFillColor(c.rgb())
	p.Circle(at.x, at.y, radius, "F")
}

func (p pdf) text(at point, s string, a anchor, turned bool) {
	s = strings.Map(func(r rune) rune {
		if r > 0xffff { // beyond fpdf's tables
			return '?'
		}
		return r
	}, legible(s))
	if turned {
		p.TransformBegin()
		defer p.TransformEnd()
		p.TransformRotate(90, at.x, at.y)
	}
	p.Text(at.x-float64(a)*p.GetStringWidth(s), at.y, s)
}
