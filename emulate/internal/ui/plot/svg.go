package plot

import (
	"bytes"
	"fmt"
	"html"
	"math"
	"strconv"
)

// SVG returns the figure as a file that can also stand inside an HTML page.
func (f *Figure) SVG() []byte {
	l, s := f.layout(), new(svg)
	s.printf(`<svg xmlns="http://www.w3.org/2000/svg" role="img" width="%[1]gpt" height="%[2]gpt" viewBox="0 0 %[1]g %[2]g" `+
		`font-family="Helvetica, Arial, 'Liberation Sans', sans-serif" font-size="%[3]d" fill="%[4]v" stroke-linejoin="round">`+"\n",
		l.width, l.height, fontSize, ink)
	s.boxes([]Box{{0, 0, l.width, l.height}}, 0xffffff)
	l.draw(s)
	s.WriteString("</svg>\n")
	return s.Bytes()
}

// String returns c as CSS writes it.
func (c Color) String() string { return fmt.Sprintf("#%06x", uint32(c)) }

type svg struct{ bytes.Buffer }

func (s *svg) printf(format string, args ...any) { fmt.Fprintf(&s.Buffer, format, args...) }

// command adds a command to a path, to a hundredth of a point.
func (s *svg) command(letter byte, values ...float64) {
	for _, v := range values {
		s.Write(strconv.AppendFloat(append(s.AvailableBuffer(), letter), math.Round(100*v)/100, 'f', -1, 64))
		letter = ' '
	}
}

func (s *svg) path(points []point) {
	s.WriteString(`<path d="`)
	letter := byte('M')
	for _, p := range points {
		s.command(letter, p.x, p.y)
		letter = 'L'
	}
}

func (s *svg) stroke(points []point, c Color, width float64, dash Dash) {
	s.path(points)
	if p := dash.pattern(); p != nil {
		s.printf(`" stroke-dasharray="%g %g`, p[0], p[1])
	}
	s.printf(`" fill="none" stroke="%v" stroke-width="%g"/>`+"\n", c, width)
}

func (s *svg) fill(points []point, c Color) {
	s.path(points)
	s.printf(`z" fill="%v"/>`+"\n", c)
}

func (s *svg) boxes(boxes []Box, c Color) {
	s.WriteString(`<path d="`)
	for _, b := range boxes {
		s.command('M', b.X0, b.Y0)
		s.command('H', b.X1)
		s.command('V', b.Y1)
		s.command('H', b.X0)
		s.WriteByte('z')
	}
	s.printf(`" fill="%v"/>`+"\n", c)
}

func (s *svg) dot(at point, radius float64, c Color) {
	s.printf(`<circle cx="%.2f" cy="%.2f" r="%g" fill="%v"/>`+"\n", at.x, at.y, radius, c)
}

func (s *svg) text(at point, text string, a anchor, turned bool) {
	if text == "" {
		return
	}
	s.printf(`<text x="%.2f" y="%.2f" text-anchor="%s"`, at.x, at.y, []string{"start", "middle", "end"}[int(2*a)])
	if turned {
		s.printf(` transform="rotate(-90 %.2f %.2f)"`, at.x, at.y)
	}
	s.printf(">%s</text>\n", html.EscapeString(legible(text)))
}
