package jobstate

import (
	"sync"

	"github.com/gridstage/gridstage/protocol"
)

// handlers holds, by kind of message, what applies it to a Tracker.
type handlers map[string]func(*Tracker, *protocol.Envelope) error

// progressHandlers returns what Config.Progress adds.
var progressHandlers = sync.OnceValue(func() handlers {
	h := handlers{}
	register(h, (*Tracker).batchConfig)
	register(h, (*Tracker).realSiteConfig)
	register(h, (*Tracker).nodesChanged)
	register(h, (*Tracker).workerChanged)
	register(h, (*Tracker).waiting)
	register(h, (*Tracker).start)
	register(h, (*Tracker).launch)
	register(h, (*Tracker).kill)
	register(h, (*Tracker).done)
	register(h, (*Tracker).requeued)
	register(h, (*Tracker).returned)
	register(h, (*Tracker).placed)
	register(h, (*Tracker).moved)
	register(h, (*Tracker).granted)
	register(h, (*Tracker).started)
	register(h, (*Tracker).released)
	register(h, (*Tracker).resized)
	register(h, (*Tracker).requeue)
	return h
})

func register[M any, P message[M]](h handlers, handle func(*Tracker, P)) {
	h[P(nil).Kind()] = func(t *Tracker, e *protocol.Envelope) error { return apply(t, e, handle) }
}

func (t *Tracker) submit(m *protocol.Submit) {
	for i := range m.Jobs {
		request := &m.Jobs[i]
		if job := t.jobs[request.ID]; job != nil {
			t.sent(job, m, i)
		} else if t.follows(request.ID) {
			job := t.newJob()
			job.Job, job.At, job.EligibleAt = request, t.message.To, request.Submit
			if job.At == protocol.Holder {
				job.EligibleAt = protocol.Never
			}
			t.add(job)
			t.emit(Event{Kind: Submitted, Job: job, Why: m.Why})
		}
	}
}

// sent passes on an open job, which is the i-th of a Submit.
func (t *Tracker) sent(job *Job, m *protocol.Submit, i int) {
	expected := protocol.Never
	if i < len(m.Expected) {
		expected = m.Expected[i]
	}
	if job.At == protocol.Holder {
		job.EligibleAt = t.message.Time
	}
	job.Why = ""
	t.move(job, t.message.To, Queued)
	t.emit(Event{Kind: Sent, Job: job, Why: m.Why, Expected: expected})
}

func (t *Tracker) outlived(m *protocol.Outlived) {
	if t.jobs[m.Job.ID] != nil || !t.follows(m.Job.ID) {
		return
	}
	site := t.message.To.Name()
	job := &Job{Job: &m.Job, At: protocol.BatchAddress(site), Phase: Running, EligibleAt: m.Job.Submit, Attempt: m.Exit.Attempt}
	t.add(job)
	t.emit(Event{Kind: Outlived, Job: job, Site: site, Exit: &m.Exit})
}

func (t *Tracker) ended(m *protocol.Ended) {
	for i := range m.Outcomes {
		outcome := &m.Outcomes[i]
		if job := t.jobs[outcome.Job]; job != nil {
			t.releaseAll(job)
			t.remove(job)
			job.Phase = Over
			t.emit(Event{Kind: Ended, Job: job, Why: outcome.Reason, Outcome: outcome})
			t.discard(job)
		} else if t.follows(outcome.Job) {
			t.emit(Event{Kind: Unmatched, Why: outcome.Reason, Outcome: outcome})
		}
	}
}

func (t *Tracker) waiting(m *protocol.Waiting) {
	for i := range m.Jobs {
		wait := &m.Jobs[i]
		if job := t.jobs[wait.Job]; job != nil {
			job.Why = wait.Explain()
			t.emit(Event{Kind: Waiting, Job: job, Why: job.Why, Wait: wait})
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
			job.Attempt, job.Why, job.Shares = run.Attempt, "", run.Shares
			t.move(job, job.At, Running)
			t.take(job, site, run.Nodes)
			t.emit(Event{Kind: Started, Job: job, Why: run.Why, Site: site, Nodes: run.Nodes, Run: run})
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
		t.queueAgain(job, job.At, m.Why)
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

func (t *Tracker) requeued(m *protocol.Requeued) {
	if job := t.jobs[m.Job]; job != nil {
		t.queueAgain(job, job.At, m.Why)
		t.emit(Event{Kind: Requeued, Job: job, Why: m.Why})
	}
}

func (t *Tracker) returned(m *protocol.Returned) {
	for i := range m.Jobs {
		if job := t.jobs[m.Jobs[i].ID]; job != nil {
			t.queueAgain(job, t.message.To, m.Why)
			t.emit(Event{Kind: Returned, Job: job, Why: m.Why, Site: t.message.From.Name(), For: m.For})
		}
	}
}

func (t *Tracker) queueAgain(job *Job, at protocol.Address, why string) {
	t.releaseAll(job)
	job.Why, job.Shares = why, nil
	t.move(job, at, Queued)
}
