package runcmd

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/cli/option"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/emulate/internal/spec/workload"
)

// contents is what validate reports. A workload has no sites, and a platform no jobs.
type contents struct {
	Kind       load.Kind             `json:"kind"`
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

// Validate returns the validate command.
func Validate(a *app.App) *cobra.Command {
	var (
		flags          option.Scenario
		asJSON, values bool
	)
	cmd := &cobra.Command{
		Use:   "validate [SCENARIO|FILE]",
		Short: "Say what a scenario, platform or workload holds, and what would be skipped",
		Example: `  gridstage validate my.yaml --set batch.policy=easy
  gridstage validate KTH-SP2.swf.gz --json
  gridstage validate --platform g5k.xml --workload workload.json
  sacct --parsable2 --format JobID,Submit,Elapsed,Timelimit,NCPUS | gridstage validate - --unit cpu`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			request, err := flags.Parse(cmd, args)
			if err != nil {
				return err
			}
			name := cmp.Or(request.Scenario, request.Workload, request.Platform)
			if name == "" {
				return badinput.Errorf("", 0, "name a scenario, a platform or a workload to validate")
			}
			if values {
				return printValues(cmd.OutOrStdout(), a, request)
			}
			c, err := examine(a, request)
			if err != nil {
				return err
			}
			if asJSON {
				return terminal.PrintJSON(cmd.OutOrStdout(), c)
			}
			c.print(cmd.OutOrStdout(), textfile.Name(name))
			return nil
		},
	}
	flags.Register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&values, "values", false, "print each value of the scenario as KEY=VALUE, for --set")
	cmd.MarkFlagsMutuallyExclusive("json", "values")
	return cmd
}

func printValues(w io.Writer, a *app.App, r load.Request) error {
	s, err := load.Scenario(r, a.Registry)
	if err != nil {
		return err
	}
	for _, value := range load.Values(s) {
		terminal.Say(w, "%s", value)
	}
	return nil
}

// examine reads a log or a platform alone, unless the flags make a scenario of it.
func examine(a *app.App, r load.Request) (*contents, error) {
	if r.Scenario != "" {
		kind := load.KindOf(r.Scenario)
		switch {
		case kind == load.KindPlatform && r.Platform == "" && r.Nodes == 0:
			r.Scenario, r.Platform = "", r.Scenario
		case kind == load.KindWorkload && r.Workload == "":
			r.Scenario, r.Workload = "", r.Scenario
		}
	}
	switch {
	case r.Scenario != "":
	case r.Workload == "" && r.Accounts != nil: // a cluster without jobs, as the stand-in takes it
		r.Policy = scenario.SlurmPolicy
	case r.Workload == "" && r.Settings == nil:
		return examinePlatform(r.Platform)
	case r.Platform == "" && r.Nodes == 0:
		return examineWorkload(a, r)
	}
	s, err := load.Scenario(r, a.Registry)
	if err != nil {
		return nil, err
	}
	c := &contents{Kind: load.KindScenario, Jobs: new(s.ExpectedJobs()), Skipped: new(s.Skipped()), Notes: s.Notes}
	for _, site := range s.Sites {
		c.addSite(&site.Site)
	}
	return c, nil
}

func examinePlatform(name string) (*contents, error) {
	n, notes, err := platform.Read(yamldoc.From("", name), ".")
	if err != nil {
		return nil, err
	}
	p, err := platform.Decode(n)
	if err != nil {
		return nil, err
	}
	c := &contents{Kind: load.KindPlatform, Notes: append(notes, p.Notes()...)}
	for i := range p.Sites {
		c.addSite(&p.Sites[i])
	}
	return c, nil
}

func examineWorkload(a *app.App, r load.Request) (*contents, error) {
	log, err := load.Log(r, a.Registry)
	if err != nil {
		return nil, err
	}
	return &contents{
		Kind: load.KindWorkload, Format: log.Format, Jobs: &log.Jobs, Skipped: new(log.SkippedRows()), Skips: log.Skipped,
		Widest: log.Widest, Nodes: log.Nodes, Partitions: log.Partitions, Notes: log.Notes,
	}, nil
}

func (c *contents) addSite(s *platform.Site) {
	c.Sites = append(c.Sites, siteContents{s.Name, s.Nodes, float64(s.Speed), s.Domain})
	c.Nodes += s.Nodes
}

func (c *contents) print(w io.Writer, name string) {
	if c.Format != "" {
		terminal.Say(w, "%s is a valid %s, in the format %s", name, c.Kind, c.Format)
	} else {
		terminal.Say(w, "%s is a valid %s", name, c.Kind)
	}
	if c.Sites != nil {
		terminal.Say(w, "  %s, %s", units.Count(len(c.Sites), "site"), units.Count(c.Nodes, "node"))
		if c.Kind == load.KindPlatform {
			// Their names are ours if the file is SimGrid's, and a scenario needs them.
			listSome(w, c.Sites, func(s siteContents) string {
				return fmt.Sprintf("%s: %s of %.6gGf, in the domain %s", s.Name, units.Count(s.Nodes, "node"), s.Speed/1e9, s.Domain)
			})
		}
	} else if c.Nodes > 0 {
		terminal.Say(w, "  taken on a machine of %s", units.Count(c.Nodes, "node"))
	}
	if c.Widest > 0 {
		terminal.Say(w, "  %s, the widest of %s", units.Count(*c.Jobs, "job"), units.Count(c.Widest, "node"))
	} else if c.Jobs != nil {
		terminal.Say(w, "  %s", units.Count(*c.Jobs, "job"))
	}
	if c.Partitions != nil {
		terminal.Say(w, "  %s", units.Count(len(c.Partitions), "partition"))
		listSome(w, c.Partitions, func(p *workload.Partition) string { return p.Name + ": " + units.Count(p.Jobs, "job") })
	}
	for _, skip := range c.Skips {
		terminal.Say(w, "  %v", skip)
	}
	for _, note := range c.Notes {
		terminal.Say(w, "  %s", note)
	}
}

// listSome prints a line for each of the first items.
func listSome[T any](w io.Writer, items []T, line func(T) string) {
	const listed = 50
	for _, item := range items[:min(len(items), listed)] {
		terminal.Say(w, "    %s", line(item))
	}
	if len(items) > listed {
		terminal.Say(w, "    and %d more, which --json lists", len(items)-listed)
	}
}
