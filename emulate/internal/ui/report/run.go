package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
)

// ofRun holds at most that many jobs in memory.
func ofRun(dir string, w Window, forPaper bool, most int) (*Report, error) {
	r, err := readRun(dir, w, most)
	if err != nil {
		return nil, err
	}
	study, err := readStudy(dir)
	if err != nil {
		return nil, err
	}
	s := &r.summary
	report := &Report{
		Title: s.Scenario,
		Subtitle: fmt.Sprintf("%s on %s with %s, seed %d",
			units.Count(s.Jobs+s.Unfinished, "job"), units.Count(len(r.sites), "site"), units.Count(r.nodes(), "node"), s.Seed),
		Settings: r.settings(),
		Notes:    r.notes(),
		Tiles:    r.tiles(),
		Sections: study.sections(r.sites),
	}
	if s.WarmUpJobs > 0 {
		report.Subtitle += ". Waits, responses and slowdowns leave out a warm-up of " + units.Count(s.WarmUpJobs, "job") + "."
	}
	if s.Digest != "" {
		report.Footer = "Digest " + s.Digest
	}
	switch {
	case r.started:
	case s.Unfinished > 0:
		report.Notes = append(report.Notes, "No job both started and ended, so there is no schedule to draw. The command gridstage explain tells what happened to each.")
	default:
		report.Notes = append(report.Notes, "No job started, so there is no schedule to draw.")
	}
	sections, err := r.sections(forPaper, most)
	report.Sections = append(report.Sections, sections...)
	return report, err
}

// sections returns all that a page says of the jobs, for which it goes through them once.
func (r *run) sections(forPaper bool, most int) ([]section, error) {
	var (
		load, resources, log = r.newLoad(), r.newResourceUse(), r.newLogWaits()
		delays, breakdowns   = r.newWorkloadDelays(), r.newBreakdowns()
		failures, sites      = r.newFailures(), r.newSiteLoads()
		largest              = r.newLargestJobs(most, maxBoxes)
	)
	counters := []counter{load, resources, log, delays, breakdowns, failures, sites}
	if r.large() {
		counters = append(counters, largest)
	}
	if err := r.count(counters...); err != nil {
		return nil, err
	}
	tables := slices.Concat(r.workflowTable(), failures.sections(), []section{sites.section()})
	if !r.started {
		return tables, nil
	}
	c := &chart{run: r, jobs: r.jobs}
	if r.large() {
		c.jobs, c.omitted = largest.picked.jobs, largest.omitted
		sortJobs(c.jobs)
	}
	gantt, err := c.draw(forPaper)
	return slices.Concat(
		[]section{gantt, load.section()}, resources.sections(), log.sections(), []section{delays.section()}, breakdowns.sections(), tables,
	), err
}

// policies returns such as "batch easy; order multifactor". A folder of the first
// release has only those of its sites.
func (r *run) policies() string {
	named := r.summary.Policies
	if named == nil {
		var batch names
		for _, s := range r.sites {
			batch.index(s.policy)
		}
		named = map[string]string{"batch": strings.Join(batch.list, ", ")}
	}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(named)) {
		if named[kind] != "" {
			parts = append(parts, kind+" "+clip(named[kind]))
		}
	}
	return strings.Join(parts, "; ")
}

// overridesInBrief leaves out long values, such as lists of jobs. runtime.json has them.
func (r *run) overridesInBrief() string {
	const longest = 60
	brief := slices.Clone(r.overrides)
	for i, override := range brief {
		if key, value, _ := strings.Cut(override, "="); len(value) > longest {
			brief[i] = key + "=…"
		}
	}
	return strings.Join(brief, ", ")
}

func (r *run) settings() string {
	var sentences []string
	if policies := r.policies(); policies != "" {
		sentences = append(sentences, "Policies: "+policies+".")
	}
	if r.overrides != nil {
		sentences = append(sentences, "Overrides: "+r.overridesInBrief()+".")
	}
	if !r.summary.Origin.IsZero() {
		sentences = append(sentences, "Time 0 is "+r.summary.Origin.Format(time.DateTime)+".")
	}
	return strings.Join(sentences, " ")
}

func (r *run) notes() (notes []string) {
	if r.summary.Partial {
		notes = append(notes, "The run did not come to its end. It left "+units.Count(r.summary.Unfinished, "job")+" unfinished, which no figure here counts.")
	}
	if r.started && r.summary.OverNoJob() {
		notes = append(notes, "Every job that started was in the warm-up, so there are no waits, responses or slowdowns to give.")
	}
	if r.summary.Skipped > 0 {
		notes = append(notes, "The run skipped "+units.Count(r.summary.Skipped, "row")+" of its workload files. The command gridstage validate says why.")
	}
	return notes
}

func (r *run) tiles() []tile {
	s := &r.summary
	states := amount(float64(s.Succeeded)) + " succeeded"
	if s.Killed > 0 {
		states += ", " + amount(float64(s.Killed)) + " killed"
	}
	if s.Rejected > 0 {
		states += ", " + amount(float64(s.Rejected)) + " rejected"
	}
	tiles := []tile{
		{"Jobs", amount(float64(s.Jobs)), states},
		{"Makespan", duration(s.Makespan), "to the last end"},
		{"Utilization", percent(s.Utilization), amount(s.NodeHours) + " node-hours"},
		{"Mean wait", duration(s.MeanWait), "longest " + duration(s.MaxWait)},
		{"Mean response", duration(s.MeanResponse), "submission to end"},
		{"Mean slowdown", amount(s.MeanBoundedSlowdown), "bounded at 10 s"},
	}
	if s.OverNoJob() { // a mean of none is not 0
		tiles = tiles[:3]
	} else if s.Version > 0 {
		tiles = slices.Insert(tiles, 4, tile{"Median wait", duration(s.MedianWait), "90% within " + duration(s.P90Wait)})
	}
	if s.Partial {
		tiles = r.partialTiles(tiles)
	}
	if log := s.Recorded; log != nil && log.WaitError != nil {
		tiles = append(tiles, tile{"Wait against the log", change(*log.WaitError), "recorded " + duration(log.MeanWait)})
	}
	if s.Grows+s.Shrinks > 0 {
		tiles = append(tiles, tile{"Resizes", amount(float64(s.Grows + s.Shrinks)), units.Count(s.Grows, "grow") + ", " + units.Count(s.Shrinks, "shrink")})
	}
	if c := s.Classification; c != nil {
		tiles = append(tiles, tile{"Speed-up", amount(c.Speedup) + "×", "at most " + amount(c.MaxSpeedup) + "×"})
	}
	return tiles
}

// partialTiles sets what a run left undone before the tiles of the jobs that ended.
func (r *run) partialTiles(ended []tile) []tile {
	s := &r.summary
	var tiles []tile
	if s.StoppedAt > 0 { // the first release did not say
		tiles = append(tiles, tile{"Stopped after", duration(s.StoppedAt), "of virtual time"})
	}
	tiles = append(tiles, tile{"Unfinished jobs", amount(float64(s.Unfinished)), "queued or running then"})
	if s.Jobs == 0 {
		return tiles
	}
	ended[0].Name = "Ended jobs"
	return append(tiles, ended...)
}
