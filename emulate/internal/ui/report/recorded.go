package report

import (
	"fmt"
	"math"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/ui/plot"
)

// compared reports whether the job has both an emulated wait and a recorded one.
func (j *job) compared() bool { return j.measured() && !math.IsNaN(j.recordedWait) }

// againstTheLog sets the recorded waits beside the emulated ones, in all and over time.
func (r *run) againstTheLog() []section {
	log := r.summary.Recorded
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
	var recorded, emulated []float64
	for i := range r.jobs {
		if j := &r.jobs[i]; j.compared() {
			recorded, emulated = append(recorded, j.recordedWait), append(emulated, j.wait())
		}
	}
	if recorded != nil {
		distributions := bothLines(cumulative(recorded), cumulative(emulated))
		s.Figures = []figure{r.waitsOverTime(), distribution("recorded-waits", "wait", distributions, waitTicks)}
	}
	return []section{s}
}

func bothLines(recorded, emulated plot.Line) []plot.Line {
	recorded.Name, recorded.Color = "recorded", plot.Orange
	emulated.Name, emulated.Color = "emulated", plot.Blue
	return []plot.Line{recorded, emulated}
}

// waitsOverTime draws the mean waits of the jobs that were submitted in each period.
func (r *run) waitsOverTime() figure {
	const mostPeriods, jobsPerPeriod = 60, 20
	periods := make([]group, max(1, min(mostPeriods, r.summary.Recorded.Jobs/jobsPerPeriod)))
	width := max(r.jobs[len(r.jobs)-1].submit-r.first, 1) / float64(len(periods))
	for i := range r.jobs {
		j := &r.jobs[i]
		periods[min(int((j.submit-r.first)/width), len(periods)-1)].add(j)
	}
	var times, recorded, emulated []float64
	longest := 0.0
	for i, p := range periods {
		if n := float64(p.compared); n > 0 {
			times = append(times, r.first+(float64(i)+0.5)*width)
			recorded, emulated = append(recorded, p.recorded/n), append(emulated, p.emulated/n)
			longest = max(longest, p.recorded/n, p.emulated/n)
		}
	}
	x, y := timeUnit(width*float64(len(periods))), timeUnit(longest)
	line := func(waits []float64) plot.Line {
		return plot.Line{X: x.of(times), Y: y.of(waits), Marks: len(times) < 20}
	}
	return single("recorded-over-time", column, 190, plot.Panel{
		X: plot.Axis{Label: x.label("time of submission")}, Y: plot.Axis{Label: y.label("mean wait")},
		Lines: bothLines(line(recorded), line(emulated)),
	})
}
