package replay

import (
	"context"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/run/session"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// An Emulation runs an epoch of a standing grid under other settings. Users and workers
// do what they did, but each command's end is sent when it has run as long as it once did.
type Emulation struct {
	// Notes say which jobs are left out or cut short.
	Notes []string

	recording *Recording
	scenario  *scenario.Scenario
	plan      *compile.Plan
	inputs    []session.Input
	commands  commands
	scripts   scripts
	// firstSchedulers holds where each job was submitted. A cancellation finds it from there.
	firstSchedulers map[protocol.JobID]protocol.Address
	// end is the time of the record's last message, and lastEnded that of the last end of a command.
	end, lastEnded protocol.Time
	inherited      int // jobs that an earlier epoch started
}

// Emulate prepares a run of s, which WhatIf has returned for an epoch.
func (r *Recording) Emulate(s *scenario.Scenario) (*Emulation, error) {
	m := &Emulation{
		recording: r, scenario: s, plan: compile.Scenario(s, compile.Options{Standing: true}),
		commands: commands{}, scripts: scripts{}, firstSchedulers: map[protocol.JobID]protocol.Address{},
	}
	if !r.Exact() {
		return nil, m.refuse("is of a release whose grid made decisions outside its actors")
	}
	if m.plan.FirstRealNode() > compile.Scenario(r.Scenario, compile.Options{}).FirstRealNode() {
		return nil, badinput.Errorf("--set", 0, "the emulated sites of an epoch cannot get more nodes, whose numbers its workers have")
	}
	for e, err := range r.Messages(0) {
		if err == nil {
			m.end, err = e.Time, m.read(e)
		}
		if err != nil {
			return nil, err
		}
	}
	m.trim()
	m.emulateScripts()
	m.followPipelines()
	return m, nil
}

func (m *Emulation) refuse(why string) error {
	return badinput.Errorf(m.recording.Path(), 0, "the epoch %s, so it cannot be emulated; "+
		"make it a log with `trace export --format swf`, and give that to `run --workload`", why)
}

// read takes from a message what the world outside did, or how long a command ran.
func (m *Emulation) read(e *protocol.Envelope) error {
	isInput := e.From.Outside() && !isPort(e.From) && (e.Time > 0 || !e.Spawn) // the plan has the first spawns
	startsScripts := len(m.scripts) > 0 && e.Kind == (*protocol.Start)(nil).Kind()
	if !isInput && !startsScripts && e.To != protocol.Workers && e.Kind != (*protocol.Ended)(nil).Kind() {
		return nil
	}
	msg, err := m.recording.decode(e)
	if err != nil {
		return err
	}
	if !m.scripts.read(e, msg) {
		return m.refuse("has a job that was requeued after its end, which other settings would move")
	}
	in := session.Input{At: e.Time, From: e.From, To: e.To, Message: msg, Spawn: e.Spawn}
	switch msg := msg.(type) {
	case *protocol.Launch:
		m.commands[msg.Job].launched(e.Time, msg.Attempt)
		return nil
	case *protocol.Done:
		for _, exit := range msg.Exits {
			m.commands[exit.Job].exited(e.Time, exit)
		}
		return nil
	case *protocol.Ended:
		for _, outcome := range msg.Outcomes {
			if c := m.commands[outcome.Job]; c != nil {
				c.ended, m.lastEnded = true, e.Time
			}
		}
	case *protocol.Outlived:
		m.inherited++
		return nil
	case *protocol.RealSiteConfig:
		for _, member := range m.plan.RealCast(msg.Name) {
			m.inputs = append(m.inputs, session.Input{At: e.Time, To: member.Address, Message: member.Config, Spawn: true})
		}
		return nil
	case *protocol.BatchConfig:
		return nil // the real site's cast has it
	case *protocol.Submit:
		err = m.noteJobs(e.To, msg.Jobs)
	case *protocol.Cancel:
		in.To = m.noteCancel(e.To, msg.Job)
	case *protocol.ClassifierConfig:
		return m.refuse("has a classified batch, whose runs depend on their results")
	}
	if isInput {
		m.inputs = append(m.inputs, in)
	}
	return err
}

func (m *Emulation) noteJobs(to protocol.Address, jobs []protocol.Job) error {
	for i := range jobs {
		job := &jobs[i]
		m.firstSchedulers[job.ID] = to
		if job.Command == nil {
			continue
		}
		if job.Request != nil && job.Request.Malleable != nil {
			return m.refuse("has a malleable command, whose time depends on its size")
		}
		m.commands[job.ID] = new(command)
	}
	return nil
}

// noteCancel returns where to send a cancellation that once went to a scheduler.
func (m *Emulation) noteCancel(to protocol.Address, job protocol.JobID) protocol.Address {
	if c := m.commands[job]; c != nil {
		c.cancelled = true
	}
	if first, known := m.firstSchedulers[job]; known {
		return first
	}
	return to
}

// trim deals with what the epoch's end has cut off.
func (m *Emulation) trim() {
	unstarted, cut := 0, 0
	cutOff := protocol.Exit{State: protocol.Killed, Reason: "the recorded epoch ended before it did"}
	for id, c := range m.commands {
		switch {
		case c.ended || c.cancelled:
		case c.running:
			c.attempts = append(c.attempts, attempt{m.end.Sub(c.since), cutOff})
			cut++
		case len(c.attempts) == 0:
			delete(m.commands, id)
			unstarted++
		default: // it was waiting for another attempt
			c.attempts = append(c.attempts, attempt{exit: cutOff})
			cut++
		}
	}
	m.inputs = slices.DeleteFunc(m.inputs, func(in session.Input) bool {
		switch msg := in.Message.(type) {
		case *protocol.Submit:
			msg.Jobs = slices.DeleteFunc(msg.Jobs, func(job protocol.Job) bool { return job.Command != nil && m.commands[job.ID] == nil })
			return len(msg.Jobs) == 0
		case *protocol.WorkerChanged, *protocol.SiteJoined:
			// Workers that left when all was done must stay for a slower schedule.
			return in.At > m.lastEnded && cut == 0
		}
		return false
	})
	note := func(n int, format string) {
		if n > 0 {
			m.Notes = append(m.Notes, fmt.Sprintf(format, units.Count(n, "command")))
		}
	}
	note(cut, "cut short %s that outlived the epoch")
	note(unstarted, "left out %s that never started")
	note(m.inherited, "left out %s that an earlier epoch started")
}

// Run is engine.Run for the emulation. The options must have the feeds that WhatIf returned.
func (m *Emulation) Run(ctx context.Context, o engine.Options) (*engine.Result, error) {
	o.Standing, o.RealSites = true, m.realSites()
	o.Feeds = slices.Clone(o.Feeds)
	for i, feed := range o.Feeds {
		// The last page of a background load reaches past the epoch.
		o.Feeds[i].Jobs = func(yield func(protocol.Job, error) bool) {
			for job, err := range feed.Jobs {
				if job.Submit > m.end || !yield(job, err) {
					return
				}
			}
		}
	}
	o.Rewire = func(c *session.Config) {
		c.Inputs, c.Ports = m.inputs, map[protocol.Address]actors.Actor{protocol.Workers: newWorkers(m.commands)}
	}
	return engine.Run(ctx, m.scenario, o)
}

func (m *Emulation) realSites() []results.Site {
	sites := m.recording.realSites()
	for i := range sites {
		sites[i].Policy = m.scenario.Batch.Policy
	}
	return sites
}
