package replay

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/run/session"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// A Fork is a run of other settings that has the recorded past.
//
// The schedulers begin with their recorded configuration, and are sent the new one at
// the fork. All other actors have the new settings from the start, which suits events
// and jobs that come later. Whether the past has stayed the same is checked job by job.
type Fork struct {
	recording *Recording
	scenario  *scenario.Scenario
	at        protocol.Time
	cast      []compile.Member
	changes   []session.Input
}

// Fork prepares a run of s, which WhatIf has returned, that parts from the record at a time.
func (r *Recording) Fork(s *scenario.Scenario, at protocol.Time) (*Fork, error) {
	if r.Header.Live {
		return nil, badinput.Errorf("--at", 0, "an epoch of a standing grid cannot be forked; leave out --at to emulate all of it")
	}
	f := &Fork{recording: r, scenario: s, at: at, cast: compile.Scenario(s, compile.Options{}).Cast()}
	recorded, end, err := f.recordedConfigs()
	if err != nil {
		return nil, err
	}
	if at > end {
		return nil, badinput.Errorf("--at", 0, "the record ends at %v, before %v", end, at)
	}
	for i := range f.cast {
		member := &f.cast[i]
		configs := recorded[member.Address]
		if configs == nil {
			continue
		}
		f.changes = append(f.changes, configs[1:]...) // the record may itself be a fork
		if !sameMessage(configs[len(configs)-1].Message, member.Config) {
			f.changes = append(f.changes, session.Input{At: at, From: protocol.Operator, To: member.Address, Message: member.Config})
		}
		member.Config = configs[0].Message
	}
	return f, nil
}

func isScheduler(a protocol.Address) bool {
	return a.Role() == "batch" || a == protocol.Meta || a == protocol.Koala
}

// recordedConfigs returns the configurations that each scheduler had before the fork,
// and a time that the record reaches: its end, unless that is after the fork.
func (f *Fork) recordedConfigs() (configs map[protocol.Address][]session.Input, reached protocol.Time, err error) {
	configs = map[protocol.Address][]session.Input{}
	for e, err := range f.recording.Messages(0) {
		if err != nil {
			return nil, 0, err
		}
		reached = e.Time
		if reached >= f.at {
			break
		}
		if e.From != protocol.Operator || !isScheduler(e.To) {
			continue
		}
		config, err := f.recording.decode(e)
		if err != nil {
			return nil, 0, err
		}
		configs[e.To] = append(configs[e.To], session.Input{At: e.Time, From: e.From, To: e.To, Message: config})
	}
	return configs, reached, nil
}

func sameMessage(a, b protocol.Message) bool {
	left, errLeft := protocol.Encode(a)
	right, errRight := protocol.Encode(b)
	return errLeft == nil && errRight == nil && bytes.Equal(left, right)
}

// Run is engine.Run for the fork. The options must have the feeds that WhatIf returned.
func (f *Fork) Run(ctx context.Context, o engine.Options) (*engine.Result, error) {
	past := &forkPast{at: f.at, record: newRecord(f.recording.Reader, ""), jobs: newComparison()}
	defer past.record.stop()
	answers := newReplies(f.recording.Reader, f.at)
	defer answers.stop()

	o.PacedFrom, o.Observers = f.at, append(slices.Clip(o.Observers), past)
	o.Rewire = func(c *session.Config) {
		c.Cast, c.Inputs = f.cast, f.changes
		// A scheduler that the user has named again must hear the past, to know the queue.
		if !slices.ContainsFunc(c.Plan.External, func(e scenario.External) bool { return !e.Recorded }) {
			c.Ports = map[protocol.Address]actors.Actor{protocol.External: answers}
		}
	}
	result, err := engine.Run(ctx, f.scenario, o)
	if err == nil {
		err = past.reach(f.at)
	}
	if answers.missing != nil {
		return result, badinput.Errorf("--at", 0, "%v; name its command again with --set external=..., or set another policy", answers.missing)
	}
	if failure, ok := errors.AsType[*clock.Failure](err); ok && failure.From == protocol.Operator && failure.Time == f.at {
		return result, badinput.Errorf("--set", 0, "%s cannot take these settings at %v: %s", failure.Actor, f.at, failure.Cause)
	}
	return result, err
}

// forkPast observes a fork, and fails it if a job fares otherwise than recorded before
// the time of the fork.
type forkPast struct {
	at      protocol.Time
	record  *record
	jobs    *comparison
	checked bool
}

func (p *forkPast) Observe(step []protocol.Envelope) error {
	if err := p.reach(min(step[0].Time, p.at)); err != nil || p.checked {
		return err
	}
	return p.jobs.replayed.Observe(step)
}

// reach reads the record up to an instant that the fork has come to.
func (p *forkPast) reach(instant protocol.Time) error {
	if p.checked {
		return nil
	}
	err := p.record.load(nil)
	for err == nil && p.record.time() < instant {
		var messages []protocol.Envelope
		if messages, err = p.record.instant(); err == nil {
			err = p.jobs.recorded.Observe(messages)
		}
	}
	p.jobs.commit()
	if err != nil || instant < p.at {
		return err
	}
	p.checked = true
	if mismatch := p.jobs.mismatch(); mismatch != nil {
		return badinput.Errorf("--at", 0, "a fork can change policies, and events and jobs that come later; with these settings the time before %v changes too, and %v",
			p.at, mismatch)
	}
	return nil
}
