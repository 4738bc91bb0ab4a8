package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/document"
	"github.com/gridstage/gridstage/emulate/internal/input"
	"github.com/gridstage/gridstage/emulate/internal/platform"
	"github.com/gridstage/gridstage/emulate/internal/scenario"
	"github.com/gridstage/gridstage/emulate/internal/workload"
)

func init() { commands = append(commands, (*app).validateCommand) }

// contents is what validate reports. A workload has no sites, and a platform no jobs.
type contents struct {
	Kind       scenario.Kind         `json:"kind"`
	Format     string                `json:"format,omitempty"`
	Sites      []siteContents        `json:"sites,omitempty"`
	Jobs       *int                  `json:"jobs,omitempty"`
	Skipped    *int                  `json:"skipped,omitempty"`
	Skips      []workload.Skip       `json:"skipped_by_cause,omitempty"`
	Widest     int                   `json:"widest,omitempty"`
	Nodes      int                   `json:"nodes,omitempty"`
	Partitions []*workload.Partition `json:"partitions,omitempty"`
	Notes      []string              `json:"notes,omitempty"`
}

type siteContents struct {
	Name   string  `json:"name"`
	Nodes  int     `json:"nodes"`
	Speed  float64 `json:"speed"`
	Domain string  `json:"domain"`
}

func (a *app) validateCommand() *cobra.Command {
	var (
		flags  scenarioFlags
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "validate SCENARIO|FILE",
		Short: "Say what a scenario, platform or workload holds, and what would be skipped",
		Example: `  gridstage validate my.yaml --set batch.policy=easy
  gridstage validate KTH-SP2.swf.gz --json
  sacct --parsable2 --format JobID,Submit,Elapsed,Timelimit,NCPUS | gridstage validate - --unit cpu`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			request, err := flags.parse(cmd, args)
			if err != nil {
				return err
			}
			c, err := a.examine(request)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), c)
			}
			c.print(cmd.OutOrStdout(), input.Name(args[0]))
			return nil
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// examine reads a log or a platform alone, unless the flags make a scenario of it.
func (a *app) examine(r scenario.Request) (*contents, error) {
	switch kind := scenario.KindOf(r.Scenario); {
	case kind == scenario.KindPlatform:
		return examinePlatform(r.Scenario)
	case kind == scenario.KindWorkload && r.Platform == "" && r.Nodes == 0:
		r.Scenario, r.Workload = "", r.Scenario
		return examineWorkload(r)
	}
	s, err := scenario.Load(r, a.registry)
	if err != nil {
		return nil, err
	}
	c := &contents{Kind: scenario.KindScenario, Jobs: new(s.ExpectedJobs()), Skipped: new(s.Skipped()), Notes: s.Notes}
	for _, site := range s.Sites {
		c.addSite(&site.Site)
	}
	return c, nil
}

func examinePlatform(name string) (*contents, error) {
	n, notes, err := platform.Read(document.From("", name), ".")
	if err != nil {
		return nil, err
	}
	p, err := platform.Decode(n)
	if err != nil {
		return nil, err
	}
	c := &contents{Kind: scenario.KindPlatform, Notes: notes}
	for i := range p.Sites {
		c.addSite(&p.Sites[i])
	}
	return c, nil
}

func examineWorkload(r scenario.Request) (*contents, error) {
	log, err := scenario.ScanLog(r)
	if err != nil {
		return nil, err
	}
	return &contents{
		Kind: scenario.KindWorkload, Format: log.Format, Jobs: &log.Jobs, Skipped: new(log.SkippedRows()), Skips: log.Skipped,
		Widest: log.Widest, Nodes: log.Nodes, Partitions: log.Partitions, Notes: log.Notes,
	}, nil
}

func (c *contents) addSite(s *platform.Site) {
	c.Sites = append(c.Sites, siteContents{s.Name, s.Nodes, float64(s.Speed), s.Domain})
	c.Nodes += s.Nodes
}

func (c *contents) print(w io.Writer, name string) {
	if c.Format != "" {
		say(w, "%s is a valid %s, in the format %s", name, c.Kind, c.Format)
	} else {
		say(w, "%s is a valid %s", name, c.Kind)
	}
	if c.Sites != nil {
		say(w, "  %s, %s", count(len(c.Sites), "site"), count(c.Nodes, "node"))
	} else if c.Nodes > 0 {
		say(w, "  taken on a machine of %s", count(c.Nodes, "node"))
	}
	if c.Widest > 0 {
		say(w, "  %s, the widest of %s", count(*c.Jobs, "job"), count(c.Widest, "node"))
	} else if c.Jobs != nil {
		say(w, "  %s", count(*c.Jobs, "job"))
	}
	if c.Partitions != nil {
		say(w, "  %s", count(len(c.Partitions), "partition"))
	}
	for _, skip := range c.Skips {
		say(w, "  %v", skip)
	}
	for _, note := range c.Notes {
		say(w, "  %s", note)
	}
}
