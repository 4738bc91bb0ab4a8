package jobcmd

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/comparecmd"
	"github.com/gridstage/gridstage/emulate/internal/cli/connect"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// classesRow is an object of `classes --json`.
type classesRow struct {
	Application string            `json:"application"`
	Method      string            `json:"method"`
	Alpha       float64           `json:"alpha"`
	Tasks       int               `json:"tasks"`
	Unstable    bool              `json:"unstable"`
	Classes     []classRow        `json:"classes"`
	Pairs       []comparecmd.Pair `json:"pairs"`
}

type classRow struct {
	Name        string   `json:"name"`
	Sites       []string `json:"sites"`
	Fingerprint string   `json:"fingerprint"`
}

// Classes returns the classes command.
func Classes() *cobra.Command {
	var query api.ClassQuery
	var rules comparecmd.Flags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "classes [APPLICATION|BATCH] | DIR DIR...",
		Short: "Show which real sites compute alike, and why others are apart",
		Long: `Show which real sites of a grid compute alike, and why others are apart.

Given two folders or more, it needs no grid. Each holds the results of one system, with a file
or a folder for each task. Systems are then together unless they have differed, or by --alpha.`,
		Example: `  gridstage classes
  gridstage classes lyon/ nancy/ laptop/ --exclude '*.log'`,
	}
	cmd.Flags().Float64Var(&query.Alpha, "alpha", 0, "classify at this `probability` (default: that of the last batch)")
	cmd.Flags().IntVar(&query.Tasks, "tasks", 0, "classify for `N` tasks to come (default: a wave of the last batch, or the tasks of the fullest folder)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	rules.Register(cmd)
	onGrid := connect.OnGrid(cmd, func(conn connect.Connection, args []string) error { return askGrid(conn, query, args, asJSON) }).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkAlpha(query.Alpha); err != nil && cmd.Flags().Changed("alpha") {
			return err
		}
		if query.Tasks < 1 && cmd.Flags().Changed("tasks") {
			return badinput.Errorf("--tasks", 0, "give 1 or more, not %d", query.Tasks)
		}
		switch {
		case len(args) > 1:
			return classifyFolders(cmd, args, &rules, query, asJSON)
		case rules.Given():
			return badinput.Errorf("", 0, "the rules of a comparison are for two folders or more; a grid has compared by those of each batch")
		case len(args) == 1 && !connect.Named(cmd):
			return badinput.Errorf("", 0, "give two folders of results or more, or name with --grid the grid that has run %s", args[0])
		}
		return onGrid(cmd, args)
	}
	return cmd
}

func classifyFolders(cmd *cobra.Command, folders []string, flags *comparecmd.Flags, query api.ClassQuery, asJSON bool) error {
	rules, err := flags.Parse()
	if err != nil {
		return err
	}
	classes, err := comparecmd.Classify(cmd.Context(), folders, rules, query.Alpha, query.Tasks)
	if err != nil {
		return err
	}
	if asJSON {
		return terminal.PrintJSON(cmd.OutOrStdout(), classes)
	}
	return classes.Print(cmd.OutOrStdout())
}

func askGrid(conn connect.Connection, query api.ClassQuery, args []string, asJSON bool) error {
	query.Name = strings.Join(args, "")
	answers, err := api.Classes.Call(conn.Ctx, conn.Conn, &query)
	if err != nil {
		return err
	}
	status, err := api.Inspect.Call(conn.Ctx, conn.Conn, &api.None{})
	if err != nil {
		return err
	}
	defer warn(conn, api.Mixed(status.Workers))
	rows := []classesRow{}
	for i := range *answers {
		rows = append(rows, classesRowOf(&(*answers)[i], status.Workers))
	}
	if asJSON {
		return terminal.PrintJSON(conn.Out, rows)
	}
	for i := range rows {
		if err := printClasses(conn, &rows[i]); err != nil {
			return err
		}
	}
	printFingerprints(conn, status.Workers)
	return nil
}

func classesRowOf(c *api.Classification, workers []api.WorkerStatus) classesRow {
	row := classesRow{
		Application: c.Application, Method: c.Method.Name, Alpha: c.Method.Alpha, Tasks: c.Tasks, Unstable: c.Unstable,
		Classes: []classRow{}, Pairs: []comparecmd.Pair{},
	}
	for _, class := range c.Classified.Classes {
		row.Classes = append(row.Classes, classRow{class.Reference, class.Sites, class.Fingerprint})
	}
	for _, p := range c.Classified.Pairs {
		traits := contrast(p, workers)
		if traits != "" && !p.Compatible {
			p.Why += "; their fingerprints differ in " + traits
		}
		row.Pairs = append(row.Pairs, comparecmd.Pair(p))
	}
	return row
}

// contrast names the traits in which two sites differ, if both have workers.
func contrast(p protocol.Pair, workers []api.WorkerStatus) string {
	at := func(site string) int {
		return slices.IndexFunc(workers, func(w api.WorkerStatus) bool { return w.Site == site && w.Fingerprint.ID != "" })
	}
	a, b := at(p.A), at(p.B)
	if a >= 0 && b >= 0 {
		return workers[a].Fingerprint.Contrast(workers[b].Fingerprint)
	}
	return ""
}

func printClasses(conn connect.Connection, r *classesRow) error {
	if len(r.Classes) == 0 {
		terminal.Say(conn.Out, "no real site has workers")
		return nil
	}
	title := "before any batch with a --goal"
	if r.Application != "" {
		title = "application " + r.Application
	}
	terminal.Say(conn.Out, "%s: %s at alpha %v, for %s to come\n", title, units.Count(len(r.Classes), "class"), r.Alpha, units.Count(r.Tasks, "task"))
	if r.Unstable {
		terminal.Say(conn.Out, "UNSTABLE: it has given two results for one task on one site, so only fingerprints count\n")
	}
	table := terminal.NewColumns(conn.Out, "CLASS", "SITES", "FINGERPRINT")
	for _, c := range r.Classes {
		table.Row(c.Name, strings.Join(c.Sites, ","), c.Fingerprint)
	}
	if len(r.Pairs) > 0 {
		table.Row()
		table.Row(comparecmd.PairHeader("COMPATIBLE")...)
	}
	for _, p := range r.Pairs {
		verdict := "no, because "
		if p.Compatible {
			verdict = "yes, because "
		}
		table.Row(p.Cells(verdict + p.Why)...)
	}
	table.Row()
	return table.Flush()
}

func printFingerprints(conn connect.Connection, workers []api.WorkerStatus) {
	var kinds []api.Fingerprint
	sites := map[api.Fingerprint][]string{}
	for _, w := range workers {
		if sites[w.Fingerprint] == nil {
			kinds = append(kinds, w.Fingerprint)
		}
		sites[w.Fingerprint] = append(sites[w.Fingerprint], w.Site)
	}
	for _, f := range kinds {
		terminal.Say(conn.Out, "fingerprint %s, at %s", cmp.Or(f.ID, "unknown"), strings.Join(slices.Compact(sites[f]), ", "))
		for _, trait := range f.Traits() {
			if trait.Value != "" {
				terminal.Say(conn.Out, "  %-5s  %s", trait.Name, trait.Value)
			}
		}
	}
}
