// Package emulated emulates the nodes of one cluster: they stage files, compute,
// kill at the walltime, fail and recover, and give tasks their results. It does
// not know the queue.
package emulated

import (
	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/alarm"
	"github.com/gridstage/gridstage/protocol"
)

// Register adds the emulated site to r.
func Register(r *actors.Registry) {
	r.Messages(&protocol.Start{}, &protocol.Kill{}, &protocol.Fail{}, &protocol.Repair{}, &protocol.Upgrade{},
		&protocol.Done{}, &protocol.Warned{}, &protocol.Trouble{}, &alarm.Ring{})
	actors.Register(r, newSite)
}

type site struct {
	config *protocol.SiteConfig
	batch  protocol.Address

	// failures and numerics begin as those of config. nodeChanges are the post-dated
	// messages that tell of the failures.
	failures    []protocol.Failure
	nodeChanges []actors.Ticket
	numerics    *protocol.Numerics

	posted posted

	live map[runID]liveRun

	staging staging
	ahead   staging // only kept for its memory
	// foreseen is the post-dated Done of the staged runs that will end next.
	foreseen actors.Ticket
	alarm    alarm.Alarm
}

type runID struct {
	job     protocol.JobID
	attempt int
}

func newSite(ctx actors.Context, config *protocol.SiteConfig) (actors.Actor, error) {
	s := &site{
		config:   config,
		batch:    protocol.BatchAddress(config.Name),
		failures: config.Failures,
		numerics: config.Numerics,
		staging:  newStaging(config.Bandwidth),
	}
	s.postFailures(ctx, nil)
	s.postUpgrades(ctx)
	return s, nil
}

func (s *site) Receive(ctx actors.Context, _ protocol.Address, msg protocol.Message) error {
	exits := s.catchUp(ctx)
	switch m := msg.(type) {
	case *protocol.Start:
		for i := range m.Runs {
			s.start(ctx, &m.Runs[i])
		}
	case *protocol.Kill:
		id := runID{m.Job, m.Attempt}
		ctx.Withdraw(s.posted.take(id, ctx.Now()))
		s.staging.remove(id)
		s.stopLive(ctx, id)
	case *protocol.Done:
		for _, exit := range m.Exits {
			if s.stopLive(ctx, runID{exit.Job, exit.Attempt}) {
				exits = append(exits, exit)
			}
		}
	case *protocol.Fail:
		s.fail(ctx, m)
	case *protocol.Repair:
		s.repair(ctx, m)
	case *protocol.Upgrade:
		s.upgrade(ctx, m)
	case *alarm.Ring:
	default:
		return actors.Unexpected(msg)
	}
	// What has just started may take no time.
	exits = appendExits(exits, s.staging.advance(ctx.Now()))
	if len(exits) > 0 {
		ctx.Send(s.batch, &protocol.Done{Exits: exits})
	}
	s.foresee(ctx)
	return nil
}

// maxForeseen is the number of staged runs at which looking ahead, at every
// message, comes to cost more than the rounds that it saves.
const maxForeseen = 256

// foresee post-dates the next end of staged runs, and sets the alarm for the one
// after. The first mostly brings a Start, so the alarm seldom rings, and a
// transfer costs no round of its own.
func (s *site) foresee(ctx actors.Context) {
	if s.staging.len() > maxForeseen {
		s.alarm.Set(ctx, s.staging.next())
		return
	}
	s.ahead.copy(&s.staging)
	at, ended := s.ahead.nextExits(protocol.Never)
	if ended != nil {
		s.foreseen = ctx.SendAt(at, s.batch, &protocol.Done{Exits: appendExits(nil, ended)})
	}
	at, _ = s.ahead.nextExits(protocol.Never)
	s.alarm.Set(ctx, at)
}

// catchUp moves staging to now, and returns the exits that nobody has been told
// of. What was foreseen for later may not hold any more.
func (s *site) catchUp(ctx actors.Context) []protocol.Exit {
	at, ended := s.staging.nextExits(ctx.Now())
	if at == s.foreseen.At {
		_, ended = s.staging.nextExits(ctx.Now())
	}
	ctx.Withdraw(s.foreseen)
	s.foreseen = actors.Ticket{}
	exits := appendExits(nil, ended)
	return appendExits(exits, s.staging.advance(ctx.Now()))
}

// start begins a run. Without files its end is known at once, so the site
// post-dates it and needs no round of its own then.
func (s *site) start(ctx actors.Context, run *protocol.Run) {
	if run.Script != nil && run.Script.Live {
		s.startLive(ctx, run)
		return
	}
	exit := protocol.Exit{Job: run.Job, Attempt: run.Attempt, State: protocol.Succeeded}
	computing, output := run.Duration(run.Nodes.Len(), s.config.Speed), run.StageOut
	switch {
	case run.Walltime > 0 && computing > run.Walltime:
		computing, output, exit.State = min(computing, run.Walltime+run.Overrun), 0, protocol.WalltimeReached
	case run.Fails:
		exit.State, exit.Reason = protocol.Failed, "its workload says that it fails"
	case run.Task != nil && s.numerics != nil:
		exit.Result = s.numerics.Result(run.Job, run.Task.ID, ctx.Now())
	}
	if run.StageIn > 0 || output > 0 {
		s.staging.add(&stagedRun{exit: exit, computing: computing, output: output}, run.StageIn)
		return
	}
	// One allocation holds both, since the message is long out of the cache when it is read.
	var done struct {
		protocol.Done
		exit [1]protocol.Exit
	}
	done.exit[0], done.Exits = exit, done.exit[:]
	s.posted.add(runID{run.Job, run.Attempt}, ctx.SendAt(ctx.Now().Add(computing), s.batch, &done.Done), ctx.Now())
}

// Inspect implements actors.Inspector. It shows the staged runs as of the last
// message; the site keeps nothing of the others but the tickets of their ends.
func (s *site) Inspect() any {
	return struct {
		Input     []protocol.JobID `json:"staging_in"`
		Computing []protocol.JobID `json:"computing"`
		Output    []protocol.JobID `json:"staging_out"`
	}{s.staging.input.transfers.jobs(), s.staging.computing.jobs(), s.staging.output.transfers.jobs()}
}
