// Package view has the stand-in's commands that only read: squeue, sacct, sinfo, sshare,
// sacctmgr and scontrol show. Each asks the grid for facts, selects among them, and prints
// them as Slurm would. A command's fields are in a table, in a file of their own. A function
// builds each table, so that a process which is no such command does not pay for it.
package view

import (
	"bufio"
	"context"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/client"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/form"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// A session is a command's connection to the grid, and its buffered output.
type session struct {
	*command.Call
	grid *client.Client
	out  *bufio.Writer
	// dates prints dates as the user wants them. Its present is that of the last answer.
	dates dateStyle
}

// withSession connects to the grid for as long as do takes.
func withSession(ctx context.Context, c *command.Call, do func(*session) error) error {
	// The process is soon over, and a collection would take a sixth of a long listing's time.
	debug.SetGCPercent(800)
	grid, err := c.Dial(ctx)
	if err != nil {
		return err
	}
	defer grid.Close()
	s := &session{Call: c, grid: grid, out: bufio.NewWriterSize(c.Stdout, 64<<10), dates: newDateStyle(c)}
	defer s.flush()
	return do(s)
}

// line prints a line on standard output. Like Slurm's commands, it goes on if that fails.
func (s *session) line(text string) {
	_, _ = s.out.WriteString(text)
	_ = s.out.WriteByte('\n')
}

func (s *session) flush() { _ = s.out.Flush() }

func (s *session) overview(ctx context.Context) (*standin.Overview, error) {
	overview, err := s.grid.Slurm().Overview(ctx)
	if err == nil {
		s.dates.now = overview.Now
	}
	return overview, err
}

func (s *session) jobs(ctx context.Context, query standin.Query) (*standin.Listing, error) {
	listing, err := s.grid.Slurm().Jobs(ctx, query)
	if err == nil {
		s.dates.now = listing.Now
	}
	return listing, err
}

// iterate calls list once, or as --iterate says until it fails.
func (s *session) iterate(ctx context.Context, options command.Given, list func() error) error {
	if !options.Has("iterate") {
		return list()
	}
	pause, ok := form.Number(options.Last("iterate"))
	if !ok || pause == 0 {
		return s.Failf("--iterate=%s\n", options.Last("iterate"))
	}
	for {
		if err := list(); err != nil {
			return err
		}
		s.line("")
		s.flush()
		if err := api.Sleep(ctx, time.Duration(pause)*time.Second); err != nil {
			return err
		}
	}
}

// setting returns the value of a key of the cluster's slurm.conf, or "".
func setting(cluster *standin.Cluster, key string) string {
	for _, s := range cluster.Config {
		if strings.EqualFold(s.Key, key) {
			return s.Value
		}
	}
	return ""
}

// usersNamed applies command.UserNamed to a list, and also returns those that are not known.
func usersNamed(overview *standin.Overview, given []string) (names, strangers []string) {
	for _, word := range given {
		name, known := command.UserNamed(overview, word)
		names = append(names, name)
		if !known {
			strangers = append(strangers, name)
		}
	}
	return names, strangers
}

// withoutJobs returns those of the users who have none of the jobs.
func withoutJobs(users []string, jobs []standin.Job) []string {
	return slices.DeleteFunc(slices.Clone(users), func(name string) bool {
		return slices.ContainsFunc(jobs, func(j standin.Job) bool { return j.User == name })
	})
}
