package scenario

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/emulate/internal/spec/workload"
)

// defaultScenario runs when none is named.
const defaultScenario = "grid5000"

//go:embed builtin/*.yaml
var builtins embed.FS

// Builtins lists the names of the built-in scenarios.
func Builtins() []string {
	names, _ := fs.Glob(builtins, "builtin/*.yaml") // the pattern is sound
	for i, name := range names {
		names[i] = textfile.Stem(name)
	}
	return names
}

// Builtin returns the text of a built-in scenario.
func Builtin(name string) (text []byte, ok bool) {
	text, err := builtins.ReadFile("builtin/" + name + ".yaml")
	return text, err == nil
}

// Request is a scenario as the command line gives it.
type Request struct {
	// Scenario is a file or a built-in name. If it is empty, Workload runs
	// alone, or else the default scenario.
	Scenario string
	// Platform, or one site of Nodes, replaces the scenario's platform.
	Platform string
	Nodes    int
	// Workload is a file that replaces the scenario's workloads.
	Workload string
	// Limit takes only the first jobs of each workload.
	Limit int
	// Unit and Partitions set those keys of each workload that is a file.
	Unit       string
	Partitions bool
	Settings   []yamldoc.Setting
}

// Load reads and checks a scenario and all the files that it names.
func Load(r Request, registry *actors.Registry) (*Scenario, error) {
	name, root, err := r.open()
	if err != nil {
		return nil, err
	}
	if err := checkVersion(root); err != nil {
		return nil, err
	}
	root, notes, err := r.resolve(root)
	if err != nil {
		return nil, err
	}
	root, ignored, err := r.expandRSL(root)
	if err != nil {
		return nil, err
	}
	logs := r.newLogs()
	if root.Get("platform") == nil {
		if root, err = logs.impliedPlatform(root); err != nil {
			return nil, err
		}
	}
	s, err := check(name, root, registry)
	if fault, ok := errors.AsType[*badinput.Error](err); ok && r.Scenario == "" && fault.File == defaultScenario && (r.Platform != "" || r.Nodes > 0) {
		fault.Cause = "the default scenario needs the sites of Grid'5000; for another platform, name a scenario or give --workload"
	}
	if err != nil {
		return nil, err
	}
	s.Notes = slices.Concat(notes, s.Notes, ignored)
	return s, s.scan(logs)
}

// Restore returns the scenario that Text wrote, with settings applied. Its
// workloads have no jobs: those are in the trace.
func Restore(name string, text []byte, settings []yamldoc.Setting, registry *actors.Registry) (*Scenario, error) {
	var plain any
	if err := json.Unmarshal(text, &plain); err != nil {
		return nil, badinput.Errorf(name, 0, "the recorded scenario is malformed: %v", err)
	}
	r := Request{Settings: settings}
	root, _, err := r.resolve(yamldoc.From(name, plain))
	if err != nil {
		return nil, err
	}
	return check(name, root, registry)
}

// Text returns the scenario as JSON that needs no other file to be restored.
func (s *Scenario) Text() ([]byte, error) { return json.Marshal(s.root) }

func (r *Request) open() (name string, root *yamldoc.Node, err error) {
	if r.Scenario != "" {
		if root := rslScenario(r.Scenario); root != nil {
			return textfile.Stem(r.Scenario), root, nil
		}
		switch kind := KindOf(r.Scenario); {
		case kind == KindWorkload && r.Workload == "":
			r.Scenario, r.Workload = "", r.Scenario
		case kind != KindScenario:
			return "", nil, badinput.Errorf(textfile.Name(r.Scenario), 0, "this is a %s, not a scenario; give it as --%[1]s", kind)
		}
	}
	if r.Scenario == "" && r.Workload != "" {
		return textfile.Stem(r.Workload), &yamldoc.Node{Kind: yamldoc.Mapping, File: r.Workload}, nil
	}
	name = cmp.Or(r.Scenario, defaultScenario)
	if text, ok := Builtin(name); ok {
		root, err = yamldoc.Parse(name, text)
		return name, root, err
	}
	if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) && name != textfile.Stdin {
		return "", nil, badinput.Errorf(name, 0, "no such file, and not one of the built-in scenarios %s", strings.Join(Builtins(), ", "))
	}
	if root, err = yamldoc.Read(name); err == nil && root.Kind != yamldoc.Mapping {
		cause := "this is no scenario, which has keys such as platform and jobs"
		if root.Kind == yamldoc.Null {
			cause = "it is empty"
		}
		err = root.Errorf("%s", cause)
	}
	return textfile.Stem(name), root, err
}

// resolve applies the request to the document, and writes its platform out.
func (r *Request) resolve(root *yamldoc.Node) (_ *yamldoc.Node, notes []string, err error) {
	writeOut := func() {
		if name := root.Get("platform"); err == nil && name != nil && name.Kind == yamldoc.Scalar {
			var p *yamldoc.Node
			if p, notes, err = r.readPlatform(name); err == nil {
				root, err = root.With([]string{"platform"}, p)
			}
		}
	}
	for _, s := range append(r.flagSettings(), r.Settings...) {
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
