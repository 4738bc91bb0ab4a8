package load

import (
	"path/filepath"
	"strconv"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/emulate/internal/spec/workload"
)

// Request is a scenario as the command line gives it.
type Request struct {
	// Scenario is a file or a built-in name. If it is empty, Workload runs
	// alone, or else the default scenario.
	Scenario string
	// Platform, or one site of Nodes, replaces the scenario's platform.
	Platform string
	Nodes    int
	// Accounts are files that sacctmgr wrote. They replace the scenario's.
	Accounts []string
	// Workload is a file that replaces the scenario's workloads.
	Workload string
	// Limit takes only the first jobs of each workload.
	Limit int
	// Unit and Partitions set those keys of each workload that is a file.
	Unit       string
	Partitions bool
	Settings   []yamldoc.Setting
}

// resolve applies the request to the document, and writes its platform out.
func (r *Request) resolve(root *yamldoc.Node) (_ *yamldoc.Node, notes []string, err error) {
	root, settings, notes, err := r.writeOutSlurm(root, append(r.flagSettings(), r.Settings...))
	if err != nil {
		return nil, nil, err
	}
	writeOut := func() {
		if name := root.Get("platform"); err == nil && name != nil && name.Kind == yamldoc.Scalar {
			var p *yamldoc.Node
			if p, notes, err = r.readPlatform(name); err == nil {
				root, err = root.With([]string{"platform"}, p)
			}
		}
	}
	for _, s := range settings {
		if s.Path[0] == "platform" && len(s.Path) > 2 && err == nil && root.Get("platform") == nil {
			err = s.Value.Errorf("there is no platform to change; give one with --nodes or --platform")
		}
		if s.Path[0] == "platform" && len(s.Path) > 1 {
			writeOut()
		}
		if err == nil {
			root, err = root.With(s.Path, s.Value)
		}
	}
	writeOut()
	if err != nil {
		return nil, nil, err
	}
	for _, s := range r.workloadSettings(root.Get("workloads")) {
		if root, err = root.With(s.Path, s.Value); err != nil {
			return nil, nil, err
		}
	}
	return root, notes, nil
}

func (r *Request) readPlatform(name *yamldoc.Node) (*yamldoc.Node, []string, error) {
	n, notes, err := platform.Read(name, r.dirOf(name))
	if path := textfile.In(r.dirOf(name), name.Text); err != nil && workload.Recognizes(path) && KindOf(path) == KindWorkload {
		err = badinput.Errorf(textfile.Name(path), 0, "this is a workload, not a platform; give it as --workload")
	}
	return n, notes, err
}

// workloadSettings returns what the flags say about each of the workloads.
func (r *Request) workloadSettings(workloads *yamldoc.Node) (settings []yamldoc.Setting) {
	if workloads == nil || workloads.Kind != yamldoc.List {
		return nil
	}
	for i, w := range workloads.Items {
		set := func(key string, given bool, value any) {
			if given {
				settings = append(settings, yamldoc.Setting{Path: []string{"workloads", strconv.Itoa(i), key}, Value: yamldoc.From("--"+key, value)})
			}
		}
		set("limit", r.Limit > 0, r.Limit)
		set("unit", r.Unit != "" && w.Get("file") != nil, r.Unit)
		set("partitions", r.Partitions && w.Get("file") != nil, true)
	}
	return settings
}

func (r *Request) flagSettings() (settings []yamldoc.Setting) {
	set := func(flag, key string, value any) {
		settings = append(settings, yamldoc.Setting{Path: []string{key}, Value: yamldoc.From(flag, value)})
	}
	if r.Platform != "" {
		set("--platform", "platform", r.Platform)
	}
	if r.Nodes != 0 {
		set("--nodes", "platform", oneSite(r.Nodes))
	}
	if len(r.Accounts) > 0 {
		files := make([]any, len(r.Accounts))
		for i, file := range r.Accounts {
			files[i] = file
		}
		set("--accounts", "accounts", files)
	}
	if r.Workload != "" {
		set("--workload", "workloads", []any{map[string]any{"file": r.Workload}})
	}
	return settings
}

func oneSite(nodes int) any {
	return map[string]any{"sites": []any{map[string]any{"name": "cluster", "nodes": nodes}}}
}

// dirOf returns the folder that a path is relative to: that of the scenario if
// the path was written there, and else the current one.
func (r *Request) dirOf(path *yamldoc.Node) string {
	if path.File == r.Scenario {
		return filepath.Dir(r.Scenario)
	}
	return "."
}
