package replay

import (
	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// commands holds what a record tells of each job that users gave a command.
type commands map[protocol.JobID]*command

type command struct {
	attempts         []attempt
	ended, cancelled bool

	// The attempt of this number has run since that time, if running is set.
	running bool
	attempt int
	since   protocol.Time
}

// An attempt is one run of a command to its end.
type attempt struct {
	took protocol.Duration
	exit protocol.Exit
}

// launched notes the first Launch of each attempt. Like exited, it does nothing for a
// nil command, such as that of a job from an earlier epoch.
func (c *command) launched(now protocol.Time, attempt int) {
	if c != nil && attempt != c.attempt {
		c.running, c.attempt, c.since = true, attempt, now
	}
}

func (c *command) exited(now protocol.Time, exit protocol.Exit) {
	if c == nil || !c.running || exit.Attempt != c.attempt {
		return
	}
	c.running = false
	if exit.State != protocol.Declined { // a worker that declines has not run it
		c.attempts = append(c.attempts, attempt{now.Sub(c.since), exit})
	}
}

// next returns how the command's n-th run goes, counting from 0. It returns false for
// one that runs until its recorded cancellation comes.
func (c *command) next(n int) (attempt, bool) {
	switch {
	case n < len(c.attempts):
		return c.attempts[n], true
	case c.cancelled:
		return attempt{}, false
	case len(c.attempts) > 0:
		return c.attempts[len(c.attempts)-1], true
	}
	return attempt{exit: protocol.Exit{State: protocol.Killed, Reason: "it never ran in the record, so its time is unknown"}}, true
}

// workers is the port that stands for real workers in an Emulation.
type workers struct {
	commands commands
	jobs     map[protocol.JobID]*emulatedJob
}

type emulatedJob struct {
	// finished counts the runs before the latest, without those that were killed.
	finished int
	attempt  int
	// done holds the post-dated end of the latest run, for each of its sites.
	done map[protocol.Address]actors.Ticket
}

func newWorkers(c commands) *workers {
	return &workers{commands: c, jobs: map[protocol.JobID]*emulatedJob{}}
}

// Receive implements actors.Actor.
func (w *workers) Receive(ctx actors.Context, site protocol.Address, msg protocol.Message) error {
	switch m := msg.(type) {
	case *protocol.Launch:
		w.launch(ctx, site, m)
	case *protocol.Kill:
		if job := w.jobs[m.Job]; job != nil && job.attempt == m.Attempt {
			ctx.Withdraw(job.done[site])
			delete(job.done, site)
		}
	default:
		return actors.Unexpected(msg)
	}
	return nil
}

func (w *workers) launch(ctx actors.Context, site protocol.Address, m *protocol.Launch) {
	job := w.jobs[m.Job]
	if job == nil {
		job = &emulatedJob{attempt: m.Attempt, done: map[protocol.Address]actors.Ticket{}}
		w.jobs[m.Job] = job
	}
	if job.attempt != m.Attempt {
		if len(job.done) > 0 {
			job.finished++
		}
		job.attempt = m.Attempt
		clear(job.done)
	}
	run, ends := w.commands[m.Job].next(job.finished)
	if _, posted := job.done[site]; posted || !ends {
		return
	}
	run.exit.Job, run.exit.Attempt = m.Job, m.Attempt
	job.done[site] = ctx.SendAt(ctx.Now().Add(run.took), site, &protocol.Done{Exits: []protocol.Exit{run.exit}})
}
