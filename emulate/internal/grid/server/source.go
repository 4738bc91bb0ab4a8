package server

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/disk"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
)

const sourceFile = "last-scenario"

// LastScenario returns the file or built-in name that the grid in dir was last
// started with, or "".
func LastScenario(dir string) string {
	data, _ := os.ReadFile(filepath.Join(dir, sourceFile)) // a new grid has none
	return strings.TrimSuffix(string(data), "\n")
}

func (g *grid) rememberScenario() (err error) {
	source := g.Source
	if _, builtin := load.Builtin(source); !builtin && source != "" {
		if source, err = filepath.Abs(source); err != nil {
			return err
		}
	}
	return disk.WriteSecret(filepath.Join(g.Dir, sourceFile), []byte(source+"\n"))
}
