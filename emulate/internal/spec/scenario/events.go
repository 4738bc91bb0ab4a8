package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

// Event is something that happens to the grid at a set time.
type Event struct {
	yamldoc.Place
	Time protocol.Time `yaml:"at"`
	// Cancel is a job's id. That of a workload's job is WORKLOAD!ID, or the id
	// alone if the scenario has no other jobs.
	Cancel  string   `yaml:"cancel"`
	Fail    *Fail    `yaml:"fail"`
	Upgrade *Upgrade `yaml:"upgrade"`
	Trouble
	// For is how long a failure lasts. Without it, the failure is permanent.
	For protocol.Duration `yaml:"for"`

	cancelled protocol.JobID
}

// Fail names the nodes that fail: some of a site, counted from 0, or all.
type Fail struct {
	yamldoc.Place
	Site  string           `yaml:"site"`
	Nodes protocol.NodeSet `yaml:"nodes"`
}

func (s *Scenario) checkEvents() error {
	s.cancels = map[protocol.JobID][]protocol.Time{}
	for i := range s.Events {
		if err := s.addEvent(&s.Events[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scenario) addEvent(e *Event) error {
	troubles := countKeys(e.Place, troubleKeys...)
	switch {
	case !e.Has("at"):
		return e.At("at").Errorf("an event needs its time, such as at: 50s")
	case countKeys(e.Place, "cancel", "fail", "upgrade")+troubles != 1:
		return e.At("cancel").Errorf("an event needs exactly one of cancel, fail and upgrade, or of %s", strings.Join(troubleKeys, ", "))
	case troubles == 1:
		return s.addTrouble(e)
	}
	if err := checkModifiers(e.Place, e.For); err != nil {
		return err
	}
	switch {
	case e.Fail != nil:
		return s.addFailure(e)
	case e.Upgrade != nil:
		return s.checkUpgrade(e.Upgrade)
	}
	s.addCancel(e)
	return nil
}

// checkModifiers checks the keys by and for of an event that is no Trouble.
func checkModifiers(event yamldoc.Place, length protocol.Duration) error {
	switch {
	case event.Has("by"):
		return errStrayBy(event)
	case event.Has("for") && (!event.Has("fail") || length == 0):
		return event.At("for").Errorf("for is the length of a failure, and must be positive")
	}
	return nil
}

// addCancel plans the cancellation of a job, or of all the jobs of an array.
func (s *Scenario) addCancel(e *Event) {
	ids := []protocol.JobID{s.jobID(e.Cancel)}
	workload, name := ids[0].Split()
	if workload == inlineWorkload && s.jobs[name].ids != nil {
		ids = s.jobs[name].ids
	}
	e.cancelled = ids[0] // the others are submitted with it
	for _, id := range ids {
		s.cancels[id] = append(s.cancels[id], e.Time)
	}
}

// jobID returns the job that a user means by name.
func (s *Scenario) jobID(name string) protocol.JobID {
	prefix, _, qualified := strings.Cut(name, "!")
	named := func(w Workload) bool { return w.Name == prefix }
	if qualified && (prefix == inlineWorkload || slices.ContainsFunc(s.Workloads, named)) {
		return protocol.JobID(name)
	}
	if len(s.Jobs) == 0 && len(s.Workloads) == 1 {
		return protocol.NewJobID(s.Workloads[0].Name, name)
	}
	return protocol.NewJobID(inlineWorkload, name)
}

func (s *Scenario) addFailure(e *Event) error {
	nodes, err := s.nodesOf(e.Fail)
	if err != nil {
		return err
	}
	failure := protocol.Failure{Nodes: nodes, At: e.Time, Until: protocol.Never}
	if e.For > 0 {
		failure.Until = e.Time.Add(e.For)
	}
	site := s.sitesByName[e.Fail.Site]
	site.Failures = append(site.Failures, failure)
	return nil
}

// nodesOf returns the computing nodes that a failure names, by their numbers across the grid.
func (s *Scenario) nodesOf(f *Fail) (protocol.NodeSet, error) {
	site, err := s.site(f.At("site"), f.Site)
	if err != nil {
		return nil, err
	}
	if f.Nodes == nil {
		return site.Computing(), nil
	}
	var nodes protocol.NodeSet
	for _, r := range f.Nodes {
		if r[1] >= site.Nodes {
			return nil, f.At("nodes").Errorf("site %q has no node %d; its nodes are 0-%d", site.Name, r[1], site.Nodes-1)
		}
		nodes = append(nodes, [2]int{site.FirstNode + r[0], site.FirstNode + r[1]})
	}
	return site.Computing().Intersect(nodes), nil
}

// CheckCancels checks that each cancelled job exists by then. That costs a pass over
// the feeds of a scenario that cancels any. Check calls it if it has the logs.
func (s *Scenario) CheckCancels(feeds []Feed) error {
	if len(s.cancels) == 0 {
		return nil
	}
	submits := map[protocol.JobID]protocol.Time{}
	for _, feed := range feeds {
		for job, err := range feed.Jobs {
			if err != nil {
				return err
			}
			if s.cancels[job.ID] != nil {
				submits[job.ID] = job.Submit
			}
			if len(submits) == len(s.cancels) {
				break
			}
		}
	}
	for _, e := range s.Events {
		submit, found := submits[e.cancelled]
		switch {
		case e.cancelled == "":
		case !found:
			return e.At("cancel").Errorf("there is no job %q to cancel; %s", e.Cancel, s.whyNoJob(e.cancelled))
		case e.Time < submit:
			return e.At("at").Errorf("job %q is cancelled at %v, before it is submitted at %v", e.Cancel, e.Time, submit)
		}
	}
	return nil
}

// Cancels returns the times at which a job is cancelled.
func (s *Scenario) Cancels(id protocol.JobID) []protocol.Time { return s.cancels[id] }

// whyNoJob gives the likely cause if no feed has a job.
func (s *Scenario) whyNoJob(id protocol.JobID) string {
	name, _ := id.Split()
	for _, w := range s.Workloads {
		if w.Name == name && w.Limit > 0 {
			return fmt.Sprintf("workload %q is limited to %s", name, units.Count(w.Limit, "job"))
		}
	}
	return "name a workload's job as WORKLOAD!ID"
}
