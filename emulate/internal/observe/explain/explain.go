// Package explain tells a job's story from a trace. Every reason in it is one
// that an actor recorded, and every other statement is read off the messages. It
// runs no actor, and knows no policy.
package explain

import (
	"context"
	"fmt"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/protocol"
)

// Story is what happened to one job.
type Story struct {
	Job     protocol.JobID `json:"job"`
	Summary string         `json:"summary"`
	Events  []Event        `json:"events"`
	// Dates is a sentence with the job's times by the wall clock. Only a running grid has them.
	Dates string `json:"dates,omitempty"`
	// Cut says where a trace was cut short, if the job had not ended by then.
	Cut []string `json:"cut,omitempty"`
}

// Event is one or two sentences, and the actor whose message they come from.
type Event struct {
	Time protocol.Time `json:"time"`
	// Date is the time in the calendar of the run's log, if that has one.
	Date  string           `json:"date,omitempty"`
	Actor protocol.Address `json:"actor"`
	Text  string           `json:"text"`
}

// String returns the story as lines of text.
func (s *Story) String() string {
	width := 0
	for _, e := range s.Events {
		width = max(width, len(clockTime(e.Time)))
	}
	lines := []string{s.Summary, ""}
	if s.Dates != "" {
		lines = []string{s.Summary, s.Dates, ""}
	}
	for _, e := range s.Events {
		when := fmt.Sprintf("%*s", width, clockTime(e.Time))
		if e.Date != "" {
			when += "  " + e.Date
		}
		lines = append(lines, "  "+when+"  "+e.Text)
	}
	return strings.Join(lines, "\n")
}

// Job tells the story of a job or a job array, which is named with or without its workload.
// Traces is the trace of a run, or the segments of a standing grid, oldest first.
// They may still be growing.
func Job(ctx context.Context, name string, traces ...string) (*Story, error) {
	subject, err := find(ctx, name, traces)
	if err != nil {
		return nil, err
	}
	x := newExplainer(subject)
	for i, path := range traces {
		x.beginEpoch(subject.numbers[i])
		segment := trace.Series{Paths: []string{path}}
		for e, err := range segment.Messages(ctx, 0) {
			if err != nil {
				return nil, err
			}
			if err := x.read(e); err != nil {
				return nil, badinput.Errorf(path, 0, "at %v: %v", e.Time, err)
			}
		}
		if !x.hasEnded() {
			x.story.Cut = segment.Cut
		}
	}
	if x.array != nil && x.array.ended() {
		x.story.Events = append(x.story.Events, x.array.lastEnd)
	}
	title := string(x.id)
	if x.live {
		title = strings.TrimPrefix(title, submittedWorkload+"!")
	}
	x.story.Summary = fmt.Sprintf("Job %s %s.", title, x.renameJobs(x.summary()))
	return x.story, nil
}
