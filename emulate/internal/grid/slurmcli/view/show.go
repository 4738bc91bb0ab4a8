package view

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/emulate/internal/spec/slurmconf"
)

// ShowOptions are those of scontrol that bear on what it shows.
type ShowOptions struct {
	// Details counts how often they were asked for.
	Details         int
	OneLiner, Quiet bool
	// Cluster is empty for the default.
	Cluster string
}

// A showing is a call of scontrol show.
type showing struct {
	*session
	ShowOptions
	overview *standin.Overview
	cluster  *standin.Cluster
	// name is that of what is to be shown, or empty for all.
	name string
}

const noReservations = "No reservations in the system"

// shown has what scontrol can show, with the length of the shortest abbreviation. A row has
// offline if it needs no grid, and neither function if it is not modelled.
var shown = []struct {
	entity  string
	least   int
	show    func(*showing, context.Context) error
	offline func(c *command.Call, name string) error
}{
	{entity: "config", least: 1, show: (*showing).config},
	{entity: "jobs", least: 1, show: (*showing).jobs},
	{entity: "jobid", least: 1, show: (*showing).jobs},
	{entity: "nodes", least: 1, show: (*showing).nodes},
	{entity: "partitions", least: 2, show: (*showing).partitions},
	{entity: "partitionname", least: 2, show: (*showing).partitions},
	{entity: "steps", least: 2, show: (*showing).steps},
	{entity: "hostnames", least: 5, offline: showHostnames},
	{entity: "hostlist", least: 5, offline: showHostList(false)},
	{entity: "hostlistsorted", least: 9, offline: showHostList(true)},
	{entity: "reservations", least: 1, offline: showNone("Reservation", noReservations)},
	{entity: "licenses", least: 2, offline: showNone("License", "No licenses configured in Slurm.")},
	{entity: "federation", least: 2, offline: func(*command.Call, string) error { return nil }},
	{entity: "aliases", least: 2}, {entity: "assoc_mgr", least: 2}, {entity: "bbstat", least: 2}, {entity: "burstbuffer", least: 2},
	{entity: "daemons", least: 1}, {entity: "dwstat", least: 2}, {entity: "frontend", least: 2}, {entity: "slurmd", least: 2},
	{entity: "topology", least: 1},
}

// Show is scontrol show. The words are those that follow.
func Show(ctx context.Context, c *command.Call, options ShowOptions, words []string) error {
	if len(words) == 0 || len(words) > 2 {
		c.Linef("too %s arguments for keyword:show", pick(len(words) == 0, "few", "many"))
		return command.Failed
	}
	entity, name, _ := strings.Cut(words[0], "=")
	if len(words) == 2 {
		name = words[1]
	}
	for _, row := range shown {
		switch {
		case !command.Abbreviates(entity, row.entity, row.least):
			continue
		case row.offline != nil:
			return row.offline(c, name)
		case row.show == nil:
			return command.Unsupported("scontrol show " + row.entity)
		}
		return withSession(ctx, c, func(s *session) error {
			overview, err := s.overview(ctx)
			if err != nil {
				return err
			}
			clusters, err := s.Clusters(overview, splitList(options.Cluster))
			if err != nil {
				return err
			}
			return row.show(&showing{s, options, overview, clusters[0], name}, ctx)
		})
	}
	c.Linef("invalid entity:%s for keyword:show ", words[0])
	return command.Failed
}

// Ping is scontrol ping.
func Ping(ctx context.Context, c *command.Call) error {
	return withSession(ctx, c, func(s *session) error {
		overview, err := s.overview(ctx)
		if err == nil {
			s.line(controllerIsUp(overview))
		}
		return err
	})
}

func controllerIsUp(overview *standin.Overview) string {
	return "Slurmctld(primary) at " + overview.Owner.Host + " is UP"
}

// A paragraph is the lines that describe one thing.
type paragraph []string

func (p *paragraph) add(format string, args ...any) { *p = append(*p, fmt.Sprintf(format, args...)) }

// print indents all lines but the first and leaves an empty one, or with --oneliner joins them.
func (s *showing) print(p paragraph) {
	if s.OneLiner {
		s.line(strings.Join(p, " "))
	} else {
		s.line(strings.Join(p, "\n   ") + "\n")
	}
}

// notFound ends the command, and says so where Slurm does: on standard output.
func (s *showing) notFound(kind, name string) error {
	if !s.Quiet {
		s.line(kind + " " + name + " not found")
	}
	return command.Failed
}

func (s *showing) date(d standin.Date) string { return s.dates.print(d, "Unknown") }

// showNone shows something of which the stand-in has none.
func showNone(kind, none string) func(*command.Call, string) error {
	return func(c *command.Call, name string) error {
		if name != "" {
			c.Printf("%s %s not found\n", kind, name)
			return command.Failed
		}
		c.Printf("%s\n", none)
		return nil
	}
}

func showHostnames(c *command.Call, list string) error {
	list = cmp.Or(list, c.Getenv("SLURM_NODELIST"))
	if list == "" {
		c.Errorf("host list is empty")
		return nil
	}
	hosts, err := parseHosts(list)
	for _, host := range hosts {
		c.Printf("%s\n", host)
	}
	return err
}

func showHostList(sorted bool) func(*command.Call, string) error {
	return func(c *command.Call, list string) error {
		if list == "" {
			c.Linef("invalid encode argument")
			return command.Failed
		}
		if strings.HasPrefix(list, "/") {
			text, err := os.ReadFile(list)
			if err != nil {
				return err
			}
			list = string(text)
		}
		hosts, err := parseHosts(list)
		if err != nil {
			return err
		}
		if sorted {
			slices.SortFunc(hosts, slurmconf.CompareHosts)
		}
		c.Printf("%s\n", slurmconf.HostList(hosts))
		return nil
	}
}

// parseHosts reads a host list in which white space may stand for a comma.
func parseHosts(list string) ([]string, error) {
	hosts, err := slurmconf.Hosts(strings.Join(strings.Fields(list), ","))
	if err != nil {
		return nil, fmt.Errorf("%.60s is no list of hosts: %w", list, err)
	}
	return hosts, nil
}
