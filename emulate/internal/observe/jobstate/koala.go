package jobstate

import "github.com/gridstage/gridstage/protocol"

// The messages between KOALA, its runners and the batch systems.

func (t *Tracker) placed(m *protocol.RunnerConfig) {
	if job := t.jobs[m.Job.ID]; job != nil {
		job.Parts, job.Why = m.Parts, ""
		t.move(job, job.At, Claiming)
		t.emit(Event{Kind: Placed, Job: job, Why: m.Why, Placement: &m.Placement})
	}
}

func (t *Tracker) moved(m *protocol.Moved) {
	if job := t.jobs[m.Job]; job != nil && m.Parts != nil {
		job.Parts = m.Parts
		t.emit(Event{Kind: Moved, Job: job, Why: m.Why, Placement: &m.Placement})
	}
}

func (t *Tracker) granted(m *protocol.Granted) {
	if job := t.jobs[m.Job]; job != nil {
		site := t.message.From.Name()
		t.take(job, site, m.Nodes)
		t.emit(Event{Kind: Granted, Job: job, Site: site, Nodes: m.Nodes, Expected: m.Ready})
	}
}

func (t *Tracker) started(m *protocol.Started) {
	if job := t.jobs[m.Job]; job != nil {
		job.Attempt, job.Why = m.Attempt, ""
		t.move(job, job.At, Running)
		t.emit(Event{Kind: Started, Job: job, Sizes: m.Sizes})
	}
}

func (t *Tracker) released(m *protocol.Release) {
	job, site := t.jobs[m.Job], t.message.To.Name()
	switch {
	case job == nil:
	case m.All:
		t.release(job, site, job.NodesOn(site), false)
	default:
		t.release(job, site, m.Nodes, true)
	}
}

func (t *Tracker) resized(m *protocol.Resized) {
	if job := t.jobs[m.Job]; job != nil {
		t.emit(Event{Kind: Resized, Job: job, Why: m.Why, Sizes: m.To, Resize: m})
	}
}

func (t *Tracker) requeue(m *protocol.Requeue) {
	if job := t.jobs[m.Job]; job != nil {
		job.Parts, job.Why = nil, m.Why
		t.move(job, job.At, Queued)
		t.emit(Event{Kind: Requeued, Job: job, Why: m.Why})
	}
}
