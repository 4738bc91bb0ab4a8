package replay

import (
	"cmp"
	"fmt"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/run/session"
	"github.com/gridstage/gridstage/protocol"
)

// scripts holds what a record tells of each job of the stand-in for Slurm.
type scripts map[protocol.JobID]*script

type script struct {
	// run is the latest, which began at since.
	run   *protocol.Run
	since protocol.Time
	// exited is the run that its process has ended, if it has ended one.
	exited *attempt
	ended  bool
}

// read takes from a message what it says of the stand-in's jobs. It reports false if it
// brings one back that had ended.
func (all scripts) read(e *protocol.Envelope, msg protocol.Message) bool {
	switch m := msg.(type) {
	case *protocol.Submit:
		for i := range m.Jobs {
			if all[m.Jobs[i].ID] != nil {
				return false
			}
			if m.Jobs[i].Script != nil {
				all[m.Jobs[i].ID] = new(script)
			}
		}
	case *protocol.Start:
		for i := range m.Runs {
			if s := all[m.Runs[i].Job]; s != nil {
				s.run, s.since = &m.Runs[i], e.Time
			}
		}
	case *protocol.Done:
		for _, exit := range m.Exits {
			if s := all[exit.Job]; s != nil && s.run != nil && s.run.Attempt == exit.Attempt {
				s.exited = &attempt{e.Time.Sub(s.since), exit}
			}
		}
	case *protocol.Ended:
		for _, outcome := range m.Outcomes {
			if s := all[outcome.Job]; s != nil {
				s.ended = true
			}
		}
	}
	return true
}

// emulate gives a job whose script has exited the time that this took. It keeps what the
// job was planned with as its walltime, so that no policy knows more than it did.
func (all scripts) emulate(job *protocol.Job) {
	s := all[job.ID]
	if s == nil || s.exited == nil {
		return
	}
	job.Script = &protocol.Script{Requeue: job.Script.Requeue}
	job.Walltime = cmp.Or(job.Walltime, s.run.Walltime, job.Runtime)
	// A script may have exited between its limit and its kill.
	job.Runtime, job.Fails = min(s.exited.took, job.Walltime), s.exited.exit.State != protocol.Succeeded
}

// emulateScripts replaces the stand-in's scripts by their times. A job that would else never
// end is cancelled where the record ends.
func (m *Emulation) emulateScripts() {
	var cancels []session.Input
	open := 0
	for job := range m.submitted {
		m.scripts.emulate(job)
		s := m.scripts[job.ID]
		if s == nil || s.ended && !job.Script.Live {
			continue
		}
		if !s.ended {
			open++
		}
		cancels = append(cancels, session.Input{At: m.end + 1, From: protocol.Users, To: protocol.Holder, Message: &protocol.Cancel{Job: job.ID}})
	}
	for _, in := range m.inputs {
		if amend, ok := in.Message.(*protocol.Amend); ok {
			for i := range amend.Jobs {
				m.scripts.emulate(&amend.Jobs[i])
			}
		}
	}
	m.inputs = append(m.inputs, cancels...)
	if open > 0 {
		m.Notes = append(m.Notes, fmt.Sprintf("cancelled %s of the stand-in for Slurm that the epoch left open", units.Count(open, "job")))
	}
}
