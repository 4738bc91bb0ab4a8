package change

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/step"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmsite"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/emulate/internal/spec/slurmconf"
)

// These are real times, as tasks are real.
const (
	// killWait is how long tasks may outlive a request to end.
	killWait = 30 * time.Second
	// termWait is how long the grid's SIGTERM to a script may lag behind the news of its job's end.
	termWait = 2 * time.Second
)

// runStep runs the tasks, and returns the Exit that says how they have ended.
func (l *launcher) runStep(ctx context.Context, wish step.Wish) error {
	job := l.job.Job.ID
	claims, err := step.OpenClaims(filepath.Join(l.Dir, claimsFile), int64(job))
	if err != nil {
		return err
	}
	defer claims.Close()
	layout, err := l.place(ctx, wish, claims)
	if err != nil {
		return err
	}
	id, err := l.grid.StartStep(ctx, standin.StepStart{
		Job: job, Name: cmp.Or(l.line.Last("job-name"), filepath.Base(l.program[0])),
		NodeList: slurmconf.HostList(layout.Names()), Nodes: len(layout), Tasks: layout.Tasks(), CPUs: layout.CPUs(),
	})
	if code := standin.CodeOf(err); code == standin.Finished || code == standin.NotRunning {
		return l.cannotCreate(alreadyOver)
	}
	if err != nil {
		return l.cannotCreate(sentence(err))
	}
	l.stepped = true
	tasks, err := l.tasks(id, layout)
	if err != nil {
		return cmp.Or(l.grid.EndStep(ctx, id, standin.Exit{Code: 1}), err)
	}
	s := supervisor{launcher: l, id: id, layout: layout, group: step.Start(tasks), now: l.job.Now}
	ends := s.supervise(ctx)
	s.report(ends)
	exit := summarize(ends)
	if s.lost != nil {
		return s.lost
	}
	// A job that is over has ended its steps, and may be forgotten.
	if err := l.grid.EndStep(ctx, id, exit); err != nil && !s.aborted {
		return err
	}
	return command.Exit(statusOf(exit))
}

// A supervisor follows the tasks of a step, and passes on what the grid or the user wants of them.
type supervisor struct {
	*launcher
	id     standin.StepID
	layout step.Layout
	group  *step.Group
	// now is the date of the last news.
	now standin.Date
	// aborted is set once the step has been ended from outside, and lost if the grid is gone.
	aborted bool
	lost    error
	// warning is when the tasks get SIGTERM, and deadline when they are killed, if they are.
	warning, deadline <-chan time.Time
}

// news is an answer to a Watch.
type news struct {
	*standin.Watched
	err error
}

// supervise returns when all tasks have ended.
func (s *supervisor) supervise(ctx context.Context) (ends []step.End) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	updates := make(chan news)
	go s.follow(ctx, updates)
	for len(ends) < s.layout.Tasks() {
		select {
		case end := <-s.group.Ends:
			ends = append(ends, end)
			if len(ends) < s.layout.Tasks() {
				s.onEarlyEnd(end)
			}
		case update := <-updates:
			s.onNews(update)
		case interrupt := <-s.interrupts:
			signal, _ := interrupt.(syscall.Signal)
			s.onInterrupt(ctx, signal)
		case <-s.warning:
			s.group.Signal(syscall.SIGTERM)
		case <-s.deadline:
			s.abort(syscall.SIGKILL)
		}
	}
	return ends
}

// follow sends the news of the job, until it is over.
func (s *supervisor) follow(ctx context.Context, updates chan<- news) {
	watch := standin.Watch{Job: s.id.Job, State: standin.Running, Step: &s.id}
	for {
		watched, err := s.grid.Watch(ctx, watch)
		select {
		case updates <- news{watched, err}:
		case <-ctx.Done():
			return
		}
		if err != nil || s.isOver(watched) {
			return
		}
		watch.Seen += len(watched.Signals)
	}
}

func (s *supervisor) onNews(update news) {
	if update.err != nil {
		if standin.CodeOf(update.err) == "" {
			s.lost = update.err
		}
		s.abort(syscall.SIGKILL)
		return
	}
	s.now = update.Now
	for _, number := range update.Signals {
		switch signal := syscall.Signal(number); signal {
		case syscall.SIGKILL:
			s.abort(signal)
		case syscall.SIGTERM:
			s.sayCancelled()
			s.group.Signal(signal)
		default:
			s.group.Signal(signal)
		}
	}
	switch {
	case !s.isOver(update.Watched) || s.aborted:
	case s.own:
		s.abort(syscall.SIGTERM)
	default:
		// Within the job's script the tasks get SIGTERM from the grid, and many take a second one for an order to die.
		s.abort(0)
		s.warning = time.After(termWait)
	}
}

func (s *supervisor) onInterrupt(ctx context.Context, signal syscall.Signal) {
	switch {
	case signal == syscall.SIGUSR1 || signal == syscall.SIGUSR2:
		s.group.Signal(signal)
	case signal == syscall.SIGINT && s.options.Has("pty"): // the task has it from the terminal
	case signal == syscall.SIGTERM && !s.own && s.jobHasEnded(ctx):
		// The grid has sent it to all of the script's group, and the tasks may take their time.
		s.abort(0)
		s.warning = nil
	default:
		s.inform("forcing job termination")
		s.abort(syscall.SIGKILL)
	}
}

func (s *supervisor) jobHasEnded(ctx context.Context) bool {
	watched, err := s.grid.Watch(ctx, standin.Watch{Job: s.id.Job})
	return err != nil || s.isOver(watched)
}

// onEarlyEnd follows the end of a task while others go on.
func (s *supervisor) onEarlyEnd(end step.End) {
	grace := count(s.options, "wait")
	switch {
	case s.deadline != nil:
	case end.Failed() && s.options.Has("kill-on-bad-exit") && s.options.Last("kill-on-bad-exit") != "0":
		s.inform("launch/slurm: _step_signal: Terminating StepId=%s", s.name())
		s.sayCancelled()
		s.group.Signal(syscall.SIGTERM)
		s.deadline = time.After(killWait)
	case grace > 0:
		s.deadline = time.After(time.Duration(grace) * time.Second)
	}
}

// abort sends the tasks a signal, unless that is 0, and kills them later.
func (s *supervisor) abort(signal syscall.Signal) {
	if !s.aborted {
		s.inform("Job step aborted: Waiting up to 32 seconds for job step to finish.")
		s.sayCancelled()
		s.aborted, s.deadline = true, time.After(killWait)
	}
	s.group.Signal(signal)
}

func (s *supervisor) name() string { return fmt.Sprintf("%d.%d", s.id.Job, s.id.Number) }

func (s *supervisor) sayCancelled() {
	s.Linef("slurmstepd-%s: error: *** STEP %s ON %[1]s CANCELLED AT %[3]s ***", s.layout[0].Name, s.name(), slurmsite.FormatDate(s.now))
}

// report prints a line for the tasks of each node that have failed in the same way.
func (s *supervisor) report(ends []step.End) {
	slices.SortFunc(ends, func(a, b step.End) int { return a.Rank - b.Rank })
	type failure struct{ node, how string }
	var failures []failure
	ranks := map[failure][]string{}
	forced := false
	for _, end := range ends {
		if !end.Failed() {
			continue
		}
		signal := syscall.Signal(end.Signal)
		f := failure{end.Node, fmt.Sprintf("Exited with exit code %d", end.Code)}
		if signal != 0 {
			f.how = step.Capitalized(signal.String())
		}
		if ranks[f] == nil {
			failures = append(failures, f)
		}
		ranks[f] = append(ranks[f], "#"+strconv.Itoa(end.Rank))
		forced = forced || signal == syscall.SIGKILL || signal == syscall.SIGTERM
	}
	for _, f := range failures {
		noun := "task"
		if len(ranks[f]) > 1 {
			noun = "tasks"
		}
		// Ranks are joined as the numbers of hosts are.
		s.Errorf("%s: %s %s: %s", f.node, noun, strings.Trim(slurmconf.HostList(ranks[f]), "#[]"), f.how)
	}
	if forced && !s.aborted {
		s.inform("Force Terminated StepId=%s", s.name())
	}
}

// summarize returns the worst end of a task, with what all have used.
func summarize(ends []step.End) (all standin.Exit) {
	for _, end := range ends {
		if statusOf(end.Exit) > statusOf(all) {
			all.Code, all.Signal = end.Code, end.Signal
		}
		all.UserCPU += end.UserCPU
		all.SystemCPU += end.SystemCPU
		all.MaxRSS = max(all.MaxRSS, end.MaxRSS)
	}
	return all
}

// statusOf returns an exit status as a shell counts it.
func statusOf(exit standin.Exit) int {
	if exit.Signal != 0 {
		return 128 + exit.Signal
	}
	return exit.Code
}
