package plot

import (
	"bytes"
	"encoding/xml"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

func TestTicks(t *testing.T) {
	for _, c := range []struct {
		axis Axis
		data []float64
		want string
	}{
		{Axis{}, []float64{0, 1975.9}, "0 500 1000 1500 2000"},
		{Axis{}, []float64{0, 0.3}, "0 0.1 0.2 0.3"},
		{Axis{}, []float64{-3, 4}, "-4 -2 0 2 4"},
		{Axis{}, []float64{0, 42000, math.NaN(), math.Inf(1)}, "0 10k 20k 30k 40k 50k"},
		{Axis{Whole: true}, []float64{1, 2}, "1 2"},
		{Axis{Whole: true}, nil, "0 1"},
		{Axis{Max: 100}, []float64{7, 300}, "0 20 40 60 80 100"},
		{Axis{Log: true}, []float64{0, 0.02, 1000}, "0.01 0.1 1 10 100 1000"},
		{Axis{Log: true}, []float64{1, 1e8}, "1 100 10k 1M 100M"},
		{Axis{Log: true}, []float64{0}, "1 10"},
		{Axis{Names: strings.Split("abcdefg", "")}, nil, "a c e g"},
	} {
		data := newExtent(c.axis)
		data.add(c.data...)
		var labels []string
		for _, tick := range newScale(c.axis, data, 5, true).ticks {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, " "); got != c.want {
			t.Errorf("%+v over %v has the ticks %s, want %s", c.axis, c.data, got, c.want)
		}
	}
}

func TestPositions(t *testing.T) {
	s := scale{log: true, low: 1, high: 100, from: 50, to: 10}
	for value, want := range map[float64]float64{1: 50, 10: 30, 100: 10, 0: 50, 1e9: 10} {
		if got := s.at(value); math.Abs(got-want) > 1e-9 {
			t.Errorf("%g is at %g, want %g", value, got, want)
		}
	}
}

const hostile = "</text><script>&\x00😀"

func sample() *Figure {
	line := Line{Name: hostile, X: []float64{1, 2, 3, 4}, Y: []float64{5, 7, math.NaN(), 6}, Fill: true, Steps: true}
	return &Figure{Panels: []Panel{
		{Title: "α = 0.9", X: Axis{Label: "iteration"}, Y: Axis{Label: "makespan (h)"}, Lines: []Line{line, line.Styled(8)}},
		{Y: Axis{Names: []string{"a"}}, Boxes: []Boxes{{Name: "bar", Color: Blue, Boxes: []Box{{0, -0.4, 3, 0.4}}}}},
		{},
	}}
}

func TestSVGKeepsNamesAsText(t *testing.T) {
	data := sample().SVG()
	var file struct {
		Texts []string `xml:"text"`
	}
	if err := xml.Unmarshal(data, &file); err != nil {
		t.Fatal(err)
	}
	// Two lines of one name have one entry in the legend.
	if want := []string{"</text><script>&?😀", "bar", "α = 0.9"}; !slices.Equal(file.Texts[:3], want) {
		t.Errorf("the texts begin %q, want %q", file.Texts[:3], want)
	}
	if bytes.Contains(data, []byte("NaN")) {
		t.Errorf("a position is not a number:\n%s", data)
	}
}

func TestPDF(t *testing.T) {
	first, err := sample().PDF()
	if again, _ := sample().PDF(); err != nil || !bytes.Equal(first, again) {
		t.Fatalf("drawing twice gave other bytes, or failed: %v", err)
	}
	if !bytes.Contains(first, []byte("/FontFile2")) {
		t.Error("the font is not embedded")
	}
	if _, err := exec.LookPath("pdftotext"); err != nil {
		t.Skip("reading the PDF back needs pdftotext, of poppler-utils")
	}
	path := filepath.Join(t.TempDir(), "figure.pdf")
	if err := sample().Save(path); err != nil {
		t.Fatal(err)
	}
	text, err := exec.Command("pdftotext", path, "-").CombinedOutput()
	for _, want := range []string{"α = 0.9", "makespan (h)", "<script>"} {
		if err != nil || !strings.Contains(string(text), want) || strings.Contains(string(text), "Error") {
			t.Errorf("pdftotext gave %q and %v, want %q in it", text, err, want)
		}
	}
}

func TestSaveRefusesOtherFormats(t *testing.T) {
	if err := sample().Save(filepath.Join(t.TempDir(), "figure.png")); !badinput.Is(err) {
		t.Errorf("got %v, want bad input", err)
	}
}
