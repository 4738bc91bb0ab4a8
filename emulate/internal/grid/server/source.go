package server

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/disk"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
)

const (
	sourceFile   = "last-scenario"
	settingsFile = "last-settings"
)

// LastScenario returns the file or built-in name that the grid in dir was last
// started with, or "".
func LastScenario(dir string) string {
	data, _ := os.ReadFile(filepath.Join(dir, sourceFile)) // a new grid has none
	return strings.TrimSuffix(string(data), "\n")
}

// LastSettings returns the Config.Settings that the grid in dir was last started with.
func LastSettings(dir string) (settings []string, err error) {
	path := filepath.Join(dir, settingsFile)
	data, _ := os.ReadFile(path) // a new grid has none
	if len(data) > 0 && json.Unmarshal(data, &settings) != nil {
		return nil, badinput.Errorf(path, 0, "the file is damaged; name the scenario, and give its --set again")
	}
	return settings, nil
}

func (g *grid) rememberScenario() (err error) {
	source := g.Source
	if _, builtin := load.Builtin(source); !builtin && source != "" {
		if source, err = filepath.Abs(source); err != nil {
			return err
		}
	}
	settings, _ := json.Marshal(g.Settings) // no string fails
	if err := disk.WriteSecret(filepath.Join(g.Dir, settingsFile), settings); err != nil {
		return err
	}
	return disk.WriteSecret(filepath.Join(g.Dir, sourceFile), []byte(source+"\n"))
}
