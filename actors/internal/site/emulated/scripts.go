package emulated

import (
	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// A liveRun lasts as long as a real process, of whose end the world tells.
type liveRun struct {
	// Both are post-dated, if the run has a walltime.
	timeout, warning actors.Ticket
}

func (s *site) startLive(ctx actors.Context, run *protocol.Run) {
	var live liveRun
	if run.Walltime > 0 {
		deadline := ctx.Now().Add(run.Walltime)
		exit := protocol.Exit{Job: run.Job, Attempt: run.Attempt, State: protocol.WalltimeReached}
		live.timeout = ctx.SendAt(deadline.Add(run.Overrun), s.batch, &protocol.Done{Exits: []protocol.Exit{exit}})
		if run.Script.Warning > 0 {
			live.warning = ctx.SendAt(deadline.Add(-run.Script.Warning), protocol.Users, &protocol.Warned{Job: run.Job, Attempt: run.Attempt})
		}
	}
	if s.live == nil {
		s.live = map[runID]liveRun{}
	}
	s.live[runID{run.Job, run.Attempt}] = live
}

// stopLive forgets a run, and reports whether it was live until now.
func (s *site) stopLive(ctx actors.Context, id runID) bool {
	live, ok := s.live[id]
	if !ok {
		return false
	}
	delete(s.live, id)
	ctx.Withdraw(live.timeout)
	ctx.Withdraw(live.warning)
	return live.timeout == actors.Ticket{} || live.timeout.At > ctx.Now()
}
