package load

import (
	"encoding/json"
	"os"
	"slices"
	"strconv"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
)

// Inputs returns the paths of the files from which s was loaded.
func Inputs(s *scenario.Scenario) []string {
	sources := map[string]bool{}
	var visit func(*yamldoc.Node)
	visit = func(n *yamldoc.Node) {
		sources[n.File] = true
		for _, item := range n.Items {
			visit(item)
		}
	}
	visit(s.Root())
	for _, w := range s.Workloads {
		if w.Log != nil {
			sources[w.Log.Path] = true
		}
	}
	var paths []string
	for source := range sources {
		// The others are flags and built-in names.
		if isFile(source) {
			paths = append(paths, source)
		}
	}
	slices.Sort(paths)
	return paths
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// CheckPortable returns bad input unless s needs nothing but its Inputs.
func CheckPortable(s *scenario.Scenario) error {
	if len(s.External) > 0 {
		return s.External[0].At("name").Errorf("an external scheduler runs only on this machine, so the scenario cannot be sent elsewhere")
	}
	for _, w := range s.Workloads {
		if w.Log != nil && !isFile(w.Log.Path) {
			return badinput.Errorf(w.Log.Path, 0, "a log that goes elsewhere must be a plain file")
		}
	}
	return nil
}

// Portable returns s as one file that gives the same results on another machine.
// There, each log must be at the path that move returns for its path here.
func Portable(s *scenario.Scenario, move func(log string) (string, error)) ([]byte, error) {
	if err := CheckPortable(s); err != nil {
		return nil, err
	}
	root := s.Root()
	for i, w := range s.Workloads {
		if w.Log == nil {
			continue
		}
		there, err := move(w.Log.Path)
		if err != nil {
			return nil, err
		}
		root, err = root.With([]string{"workloads", strconv.Itoa(i), "file"}, yamldoc.From(s.Name, there))
		if err != nil {
			return nil, err
		}
	}
	return json.Marshal(root)
}
