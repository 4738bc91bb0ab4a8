package report

import (
	"fmt"
	"math"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/ui/plot"
)

// compared reports whether the job has both an emulated wait and a recorded one.
func (j *job) compared() bool { return j.measured() && !math.IsNaN(j.recordedWait) }

// logWaits sets the recorded waits beside the emulated ones, in all and over time.
type logWaits struct {
	run                *run
	recorded, emulated *sample
	// periods has the jobs by their time of submission, and width is that of each.
	periods []group
	width   float64
}

func (r *run) newLogWaits() *logWaits {
	const mostPeriods, jobsPerPeriod = 60, 20
	periods := 1
	if log := r.summary.Recorded; log != nil {
		periods = max(1, min(mostPeriods, log.Jobs/jobsPerPeriod))
	}
	return &logWaits{
		run: r, recorded: r.newSample(), emulated: r.newSample(),
		periods: make([]group, periods), width: max(r.lastSubmit-r.first, 1) / float64(periods),
	}
}

func (l *logWaits) add(j *job) {
	if !j.compared() {
		return
	}
	l.recorded.add(j.recordedWait)
	l.emulated.add(j.wait())
	l.periods[min(int((j.submit-l.run.first)/l.width), len(l.periods)-1)].add(j)
}

func (l *logWaits) sections() []section {
	log := l.run.summary.Recorded
	if log == nil || log.Jobs == 0 {
		return nil
	}
	s := section{
		Title: "Recorded and emulated waits",
		Text: fmt.Sprintf("Over the %s that started in both, the mean wait is %s in the log and %s in this run.",
			units.Count(log.Jobs, "job"), duration(log.MeanWait), duration(log.EmulatedMeanWait)),
	}
	if log.Correlation != nil {
		s.Text += fmt.Sprintf(" Job by job, their correlation is %.2f.", *log.Correlation)
	}
	if log.NotStarted > 0 {
		s.Text += " " + units.Count(log.NotStarted, "job") + " started only in the log."
	}
	lead := "Unless this run was meant to differ from the log, the likely cause of the gap: "
	for _, cause := range log.LikelyCauses {
		s.Notes = append(s.Notes, lead+cause+".")
		lead = "Or: "
	}
	if l.recorded.count > 0 {
		distributions := bothLines(l.recorded.cumulative(), l.emulated.cumulative())
		s.Figures = []figure{l.overTime(), distribution("recorded-waits", "wait", distributions, waitTicks)}
	}
	return []section{s}
}

func bothLines(recorded, emulated plot.Line) []plot.Line {
	recorded.Name, recorded.Color = "recorded", plot.Orange
	emulated.Name, emulated.Color = "emulated", plot.Blue
	return []plot.Line{recorded, emulated}
}

// overTime draws the mean waits of the jobs that were submitted in each period.
func (l *logWaits) overTime() figure {
	var times, recorded, emulated []float64
	longest := 0.0
	for i, p := range l.periods {
		if n := float64(p.compared); n > 0 {
			times = append(times, l.run.first+(float64(i)+0.5)*l.width)
			recorded, emulated = append(recorded, p.recorded/n), append(emulated, p.emulated/n)
			longest = max(longest, p.recorded/n, p.emulated/n)
		}
	}
	x, y := timeUnit(l.width*float64(len(l.periods))), timeUnit(longest)
	line := func(waits []float64) plot.Line {
		return plot.Line{X: x.of(times), Y: y.of(waits), Marks: len(times) < 20}
	}
	return single("recorded-over-time", column, 190, plot.Panel{
		X: plot.Axis{Label: x.label("time of submission")}, Y: plot.Axis{Label: y.label("mean wait")},
		Lines: bothLines(line(recorded), line(emulated)),
	})
}
