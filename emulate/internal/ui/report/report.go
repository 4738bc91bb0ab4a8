// Package report turns output folders into one HTML page that needs no other
// file, and into figures for a paper. It reads only those folders, and knows
// nothing of traces or actors, so it serves a run, a replay and an old result alike.
package report

import (
	"bytes"
	_ "embed" // for the page
	"html/template"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/ui/plot"
	"github.com/gridstage/gridstage/emulate/internal/ui/web"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed report.css
	style string
	//go:embed schedule.js
	scheduleScript string
	//go:embed paint.js
	paintScript string
	//go:embed gantt.js
	ganttScript string
	//go:embed report.js
	mainScript string
)

// Window is the part of a run that its Gantt chart shows, in seconds. A To of
// zero is the end.
type Window struct{ From, To float64 }

// Report is what a page shows.
type Report struct {
	Title, Subtitle string
	// Settings names the policies, and what the command line changed.
	Settings string
	// Notes warn of what is missing.
	Notes    []string
	Tiles    []tile
	Sections []section
	Footer   string
}

// A tile is a headline figure.
type tile struct{ Name, Value, Detail string }

type section struct {
	Title, Text string
	Notes       []string
	Schedule    string // packed for the Gantt chart
	Figures     []figure
	Table       *listing
}

// A figure's name is that of its file.
type figure struct {
	Name string
	*plot.Figure
}

// A listing is a table whose first Names columns are words, and the rest numbers.
type listing struct {
	Names  int
	Header []string
	Rows   [][]string
}

// The widths of figures in a paper of two columns, in points. A page has room for more.
const (
	column   = 252
	fullPage = 2 * column
	onScreen = 1.5
)

// Write writes report.html into the folder of a run that has ended.
func Write(dir string) error {
	r, err := Build([]string{dir}, Window{}, false)
	if err != nil {
		return err
	}
	return r.Save(filepath.Join(dir, results.ReportFile))
}

// Build reads the folder of one run, of several, or of one sweep. With forPaper
// it also draws the Gantt charts as figures, which a page has no use for.
func Build(dirs []string, w Window, forPaper bool) (*Report, error) {
	i := slices.IndexFunc(dirs, func(dir string) bool { return exists(filepath.Join(dir, results.IntervalsFile)) })
	switch {
	case w != Window{} && (i >= 0 || len(dirs) > 1):
		return nil, badinput.Errorf("", 0, "--from and --to choose a part of one run's Gantt chart; give the folder of one run")
	case i >= 0 && len(dirs) > 1:
		return nil, badinput.Errorf(dirs[i], 0, "a sweep has a report of its own; give it alone, or give folders of its points")
	case i >= 0:
		return ofSweep(dirs[0])
	case len(dirs) > 1:
		return ofRuns(dirs)
	case forPaper:
		return ofRun(dirs[0], w, true, math.MaxInt) // a saved figure has every box
	}
	return ofRun(dirs[0], w, false, maxHeld)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Save writes the page.
func (r *Report) Save(path string) error {
	page, err := template.New("page").Parse(pageTemplate)
	if err != nil {
		return err
	}
	var out bytes.Buffer
	out.Grow(maxPage)
	if err := page.Execute(&out, struct {
		*Report
		web.Assets
	}{r, web.Bundle(style, scheduleScript, paintScript, ganttScript, mainScript)}); err != nil {
		return err
	}
	return badinput.Wrap(os.WriteFile(path, out.Bytes(), 0o666))
}

// SaveFigures writes each figure into dir as svg or pdf, and returns how many there are.
func (r *Report) SaveFigures(dir, format string) (n int, err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return 0, badinput.Wrap(err)
	}
	for _, s := range r.Sections {
		for _, f := range s.Figures {
			if err := f.Save(filepath.Join(dir, f.Name+"."+format)); err != nil {
				return n, badinput.Wrap(err)
			}
			n++
		}
	}
	return n, nil
}

// Wide reports whether the figure takes a row of the page to itself.
func (f figure) Wide() bool { return f.PanelWidth > column }

// Inline returns the figure for the page. Package plot has escaped its text.
func (f figure) Inline() template.HTML {
	wider := *f.Figure
	wider.PanelWidth *= onScreen
	return template.HTML(wider.SVG())
}

// single returns a figure of one panel.
func single(name string, width, height float64, p plot.Panel) figure {
	return figure{name, &plot.Figure{Panels: []plot.Panel{p}, PanelWidth: width, PanelHeight: height}}
}
