package load

import (
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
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
	// Policy, if set, stands in for a Scenario that is empty: one with that batch policy, and
	// nothing but what the rest of the request gives.
	Policy string

	// conf is that of the slurm.conf, once one has been read.
	conf scenario.Conf
}

// resolve applies the request to the document, and writes its platform out.
func (r *Request) resolve(root *yamldoc.Node) (_ *yamldoc.Node, notes []string, err error) {
	root, settings, notes, err := r.writeOutSlurm(root, append(r.flagSettings(), r.Settings...))
	if err != nil {
		return nil, nil, err
	}
	// What changes a platform that is yet to be inferred waits until the log can be read.
	var onInferred []yamldoc.Setting
	for _, s := range settings {
		switch {
		case s.Path[0] != "platform":
		case len(s.Path) == 1:
			onInferred = nil
		case root.Get("platform") == nil && !slices.Equal(s.Path, []string{"platform", "sites"}):
			onInferred = append(onInferred, s)
			continue
		default:
			root, err = r.writeOutPlatform(root, &notes)
			if err != nil {
				return nil, nil, err
			}
		}
		root, err = root.With(s.Path, s.Value)
		if err != nil {
			return nil, nil, err
		}
	}
	root, err = r.writeOutPlatform(root, &notes)
	if err != nil {
		return nil, nil, err
	}
	root, err = apply(root, r.workloadSettings(root.Get("workloads")))
	if err != nil || onInferred == nil {
		return root, notes, err
	}
	root, err = r.changeInferred(root, onInferred, &notes)
	return root, notes, err
}

func apply(root *yamldoc.Node, settings []yamldoc.Setting) (_ *yamldoc.Node, err error) {
	for _, s := range settings {
		root, err = root.With(s.Path, s.Value)
		if err != nil {
			return nil, err
		}
	}
	return root, nil
}

// writeOutPlatform replaces the name of a platform by its sites, and adds to the notes.
func (r *Request) writeOutPlatform(root *yamldoc.Node, notes *[]string) (*yamldoc.Node, error) {
	name := root.Get("platform")
	if name == nil || name.Kind != yamldoc.Scalar {
		return root, nil
	}
	sites, more, err := r.readPlatform(name)
	if err != nil {
		return nil, err
	}
	*notes = append(*notes, more...)
	return root.With([]string{"platform"}, sites)
}

// changeInferred applies settings to the platform that the scenario's log implies,
// and adds to the notes.
func (r *Request) changeInferred(root *yamldoc.Node, settings []yamldoc.Setting, notes *[]string) (_ *yamldoc.Node, err error) {
	if root.Get("platform") == nil {
		logs := r.newLogs()
		root, err = logs.impliedPlatform(root)
		if err != nil {
			return nil, err
		}
		*notes = append(*notes, logs.notes...)
	}
	if root.Get("platform") == nil {
		return nil, settings[0].Value.Errorf("there is no platform to change; give one with --nodes or --platform")
	}
	return apply(root, settings)
}

func (r *Request) readPlatform(name *yamldoc.Node) (*yamldoc.Node, []string, error) {
	n, notes, err := platform.Read(name, r.dirOf(name))
	path := textfile.In(r.dirOf(name), name.Text)
	if err != nil && workload.Recognizes(path) && KindOf(path) == KindWorkload {
		err = badinput.Errorf(textfile.Name(path), 0, "this is a workload, not a platform; give it as --workload")
	}
	return n, notes, err
}

// workloadSettings returns what the flags say about each of the workloads, but for
// the keys that a setting has given.
func (r *Request) workloadSettings(workloads *yamldoc.Node) (settings []yamldoc.Setting) {
	if workloads == nil || workloads.Kind != yamldoc.List {
		return nil
	}
	for i, w := range workloads.Items {
		set := func(key string, given bool, value any) {
			if given && !r.hasSet(w.Get(key)) {
				settings = append(settings, yamldoc.Setting{Path: []string{"workloads", strconv.Itoa(i), key}, Value: yamldoc.From("--"+key, value)})
			}
		}
		set("limit", r.Limit > 0, r.Limit)
		set("unit", r.Unit != "" && w.Get("file") != nil, r.Unit)
		set("partitions", r.Partitions && w.Get("file") != nil, true)
	}
	return settings
}

// hasSet reports whether a value, which may be nil, comes from one of the settings.
func (r *Request) hasSet(value *yamldoc.Node) bool {
	return value != nil && slices.ContainsFunc(r.Settings, func(s yamldoc.Setting) bool { return s.Value.File == value.File })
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
