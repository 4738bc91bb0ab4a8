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

// A load is how many nodes were in use and how many jobs waited, over time.
type load struct {
	run          *run
	busy, queued *level
	perNode      float64 // in percent
}

func (r *run) newLoad() *load {
	return &load{run: r, busy: r.newLevel(), queued: r.newLevel(), perNode: 100 / float64(max(r.nodes(), 1))}
}

func (l *load) add(j *job) {
	// A job waits until its last start, except while an earlier attempt runs.
	from, until := j.submit, j.finish
	if j.started() {
		until = j.start
	}
	for i := range j.spans {
		s := &j.spans[i]
		l.busy.add(s.start, s.end, l.run.usage(s).Nodes*l.perNode)
		if j.attempts > 1 && s.end <= until {
			l.queued.add(from, s.start, 1)
			from = max(from, s.end)
		}
	}
	l.queued.add(from, until, 1)
}

func (l *load) section() section {
	utilization, queue := l.busy.line(), l.queued.line()
	utilization.Color, utilization.Fill = plot.Blue, true
	queue.Color, queue.Fill = plot.Orange, true
	return overTime([]plot.Line{utilization}, []plot.Line{queue})
}

// delays holds the waits and slowdowns of measured jobs.
type delays struct{ waits, slowdowns *sample }

func (r *run) newDelays() delays { return delays{r.newSample(), r.newSample()} }

func (d delays) add(j *job) {
	if j.measured() {
		d.waits.add(j.wait())
		d.slowdowns.add(j.slowdown())
	}
}

// workloadDelays has the delays of each workload, if they are few enough to tell apart.
type workloadDelays struct {
	names []string // nil if all jobs are counted together
	each  []delays
}

func (r *run) newWorkloadDelays() *workloadDelays {
	d := new(workloadDelays)
	if n := len(r.workloads.list); 2 <= n && n <= plot.Colors {
		d.names = r.workloads.list
	}
	for range max(len(d.names), 1) {
		d.each = append(d.each, r.newDelays())
	}
	return d
}

func (d *workloadDelays) add(j *job) { d.each[min(j.workload, len(d.each)-1)].add(j) }

func (d *workloadDelays) section() section {
	var waits, slowdowns []plot.Line
	for i, own := range d.each {
		w, s := own.waits.cumulative(), own.slowdowns.cumulative()
		if d.names != nil {
			w.Name, s.Name = d.names[i], d.names[i]
		}
		waits, slowdowns = append(waits, w.Styled(i)), append(slowdowns, s.Styled(i))
	}
	s := waiting(waits, slowdowns)
	if d.names != nil {
		s.Title += ", by workload"
	}
	return s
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

// resourceUse is how much of each resource was held, over time.
type resourceUse struct {
	run                 *run
	cores, memory, gpus *level
}

func (r *run) newResourceUse() *resourceUse {
	return &resourceUse{r, r.newLevel(), r.newLevel(), r.newLevel()}
}

// stated reports whether the platform states any resource.
func (u *resourceUse) stated() bool { return u.run.summary.Resources != results.Resources{} }

func (u *resourceUse) add(j *job) {
	if !u.stated() {
		return
	}
	for i := range j.spans {
		s := &j.spans[i]
		held := u.run.usage(s)
		u.cores.add(s.start, s.end, held.Cores)
		u.memory.add(s.start, s.end, held.Memory)
		u.gpus.add(s.start, s.end, held.GPUs)
	}
}

func (u *resourceUse) sections() []section {
	if !u.stated() {
		return nil
	}
	has := u.run.summary.Resources
	levels := map[*results.ResourceUse]*level{has.Cores: u.cores, has.Memory: u.memory, has.GPUs: u.gpus}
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

// distribution draws the lines that sample.cumulative has made.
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
