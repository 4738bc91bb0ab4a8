package report

import (
	"math"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/ui/plot"
)

// bins is how many parts a run's time is cut into, so that a figure's size does
// not depend on the number of jobs.
const bins = 480

// A level is the mean of some quantity in each bin.
type level struct {
	first, width float64
	// A span adds to partial in the bins at its ends, and steps up for those between.
	partial, steps [bins + 1]float64
}

func (r *run) newLevel() *level { return &level{first: r.first, width: (r.last - r.first) / bins} }

// add raises the level by amount between two times.
func (l *level) add(from, to, amount float64) {
	l.raise(from, amount)
	l.raise(max(from, to), -amount)
}

func (l *level) raise(from, amount float64) {
	if at := max((from-l.first)/l.width, 0); at < bins {
		bin := int(at)
		l.partial[bin] += amount * (float64(bin+1) - at)
		l.steps[bin+1] += amount
	}
}

// line returns the level as steps, over seconds.
func (l *level) line() plot.Line {
	line, whole := plot.Line{Steps: true}, 0.0
	for bin := range bins + 1 {
		mean := whole + l.partial[bins-1]
		if bin < bins {
			whole += l.steps[bin]
			mean = whole + l.partial[bin]
		}
		line.X = append(line.X, l.first+float64(bin)*l.width)
		line.Y = append(line.Y, max(0, math.Round(mean*1e6)/1e6)) // sums leave a residue where it should be 0
	}
	return line
}

// curves are what is left of a run once its jobs have been summed up.
type curves struct {
	utilization, queue plot.Line
	waits, slowdowns   plot.Line
}

func (r *run) curves() curves {
	busy, queued, perNode := r.newLevel(), r.newLevel(), 100/float64(max(r.nodes(), 1))
	for i := range r.jobs {
		j := &r.jobs[i]
		// A job waits until its last start, except while an earlier attempt runs.
		from, until := j.submit, j.finish
		if j.started() {
			until = j.start
		}
		for _, s := range j.spans {
			busy.add(s.start, s.end, r.usage(&s).Nodes*perNode)
			if j.attempts > 1 && s.end <= until {
				queued.add(from, s.start, 1)
				from = max(from, s.end)
			}
		}
		queued.add(from, until, 1)
	}
	c := curves{utilization: busy.line(), queue: queued.line()}
	c.waits, c.slowdowns = r.distributions(func(*job) bool { return true })
	return c
}

// distributions is over the measured jobs among those chosen.
func (r *run) distributions(chosen func(*job) bool) (waits, slowdowns plot.Line) {
	w, s := make([]float64, 0, len(r.jobs)), make([]float64, 0, len(r.jobs))
	for i := range r.jobs {
		if j := &r.jobs[i]; j.measured() && chosen(j) {
			w, s = append(w, j.wait()), append(s, j.slowdown())
		}
	}
	return cumulative(w), cumulative(s)
}

// cumulative returns, at up to bins of the values, the percentage that is no greater.
func cumulative(values []float64) plot.Line {
	slices.Sort(values)
	line, n := plot.Line{Steps: true}, len(values)
	for i, next := 0, 0; i < n; i++ {
		if i == n-1 || i >= next && values[i] != values[i+1] {
			line.X, line.Y = append(line.X, values[i]), append(line.Y, 100*float64(i+1)/float64(n))
			next = i + (n+bins-1)/bins
		}
	}
	return line
}

// timeAxis returns an axis for the lines of some levels, and puts them in its unit.
// The step is their longest, in seconds.
func timeAxis(groups ...[]plot.Line) (x plot.Axis, step float64) {
	first, last := math.Inf(1), 0.0
	for _, l := range slices.Concat(groups...) {
		first, last = min(first, l.X[0]), max(last, l.X[bins])
	}
	u := timeUnit(last - first)
	for _, lines := range groups {
		for i := range lines {
			lines[i].X = u.of(lines[i].X)
		}
	}
	if first < last/100 {
		first = 0 // an axis that begins just after zero has no tick at its start
	}
	return plot.Axis{Label: u.label("time"), Min: first / u.size, Max: last / u.size}, (last - first) / bins
}

// resourceUse draws how much of each resource was held, if the platform states any.
func (r *run) resourceUse() []section {
	has := r.summary.Resources
	if has == (results.Resources{}) {
		return nil
	}
	cores, memory, gpus := r.newLevel(), r.newLevel(), r.newLevel()
	for i := range r.jobs {
		for _, s := range r.jobs[i].spans {
			held := r.usage(&s)
			cores.add(s.start, s.end, held.Cores)
			memory.add(s.start, s.end, held.Memory)
			gpus.add(s.start, s.end, held.GPUs)
		}
	}
	levels := map[*results.ResourceUse]*level{has.Cores: cores, has.Memory: memory, has.GPUs: gpus}
	var lines []plot.Line
	var means []string
	for name, use := range has.All() {
		line := levels[use].line().Styled(len(lines))
		line.Name, line.Y = name, unit{size: float64(use.Total) / 100}.of(line.Y)
		lines, means = append(lines, line), append(means, percent(use.Utilization)+" of the "+name)
	}
	x, _ := timeAxis(lines)
	return []section{{
		Title:   "Use of each resource",
		Text:    "Over the whole run, jobs held " + strings.Join(means, ", ") + ". A job that takes a whole node holds all that it has.",
		Figures: []figure{single("resources", fullPage, 150, plot.Panel{X: x, Y: plot.Axis{Label: "held (%)", Max: 100}, Lines: lines})},
	}}
}

// overTime draws utilization above queue length, for one run or several.
func overTime(utilizations, queues []plot.Line) section {
	x, step := timeAxis(utilizations, queues)
	return section{
		Title: "Utilization and queue length",
		Text:  "Across all sites. Each step is the mean over " + duration(step) + " or less.",
		Figures: []figure{{"load", &plot.Figure{Columns: 1, PanelWidth: fullPage, PanelHeight: 125, Panels: []plot.Panel{
			{X: x, Y: plot.Axis{Label: "nodes in use (%)", Max: 100}, Lines: utilizations},
			{X: x, Y: plot.Axis{Label: "waiting jobs"}, Lines: queues},
		}}}},
	}
}

var waitTicks = []plot.Tick{
	{Value: 1, Label: "1 s"}, {Value: 10, Label: "10 s"}, {Value: 60, Label: "1 min"}, {Value: 600, Label: "10 min"}, {Value: 3600, Label: "1 h"},
	{Value: 86400, Label: "1 day"}, {Value: 10 * 86400, Label: "10 days"}, {Value: 100 * 86400, Label: "100 days"},
}

// distribution draws the lines that cumulative has made.
func distribution(name, quantity string, lines []plot.Line, ticks []plot.Tick) figure {
	most := 10.0
	for _, l := range lines {
		most = max(most, slices.Max(append(l.X, 0)))
	}
	return single(name, column, 190, plot.Panel{
		X:     plot.Axis{Label: quantity, Log: true, Min: 1, Max: most, Ticks: ticks},
		Y:     plot.Axis{Label: "jobs with at most that (%)", Max: 100},
		Lines: toEdges(lines),
	})
}

// waiting draws the distributions of waits and slowdowns.
func waiting(waits, slowdowns []plot.Line) section {
	return section{
		Title: "Waits and slowdowns",
		Text: "A higher curve is better. Waits under a second are on the left edge. " +
			"Slowdown is the time from submission to end, over the run time or 10 s if that is longer.",
		Figures: []figure{distribution("waits", "wait", waits, waitTicks), distribution("slowdowns", "bounded slowdown", slowdowns, nil)},
	}
}

// toEdges makes distributions run from 0% at the left edge to 100% at the right.
func toEdges(lines []plot.Line) []plot.Line {
	for i := range lines {
		if l := &lines[i]; len(l.X) > 0 {
			l.X, l.Y = slices.Concat([]float64{0}, l.X, []float64{math.MaxFloat64}), slices.Concat([]float64{0}, l.Y, []float64{100})
		}
	}
	return lines
}
