package jobstate

import "github.com/gridstage/gridstage/protocol"

// progressHandlers holds, by kind of message, what Config.Progress adds.
var progressHandlers = map[string]func(*Tracker, *protocol.Envelope) error{}

func init() {
	register((*Tracker).batchConfig)
	register((*Tracker).realSiteConfig)
	register((*Tracker).nodesChanged)

	register((*Tracker).waiting)
	register((*Tracker).start)
	register((*Tracker).launch)
	register((*Tracker).kill)
	register((*Tracker).done)

	register((*Tracker).placed)
	register((*Tracker).moved)
	register((*Tracker).granted)
	register((*Tracker).started)
	register((*Tracker).released)
	register((*Tracker).resized)
	register((*Tracker).requeue)
}

func register[M any, P message[M]](handle func(*Tracker, P)) {
	progressHandlers[P(nil).Kind()] = func(t *Tracker, e *protocol.Envelope) error { return apply(t, e, handle) }
}

func (t *Tracker) submit(m *protocol.Submit) {
	for i := range m.Jobs {
		request := &m.Jobs[i]
		if job := t.jobs[request.ID]; job != nil {
			expected := protocol.Never
			if i < len(m.Expected) {
				expected = m.Expected[i]
			}
			job.Why = ""
			t.move(job, t.message.To, Queued)
			t.emit(Event{Kind: Sent, Job: job, Why: m.Why, Expected: expected})
		} else if t.follows(request.ID) {
			job := &Job{Job: request, At: t.message.To}
			t.add(job)
			t.emit(Event{Kind: Submitted, Job: job, Why: m.Why})
		}
	}
}

func (t *Tracker) ended(m *protocol.Ended) {
	for i := range m.Outcomes {
		outcome := &m.Outcomes[i]
		if job := t.jobs[outcome.Job]; job != nil {
			t.releaseAll(job)
			t.remove(job)
			job.Phase = Over
			t.emit(Event{Kind: Ended, Job: job, Why: outcome.Reason, Outcome: outcome})
		} else if t.follows(outcome.Job) {
			t.emit(Event{Kind: Unmatched, Why: outcome.Reason, Outcome: outcome})
		}
	}
}

func (t *Tracker) waiting(m *protocol.Waiting) {
	for i := range m.Jobs {
		wait := &m.Jobs[i]
		if job := t.jobs[wait.Job]; job != nil {
			job.Why = wait.Why
			t.emit(Event{Kind: Waiting, Job: job, Why: wait.Why, Wait: wait})
		}
	}
}

func (t *Tracker) start(m *protocol.Start) {
	if !isBatch(t.message.From) {
		return // a runner starts what it has been granted, and then sends Started
	}
	site := t.message.From.Name()
	for i := range m.Runs {
		run := &m.Runs[i]
		if job := t.jobs[run.Job]; job != nil {
			job.Attempt, job.Why = run.Attempt, ""
			t.move(job, job.At, Running)
			t.take(job, site, run.Nodes)
			t.emit(Event{Kind: Started, Job: job, Why: run.Why, Site: site, Nodes: run.Nodes})
		}
	}
}

func (t *Tracker) launch(m *protocol.Launch) {
	if job := t.jobs[m.Job]; job != nil {
		t.emit(Event{Kind: Launched, Job: job, Site: t.message.From.Name(), Nodes: m.Nodes, Launch: m})
	}
}

// kill ignores a runner's Kill, since the runner gives its reason to KOALA.
func (t *Tracker) kill(m *protocol.Kill) {
	job, site := t.jobs[m.Job], t.message.From.Name()
	switch {
	case job == nil:
	case t.message.To == protocol.Workers:
		t.emit(Event{Kind: Aborted, Job: job, Why: m.Why, Site: site, Attempt: m.Attempt})
	case isBatch(t.message.From) && job.Attempt == m.Attempt:
		t.releaseAll(job)
		job.Why = m.Why
		t.move(job, job.At, Queued)
		t.emit(Event{Kind: Killed, Job: job, Why: m.Why, Site: site, Attempt: m.Attempt})
	}
}

func (t *Tracker) done(m *protocol.Done) {
	if !isBatch(t.message.To) {
		return // a runner keeps its nodes until it sends Release
	}
	for i := range m.Exits {
		exit := &m.Exits[i]
		if job := t.jobs[exit.Job]; job != nil && job.Attempt == exit.Attempt {
			t.releaseAll(job)
		}
	}
}
