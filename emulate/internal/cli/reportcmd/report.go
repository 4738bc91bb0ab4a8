// Package reportcmd holds the report command.
package reportcmd

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/ui/report"
)

type reportFlags struct {
	out, plots, from, to string
	force                bool
}

// Report returns the report command.
func Report(a *app.App) *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "report DIR...",
		Short: "Draw a run, several runs side by side, or a sweep",
		Example: `  gridstage report fcfs easy conservative
  gridstage report runs/grid5000-1 --from 3d --to 4d --plots pdf`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error { return f.run(a, cmd, dirs) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", "", "the page's `file`, ending in .html (default: report.html in DIR, or comparison.html for several)")
	flags.BoolVar(&f.force, "force", false, "replace that file")
	flags.StringVar(&f.plots, "plots", "", "also save each figure as `svg|pdf`, in a folder beside the page")
	flags.StringVar(&f.from, "from", "", "begin the Gantt chart at this virtual `time`, such as 3d")
	flags.StringVar(&f.to, "to", "", "end the Gantt chart at this virtual `time`")
	return cmd
}

func (f *reportFlags) run(a *app.App, cmd *cobra.Command, dirs []string) error {
	if f.plots != "" && f.plots != "svg" && f.plots != "pdf" {
		return badinput.Errorf("--plots", 0, "unknown format %q; give svg or pdf", f.plots)
	}
	if ending := strings.ToLower(filepath.Ext(f.out)); f.out != "" && ending != ".html" && ending != ".htm" {
		return badinput.Errorf("--out", 0, "the report is a page, so give a file that ends in .html; --plots saves its figures as svg or pdf")
	}
	window, err := f.window()
	if err != nil {
		return err
	}
	// A folder's own report is made from the folder, so replacing it loses nothing.
	path := filepath.Join(dirs[0], results.ReportFile)
	if f.out != "" || len(dirs) > 1 {
		path = cmp.Or(f.out, "comparison.html")
		if _, err := os.Lstat(path); err == nil && !f.force {
			return badinput.Errorf(path, 0, "it exists; give another --out, or --force to replace it")
		}
	}
	dirs, remove, err := rebuildUnfinished(a, cmd, dirs)
	defer remove()
	if err != nil {
		return err
	}
	r, err := report.Build(dirs, window, f.plots != "")
	if err != nil {
		return err
	}
	if err := r.Save(path); err != nil {
		return err
	}
	terminal.Say(cmd.OutOrStdout(), "%s", path)
	if f.plots == "" {
		return nil
	}
	folder := path[:len(path)-len(filepath.Ext(path))] + "-plots"
	n, err := r.SaveFigures(folder, f.plots)
	if err == nil {
		terminal.Say(cmd.OutOrStdout(), "%s: %s", folder, units.Count(n, "figure"))
	}
	return err
}

func (f *reportFlags) window() (report.Window, error) {
	from, err := units.ParseDuration(cmp.Or(f.from, "0"))
	if err != nil {
		return report.Window{}, badinput.Errorf("--from", 0, "%v", err)
	}
	to, err := units.ParseDuration(cmp.Or(f.to, "0"))
	if err != nil {
		return report.Window{}, badinput.Errorf("--to", 0, "%v", err)
	}
	if f.to != "" && to <= from {
		return report.Window{}, badinput.Errorf("--to", 0, "give a time after %v", from)
	}
	return report.Window{From: from.Seconds(), To: to.Seconds()}, nil
}

// Write ends the summary of a run or a replay.
func Write(w io.Writer, dir string) error {
	if err := report.Write(dir); err != nil {
		// The files are our own, so this is not bad input.
		return fmt.Errorf("the results are in %s, but the report failed: %s", dir, err.Error())
	}
	terminal.Say(w, "  report       %s", filepath.Join(dir, results.ReportFile))
	return nil
}
