package dashboard

import (
	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/protocol"
)

// A grid is what the messages have told so far. Each changes it in a time that
// does not depend on how many jobs there are.
type grid struct {
	domains map[string]string // by site
	jobs    *jobstate.Tracker

	// These outlive an epoch.
	ended      map[protocol.State]int
	recent     []jobView           // the jobs that ended last
	classified protocol.Classified // without its pairs
}

const recentJobs = 20

func newGrid(domains map[string]string) *grid {
	g := &grid{domains: domains, ended: map[protocol.State]int{}}
	g.jobs = jobstate.New(jobstate.Config{Progress: true, OnEvent: g.onEvent})
	return g
}

var classifiedKind = (*protocol.Classified)(nil).Kind()

func (g *grid) follow(e *protocol.Envelope) error {
	if e.Kind != classifiedKind {
		return g.jobs.Apply(e)
	}
	m, err := protocol.Open[protocol.Classified](e)
	if err == nil && m.Batch != "" { // without a batch, it only answers a question
		g.classified = protocol.Classified{Batch: m.Batch, Classes: m.Classes}
	}
	return err
}

func (g *grid) onEvent(e *jobstate.Event) error {
	if e.Kind != jobstate.Ended {
		return nil
	}
	g.ended[e.Outcome.State]++
	if len(g.recent) == recentJobs {
		g.recent = g.recent[1:]
	}
	view := viewJob(e.Job)
	view.State, view.Why = string(e.Outcome.State), e.Outcome.Reason
	g.recent = append(g.recent, view)
	return nil
}
