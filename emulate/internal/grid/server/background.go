package server

import (
	"context"
	"strings"
	"sync"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/protocol"
)

// listedBackground is the most background jobs that an answer has.
const listedBackground = 10_000

// background follows the jobs of the scenario's own workloads, of which the state
// knows nothing. It only shows them, so it has a lock of its own.
type background struct {
	mu      sync.Mutex
	tracker *jobstate.Tracker
	jobs    map[*jobstate.Job]*backgroundJob
	// runningOn counts the jobs by site. One that spans sites counts at each.
	runningOn map[string]int
}

// A backgroundJob is what the tracker does not keep of an open job.
type backgroundJob struct {
	submitted, started api.Stamp
	// countedOn are the sites whose runningOn has the job.
	countedOn []string
}

func newBackground() *background {
	b := new(background)
	b.reset()
	return b
}

// reset is for a new epoch.
func (b *background) reset() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.jobs, b.runningOn = map[*jobstate.Job]*backgroundJob{}, map[string]int{}
	b.tracker = jobstate.New(jobstate.Config{Progress: true, OnEvent: b.onEvent, Follow: func(id protocol.JobID) bool {
		workload, _ := id.Split()
		return workload != api.Workload
	}})
}

func (b *background) hear(e *protocol.Envelope) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.tracker.Apply(e)
}

func (b *background) onEvent(e *jobstate.Event) error {
	if e.Job == nil {
		return nil
	}
	j := b.jobs[e.Job]
	if j == nil {
		j = &backgroundJob{submitted: api.Now()}
		b.jobs[e.Job] = j
	}
	for _, site := range j.countedOn {
		b.runningOn[site]--
	}
	j.countedOn = j.countedOn[:0]
	if e.Job.Phase == jobstate.Running {
		for _, held := range e.Job.Held {
			b.runningOn[held.Site]++
			j.countedOn = append(j.countedOn, held.Site)
		}
	}
	switch e.Kind {
	case jobstate.Started:
		j.started = api.Now()
	case jobstate.Ended:
		delete(b.jobs, e.Job)
	}
	return nil
}

// describe adds the load and the failed nodes to a status that lists the sites.
func (b *background) describe(status *api.Status) {
	b.mu.Lock()
	defer b.mu.Unlock()
	t := b.tracker
	status.Background = api.Load{Queued: t.Len() - t.Running(), Running: t.Running()}
	for i := range status.Sites {
		s := &status.Sites[i]
		s.Background = api.Load{Queued: t.Queued()[protocol.BatchAddress(s.Name)], Running: b.runningOn[s.Name]}
		if site := t.Site(s.Name); site != nil && !s.Real {
			s.Down = site.Down.Len()
		}
	}
}

// schedulerOf returns the one that has an open job, or "".
func (b *background) schedulerOf(id protocol.JobID) protocol.Address {
	b.mu.Lock()
	defer b.mu.Unlock()
	if job := b.tracker.Job(id); job != nil {
		return job.At
	}
	return ""
}

func (g *grid) listBackground(context.Context, api.Grant, *api.None) (*api.BackgroundJobs, error) {
	b, paused, list := g.load, g.Pacer.Pace().Paused, new(api.BackgroundJobs)
	b.mu.Lock()
	defer b.mu.Unlock()
	for job := range b.tracker.Jobs() {
		if len(list.Jobs) == listedBackground {
			break
		}
		row := api.BackgroundJob{
			ID: job.ID, State: api.Queued, Site: strings.Join(job.Sites(), ","), Reason: job.Why,
			Nodes: job.Nodes, Attempt: job.Attempt, Submitted: b.jobs[job].submitted,
		}
		if job.Phase == jobstate.Running {
			row.State, row.Nodes, row.Started = api.Running, job.Width(), b.jobs[job].started
		} else if paused {
			row.Reason = clockIsPaused
		}
		list.Jobs = append(list.Jobs, row)
	}
	list.More = b.tracker.Len() - len(list.Jobs)
	return list, nil
}
