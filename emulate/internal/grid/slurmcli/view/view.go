// Package view has the stand-in's commands that only read: squeue, sacct, sinfo, sshare,
// sacctmgr and scontrol show. Each asks the grid for facts, selects among them, and prints
// them as Slurm would. A command's fields are in a table, in a file of their own.
package view

import (
	"bufio"
	"context"
	"errors"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/client"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// failed ends a command that has printed its error.
const failed = command.Exit(1)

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

// isRefusal reports whether err is the grid's refusal with that code.
func isRefusal(err error, code standin.Code) bool {
	refusal, ok := errors.AsType[*standin.Refusal](err)
	return ok && refusal.Code == code
}

// noDatabase prints the lines with which every command begins that finds accounting down,
// and then the command's own.
func (s *session) noDatabase(overview *standin.Overview, more ...string) error {
	s.Errorf("slurm_persist_conn_open_without_init: failed to open persistent connection to host:%s:6819: Connection refused",
		overview.Owner.Host)
	s.Errorf("Sending PersistInit msg: Connection refused")
	for _, line := range more {
		s.Errorf("%s: Connection refused", line)
	}
	return failed
}

// clusters returns those that a value of --clusters names, or without one the default.
// Slurm looks the names up in its database, so they need accounting to be up.
func (s *session) clusters(overview *standin.Overview, names []string) ([]*standin.Cluster, error) {
	if len(names) == 0 {
		return []*standin.Cluster{&overview.Clusters[0]}, nil
	}
	if overview.AccountingDown {
		return nil, s.noDatabase(overview, "Sending PersistInit msg", "DBD_GET_CLUSTERS failure")
	}
	clusters := clustersNamed(overview, names)
	for _, name := range names {
		if len(clustersNamed(overview, []string{name})) == 0 {
			s.Errorf("No cluster '%s' known by database.", name)
		}
	}
	if len(clusters) == 0 {
		s.Errorf("'%s' can't be reached now, or it is an invalid entry for --cluster.  Use 'sacctmgr list clusters' to see available clusters.",
			strings.Join(names, ","))
		return nil, failed
	}
	return clusters, nil
}

// clustersNamed returns the clusters that have one of the names, which may be "all".
func clustersNamed(overview *standin.Overview, names []string) (clusters []*standin.Cluster) {
	for i := range overview.Clusters {
		if hasFold(names, "all") || hasFold(names, overview.Clusters[i].Name) {
			clusters = append(clusters, &overview.Clusters[i])
		}
	}
	return clusters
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

// userNamed returns the name of a user who is given by name or by number, and whether the
// machine or the grid knows them. A user of the background load may be known to neither
// before one of their jobs has ended.
func userNamed(overview *standin.Overview, given string) (name string, known bool) {
	if given == overview.Owner.User || given == strconv.Itoa(overview.Owner.UID) {
		return overview.Owner.User, true
	}
	for _, cluster := range overview.Clusters {
		for _, member := range cluster.Accounting.Members {
			known = known || member.User == given
		}
		for _, usage := range cluster.Usage {
			known = known || usage.User == given
		}
	}
	if known {
		return given, true
	}
	if account, err := user.LookupId(given); err == nil {
		return account.Username, true
	}
	_, err := user.Lookup(given)
	return given, err == nil || isNumber(given)
}

// usersNamed applies userNamed to a list, and also returns those that are not known.
func usersNamed(overview *standin.Overview, given []string) (names, strangers []string) {
	for _, word := range given {
		name, known := userNamed(overview, word)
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
