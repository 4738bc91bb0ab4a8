package cli

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/document"
	"github.com/gridstage/gridstage/emulate/internal/platform"
	"github.com/gridstage/gridstage/emulate/internal/scenario"
	"github.com/gridstage/gridstage/emulate/internal/workload"
)

func init() { commands = append(commands, (*app).validateCommand) }

// contents is what validate reports. A workload has no sites, and a platform no jobs.
type contents struct {
	Kind    string          `json:"kind"`
	Format  string          `json:"format,omitempty"`
	Sites   []siteContents  `json:"sites,omitempty"`
	Jobs    *int            `json:"jobs,omitempty"`
	Skipped *int            `json:"skipped,omitempty"`
	Skips   []workload.Skip `json:"skipped_by_cause,omitempty"`
	Widest  int             `json:"widest,omitempty"`
	Nodes   int             `json:"nodes,omitempty"`
	Notes   []string        `json:"notes,omitempty"`
}

type siteContents struct {
	Name   string  `json:"name"`
	Nodes  int     `json:"nodes"`
	Speed  float64 `json:"speed"`
	Domain string  `json:"domain"`
}

func (a *app) validateCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "validate SCENARIO|FILE",
		Short:   "Say what a scenario, platform or workload holds, and what would be skipped",
		Example: "  gridstage validate my.yaml\n  gridstage validate KTH-SP2.swf.gz --json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := a.examine(args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), c)
			}
			c.print(cmd.OutOrStdout(), args[0])
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// examine tells a scenario, a platform and a workload apart by their content.
func (a *app) examine(name string) (*contents, error) {
	if slices.Contains(scenario.Builtins(), name) {
		return a.examineScenario(name)
	}
	if slices.Contains(platform.Builtins(), name) {
		return examinePlatform(name)
	}
	if workload.Recognizes(name) {
		return examineWorkload(name)
	}
	root, err := document.Read(name)
	if err != nil {
		return nil, err
	}
	if root.Get("sites") != nil {
		return examinePlatform(name)
	}
	return a.examineScenario(name)
}

func (a *app) examineScenario(name string) (*contents, error) {
	s, err := scenario.Load(scenario.Request{Scenario: name}, a.registry)
	if err != nil {
		return nil, err
	}
	c := &contents{Kind: "scenario", Jobs: new(s.ExpectedJobs()), Skipped: new(s.Skipped()), Notes: s.Notes}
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
	c := &contents{Kind: "platform", Notes: notes}
	for i := range p.Sites {
		c.addSite(&p.Sites[i])
	}
	return c, nil
}

func examineWorkload(path string) (*contents, error) {
	log, err := workload.Scan(path, 0)
	if err != nil {
		return nil, err
	}
	return &contents{
		Kind: "workload", Format: log.Format, Jobs: &log.Jobs, Skipped: new(log.SkippedRows()), Skips: log.Skipped,
		Widest: log.Widest, Nodes: log.Nodes,
	}, nil
}

func (c *contents) addSite(s *platform.Site) {
	c.Sites = append(c.Sites, siteContents{s.Name, s.Nodes, float64(s.Speed), s.Domain})
	c.Nodes += s.Nodes
}

func (c *contents) print(w io.Writer, name string) {
	say(w, "%s is a valid %s", name, c.Kind)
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
	for _, skip := range c.Skips {
		say(w, "  %v", skip)
	}
	for _, note := range c.Notes {
		say(w, "  %s", note)
	}
}
