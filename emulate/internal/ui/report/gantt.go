package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/ui/plot"
	"github.com/gridstage/gridstage/protocol"
)

// A kind decides a job's colour. schedule.js lists them in the same order.
type kind int

const (
	rigid kind = iota
	coallocated
	malleable
	unsuccessful
)

func (j *job) kind() kind {
	switch {
	case !j.succeeded:
		return unsuccessful
	case j.malleable:
		return malleable
	case j.spansSites():
		return coallocated
	}
	return rigid
}

// spansSites reports whether the job's last attempt had nodes of several sites.
func (j *job) spansSites() bool {
	site := -1
	for _, s := range j.spans {
		if s.end > j.start {
			if site >= 0 && s.site != site {
				return true
			}
			site = s.site
		}
	}
	return false
}

// row returns the place of one of the site's nodes among them all.
func (s *site) row(node int) (row int) {
	for _, r := range s.nodes {
		if node <= r[1] {
			return row + node - r[0]
		}
		row += r[1] - r[0] + 1
	}
	return row
}

// A chart is the part of a run that is drawn. Its unit is the box: one range of
// nodes, or of the rows of shared nodes, during one span.
type chart struct {
	*run
	Window
	// jobs are in order of submission. Of a large run, they lack those that omitted sums up.
	jobs    []job
	omitted size
	// rows is nil unless shared nodes are shown.
	rows map[*span]protocol.NodeSet
}

func (w Window) shows(s *span) bool { return s.end >= w.From && s.start <= w.To }

// timeOf returns how much of a span lies within the window.
func (w Window) timeOf(s *span) float64 { return max(0, min(s.end, w.To)-max(s.start, w.From)) }

// area is the node time of a box within the window.
func (c *chart) area(s *span, box [2]int) float64 {
	return float64(box[1]-box[0]+1) / float64(c.sites[s.site].rowsPerNode()) * c.timeOf(s)
}

// eachBox visits the boxes in order of submission.
func (c *chart) eachBox(visit func(*job, *span, [2]int)) {
	for i := range c.jobs {
		j := &c.jobs[i]
		for k := range j.spans {
			if s := &j.spans[k]; c.shows(s) {
				for _, box := range c.boxes(s) {
					visit(j, s, box)
				}
			}
		}
	}
}

// A sieve passes the largest boxes.
type sieve struct {
	least float64
	ties  int // how many more of exactly that area pass
}

// newSieve passes n boxes, given all their areas in ascending order.
func newSieve(areas []float64, n int) *sieve {
	if n >= len(areas) {
		return &sieve{least: -1}
	}
	s := &sieve{least: areas[len(areas)-n-1]}
	for _, area := range areas[len(areas)-n:] {
		if area == s.least {
			s.ties++
		}
	}
	return s
}

func (s *sieve) passes(area float64) bool {
	if area == s.least {
		s.ties--
		return s.ties >= 0
	}
	return area > s.least
}

const (
	// maxPacked is the room for the schedule in a page of at most maxPage bytes.
	maxPage, maxPacked = 5_000_000, 4_400_000
	// maxBoxes is what a browser draws without a noticeable delay.
	maxBoxes = 1_300_000
)

// draw shows the part of the run that lies within its window.
func (c *chart) draw(forPaper bool) (section, error) {
	r := c.run
	c.Window = Window{max(r.window.From, r.first), min(cmp.Or(r.window.To, r.last), r.last)}
	if c.From >= c.To {
		return section{}, badinput.Errorf("", 0, "--from and --to leave nothing of the run, which lasts from %v to %v",
			protocol.Seconds(r.first), protocol.Seconds(r.last))
	}
	c.stackShares()
	s := c.section(maxPacked)
	if c.From > r.first {
		s.Title += " from " + duration(c.From)
	}
	if c.To < r.last {
		s.Title += " until " + duration(c.To)
	}
	if forPaper {
		s.Figures = c.figures()
	}
	return s, nil
}

// section packs as many boxes as fit into room bytes. It gives up the smallest,
// which could not be seen without zooming in, and says so.
func (c *chart) section(room int) section {
	s := section{Title: "Schedule", Text: "Each site has a row for each of its nodes. Point at a job for its details, drag to zoom in, and double-click to see all."}
	if c.rows != nil {
		s.Text += " On a shared node, a job's height is its share of the cores."
	}
	boxes := 0
	c.eachBox(func(*job, *span, [2]int) { boxes++ })
	var jobs int
	if boxes <= maxBoxes {
		s.Schedule, jobs = c.pack(newSieve(nil, 0))
		if len(s.Schedule) <= room && c.omitted.jobs == 0 {
			return s
		}
	}
	areas := make([]float64, 0, boxes)
	c.eachBox(func(_ *job, s *span, box [2]int) { areas = append(areas, c.area(s, box)) })
	slices.Sort(areas)
	n := min(boxes, maxBoxes)
	if boxes > maxBoxes {
		s.Schedule, jobs = c.pack(newSieve(areas, n))
	}
	for len(s.Schedule) > room && n > 0 {
		// The boxes that are left cost more each, so aim well below.
		n = int(0.85 * float64(n) * float64(room) / float64(len(s.Schedule)))
		s.Schedule, jobs = c.pack(newSieve(areas, n))
	}
	kept := fmt.Sprintf("the largest %s of %s boxes", amount(float64(n)), amount(float64(boxes)))
	if c.omitted.jobs > 0 {
		kept = fmt.Sprintf("the largest %s of %s jobs", amount(float64(jobs)), amount(float64(len(c.jobs)+c.omitted.jobs)))
	}
	share := math.Floor(1000*sum(areas[boxes-n:])/cmp.Or(sum(areas)+c.omitted.nodeTime, 1)) / 1000
	s.Text += fmt.Sprintf(" To keep this page small, it has only %s, which hold %s of the node-hours."+
		" gridstage report --from and --to draw a shorter time in full.", kept, percent(share))
	return s
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

// looks are the name and colour of each kind in a figure.
var looks = [...]plot.Boxes{
	rigid:        {Name: "rigid", Color: plot.Blue},
	coallocated:  {Name: "co-allocated", Color: plot.Green},
	malleable:    {Name: "malleable", Color: plot.Orange},
	unsuccessful: {Name: "did not succeed", Color: plot.Black},
}

// figures draws each site that was used, for a paper.
func (c *chart) figures() (figures []figure) {
	const shades = 5 // which tell neighbouring jobs apart
	u := timeUnit(c.To - c.From)
	sites := make([][len(looks)][shades][]plot.Box, len(c.sites))
	var last *job
	shade := 0
	c.eachBox(func(j *job, s *span, box [2]int) {
		if j != last {
			last, shade = j, (shade+2)%shades
		}
		site, boxes := &c.sites[s.site], &sites[s.site][j.kind()][shade]
		low, height, perNode := float64(site.firstRow(box)), float64(box[1]-box[0]+1), float64(site.rowsPerNode())
		*boxes = append(*boxes, plot.Box{X0: s.start / u.size, X1: s.end / u.size, Y0: low / perNode, Y1: (low + height) / perNode})
	})
	for i, site := range c.sites {
		p := plot.Panel{
			Title: site.name,
			X:     plot.Axis{Label: u.label("time"), Min: c.From / u.size, Max: c.To / u.size},
			Y:     plot.Axis{Label: "node", Max: float64(site.nodes.Len()), Whole: true},
		}
		for k, look := range looks {
			for shade, boxes := range sites[i][k] {
				if boxes != nil {
					p.Boxes = append(p.Boxes, plot.Boxes{Name: look.Name, Color: look.Color.Lighter(0.14 * float64(shade)), Boxes: boxes})
				}
			}
		}
		if p.Boxes != nil {
			figures = append(figures, single("gantt-"+fileName(site.name), fullPage, 200, p))
		}
	}
	return figures
}
