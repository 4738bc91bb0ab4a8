package reportcmd

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/replay"
)

// rebuildUnfinished replaces each folder of a run that was killed or is still going on
// by a temporary one, with results that are written from its trace. The run's own
// files are left alone, since it may yet write them.
func rebuildUnfinished(a *app.App, cmd *cobra.Command, dirs []string) (readable []string, remove func(), err error) {
	readable, temporary := slices.Clone(dirs), ""
	remove = func() { _ = os.RemoveAll(temporary) }
	for i, dir := range dirs {
		if info, err := os.Stat(filepath.Join(dir, results.SummaryFile)); err == nil && info.Size() > 0 {
			continue
		}
		record := replay.FindUnfinished(dir)
		if record.Path == "" {
			continue // the report will say what is missing
		}
		if temporary == "" {
			if temporary, err = os.MkdirTemp("", "gridstage-report-"); err != nil {
				return nil, remove, err
			}
		}
		// A report names each run by its folder.
		readable[i] = filepath.Join(temporary, strconv.Itoa(i), filepath.Base(filepath.Join(string(filepath.Separator), dir)))
		if err := rebuild(a, record.Path, readable[i]); err != nil {
			return nil, remove, err
		}
		terminal.Say(cmd.ErrOrStderr(), "%s has no %s, so this is drawn from its trace, which reaches %v", dir, results.SummaryFile, record.End)
	}
	return readable, remove, nil
}

func rebuild(a *app.App, tracePath, dir string) error {
	recording, err := replay.Open(tracePath, a.Registry)
	if err != nil {
		return err
	}
	defer recording.Close()
	if err := results.Prepare(dir, false); err != nil {
		return err
	}
	return recording.WriteResults(dir)
}
