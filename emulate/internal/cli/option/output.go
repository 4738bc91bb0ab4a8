package option

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/sweep"
)

// Output holds the flags that say where results go.
type Output struct {
	Dir   string
	force bool
}

// Register adds the flags to a command.
func (f *Output) Register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.Dir, "out", "", "the `folder` for the results (default: a new one under runs/)")
	cmd.Flags().BoolVar(&f.force, "force", false, "replace earlier results in that folder")
}

// Prepare returns a folder that is ready for the results of a scenario,
// which reads the files inputs.
func (f *Output) Prepare(name string, inputs ...string) (string, error) {
	if f.Dir == "" {
		return results.Fresh(name)
	}
	if _, err := os.Stat(filepath.Join(f.Dir, sweep.JournalFile)); err == nil {
		return "", badinput.Errorf(f.Dir, 0, "it holds the results of a sweep; give another --out")
	}
	for _, path := range inputs {
		if results.Replaces(f.Dir, path) {
			return "", badinput.Errorf(f.Dir, 0, "the results would replace %s, from which they are made; give another --out", path)
		}
	}
	return f.Dir, results.Prepare(f.Dir, f.force)
}
