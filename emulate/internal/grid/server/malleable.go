package server

import (
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// A malleable command is resized between two attempts. The state that one saves
// is in the ledger before the next begins, and until then the job is simply queued.
// So a resize adds no state from which a restart would have to recover.

func (g *grid) heardSuspend(e *protocol.Envelope, m *protocol.Suspend) {
	if p := g.passage(m.Job); p != nil && !p.over && e.To == protocol.Workers && m.Attempt == p.attempt {
		g.suspend(p.job)
	}
}

// suspend asks the processes of a malleable command, if it has any, to save their state.
func (g *grid) suspend(j *api.Job) {
	if !j.Resumable() || j.State != api.Running || j.Suspending {
		return
	}
	j.Suspending = true
	g.book.touch(j)
	g.alert(j)
}

func hasSaved(p api.Part) bool { return p.Result.Saved != nil }

// keepSaved ends an attempt whose processes have all reported, and some with their
// state. The job's runner, if this epoch has one, then starts the next.
func (g *grid) keepSaved(j *api.Job) {
	var saved []api.Result
	for _, part := range j.Parts {
		if !hasSaved(part) {
			const reason = "some of its processes saved their state, and others ended for good"
			g.conclude(j, api.Verdict{State: protocol.Failed, Reason: reason, ExitCode: api.ExitOther})
			return
		}
		saved = append(saved, *part.Result)
	}
	j.Saved = saved
	if p := g.door.inside[j.ID]; p != nil && !p.over {
		g.door.report(p, api.Verdict{State: protocol.Suspended})
		g.door.queued[j.ID] = p
	}
	g.requeue(j, "it saved its state at an adaptation point")
}

// recallRelaunched cancels a malleable command that is launched after its stay is
// over. Its runner halted it just as it ended, and so has missed the verdict.
func (d *door) recallRelaunched(p *passage) {
	if p != nil && p.job.Resumable() {
		d.tell(protocol.Users, p.job.Spec.To, &protocol.Cancel{Job: p.job.ID.InTrace()})
		d.stirred = true
	}
}
