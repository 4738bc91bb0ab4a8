package replay

import (
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// WhatIf returns the recorded scenario under other settings, and feeds that give
// it the recorded submissions. Run them while r is open: with the engine, as a Fork,
// or, if they are of a standing grid, as an Emulation.
func (r *Recording) WhatIf(settings []yamldoc.Setting) (*scenario.Scenario, []scenario.Feed, error) {
	for _, s := range settings {
		switch s.Path[0] {
		case "workloads":
			return nil, nil, s.Value.Errorf("a replay keeps the recorded submissions, so %s would change nothing; use `run --set`", strings.Join(s.Path, "."))
		case "speed":
			return nil, nil, s.Value.Errorf("a replay has a pace of its own; use --speed")
		}
	}
	s, err := load.Restore(r.Header.Name, r.Header.Scenario, settings, r.Scenario.Registry)
	if err != nil {
		return nil, nil, err
	}
	if s, err = r.withSchedulersOfLogs(s); err != nil {
		return nil, nil, err
	}
	cast := map[protocol.Address]bool{}
	for _, m := range compile.Scenario(s, compile.Options{Standing: r.Header.Live}).Cast() {
		cast[m.Address] = true
	}
	feeds := s.Feeds()
	for i := range feeds {
		// The scenario's own jobs are in its text, where a setting may change them.
		if i == 0 && len(s.Jobs) > 0 {
			continue
		}
		if err := r.fill(&feeds[i], cast); err != nil {
			return nil, nil, err
		}
	}
	// The recorded events were checked, and a trace that ends early may lack their jobs.
	if slices.ContainsFunc(settings, func(s yamldoc.Setting) bool { return s.Path[0] == "events" || s.Path[0] == "jobs" }) {
		err = s.CheckCancels(feeds)
	}
	return s, feeds, err
}

// withSchedulersOfLogs gives s the grid schedulers that the recorded run had only
// because rows of its logs named them.
func (r *Recording) withSchedulersOfLogs(s *scenario.Scenario) (*scenario.Scenario, error) {
	for e, err := range r.Messages(0) {
		if err != nil {
			return nil, err
		}
		if e.Time > 0 || e.Step > 0 {
			break
		}
		if (e.To == protocol.Meta || e.To == protocol.Koala) && !r.Scenario.SubmitsTo(e.To) {
			s = s.AlsoSubmittingTo(e.To)
		}
	}
	return s, nil
}

// fill gives a feed its recorded jobs, and checks that each has somewhere to go.
func (r *Recording) fill(feed *scenario.Feed, cast map[protocol.Address]bool) error {
	source := protocol.SourceAddress(feed.Name)
	feed.Count, feed.Jobs = 0, func(yield func(protocol.Job, error) bool) {
		for e, err := range r.Messages(0) {
			if err == nil && (e.From != protocol.Loader || e.To != source) {
				continue
			}
			var page *protocol.Page
			if err == nil {
				page, err = protocol.Open[protocol.Page](e)
			}
			if err != nil {
				yield(protocol.Job{}, err)
				return
			}
			for _, job := range page.Jobs {
				if !yield(job, nil) {
					return
				}
			}
		}
	}
	for job, err := range feed.Jobs {
		if err != nil {
			return err
		}
		feed.Count++
		if !cast[job.To] {
			return badinput.Errorf("--set", 0, "job %s was submitted to %s, which these settings take away", job.ID, job.To)
		}
	}
	return nil
}
