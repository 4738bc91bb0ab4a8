// Package load turns the flags and files that a user gives into a checked
// scenario. It finds and reads the files, and applies the settings. What makes a
// scenario sound is for package scenario to say.
package load

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
)

// Scenario reads and checks a scenario and all the files that it names.
func Scenario(r Request, registry *actors.Registry) (*scenario.Scenario, error) {
	name, root, err := r.open()
	if err != nil {
		return nil, err
	}
	if err := scenario.CheckVersion(root); err != nil {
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
	root, err = r.writeOutFailures(root)
	if err != nil {
		return nil, err
	}
	logs := r.newLogs()
	if root.Get("platform") == nil {
		root, err = logs.impliedPlatform(root)
		if err != nil {
			return nil, err
		}
	}
	s, err := check(scenario.Document{
		Name: name, Root: root, Notes: slices.Concat(notes, ignored, logs.notes), Conf: r.conf, ScanLog: logs.scanToRun,
	}, registry)
	if fault, ok := errors.AsType[*badinput.Error](err); ok && r.Scenario == "" && fault.File == defaultScenario && (r.Platform != "" || r.Nodes > 0) {
		fault.Cause = "the default scenario needs the sites of Grid'5000; for another platform, name a scenario or give --workload"
	}
	return s, err
}

// Restore returns the scenario that Scenario.Text wrote, with settings applied. Its
// workloads have no jobs: those are in the trace.
func Restore(name string, text []byte, settings []yamldoc.Setting, registry *actors.Registry) (*scenario.Scenario, error) {
	var plain any
	if err := json.Unmarshal(text, &plain); err != nil {
		return nil, badinput.Errorf(name, 0, "the recorded scenario is malformed: %v", err)
	}
	r := Request{Settings: settings}
	root, _, err := r.resolve(yamldoc.From(name, plain))
	if err != nil {
		return nil, err
	}
	root, err = r.writeOutFailures(root)
	if err != nil {
		return nil, err
	}
	return check(scenario.Document{Name: name, Root: root}, registry)
}

// check returns the scenario of a document, if it is sound and its policies can obey it.
func check(doc scenario.Document, registry *actors.Registry) (*scenario.Scenario, error) {
	s, err := scenario.Check(doc, registry)
	if err != nil {
		return nil, err
	}
	if err := compile.CheckPolicies(s); err != nil {
		return nil, err
	}
	return s, nil
}

// open returns the name and the document of the scenario, before any flag changes it.
func (r *Request) open() (name string, root *yamldoc.Node, err error) {
	if r.Scenario != "" {
		if root := rslScenario(r.Scenario); root != nil {
			return textfile.Stem(r.Scenario), root, nil
		}
		kind := KindOf(r.Scenario)
		switch {
		case kind == KindWorkload && r.Workload == "":
			r.Scenario, r.Workload = "", r.Scenario
		case kind != KindScenario:
			return "", nil, badinput.Errorf(textfile.Name(r.Scenario), 0, "this is a %s, not a scenario; give it as --%[1]s", kind)
		}
	}
	if r.Scenario == "" && r.Policy != "" {
		return r.Policy, yamldoc.From("the default", map[string]any{"batch": map[string]any{"policy": r.Policy}}), nil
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
	root, err = yamldoc.Read(name)
	if err == nil && root.Kind != yamldoc.Mapping {
		cause := "this is no scenario, which has keys such as platform and jobs"
		if root.Kind == yamldoc.Null {
			cause = "it is empty"
		}
		err = root.Errorf("%s", cause)
	}
	return textfile.Stem(name), root, err
}
