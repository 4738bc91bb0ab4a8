package load

import (
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/emulate/internal/spec/rsl"
	"github.com/gridstage/gridstage/emulate/internal/spec/slurmconf"
	"github.com/gridstage/gridstage/emulate/internal/spec/workload"
)

// Kind is what a file describes.
type Kind string

// The kinds of file.
const (
	KindScenario Kind = "scenario"
	KindPlatform Kind = "platform"
	KindWorkload Kind = "workload"
)

// KindOf tells by its content what a file or a built-in name is meant to be. It
// finds no faults: the reader of that kind does.
func KindOf(name string) Kind {
	switch {
	case slices.Contains(Builtins(), name):
		return KindScenario
	case slices.Contains(platform.Builtins(), name):
		return KindPlatform
	}
	head, _ := textfile.Head(name, 128<<10)
	text := string(head)
	keys := keysIn(text)
	has := func(wanted ...string) bool {
		return slices.ContainsFunc(wanted, func(key string) bool { return keys[key] })
	}
	// A scenario's job may have Batsim's keys by mistake, but not in JSON's quotes or braces.
	json := strings.HasPrefix(strings.TrimSpace(text), "{") || strings.Contains(text, `"subtime"`) || strings.Contains(text, `"nb_res"`)
	switch {
	case rsl.Recognizes(head):
		return KindScenario
	case platform.IsSimGrid(head), slurmconf.Recognizes(head):
		return KindPlatform
	case json && has("nb_res", "subtime"):
		return KindWorkload
	case json && has("schemaVersion", "plugin") && has("workflow", "meta"):
		return KindWorkload
	case has("platform", "workloads"):
		return KindScenario
	// Other programs' JSON has jobs too, but not with our ids.
	case has("profiles"), json && (has("job_id", "workflow") || has("jobs") && !has("id", "version", "sites", "events", "batch", "seed")):
		return KindWorkload
	case has("sites"):
		return KindPlatform
	case has("jobs", "events", "batch", "seed"):
		return KindScenario
	case workload.Recognizes(name):
		return KindWorkload
	}
	// Only its name can say what a file was meant to be that is nothing we know.
	for _, ending := range []string{".swf", ".csv", ".tsv", ".log", ".txt", ".xls"} {
		if strings.Contains(strings.ToLower(name), ending) {
			return KindWorkload
		}
	}
	return KindScenario
}

// keysIn returns what may be the keys of a text in YAML or JSON: the words before
// a colon that begin a line, or follow a brace or a comma, outside comments.
func keysIn(text string) map[string]bool {
	keys := map[string]bool{}
	for line := range strings.Lines(text) {
		if comment := strings.IndexAny(line, "#;"); comment >= 0 {
			line = line[:comment]
		}
		if !strings.Contains(line, ":") {
			continue
		}
		for part := range strings.FieldsFuncSeq(line, func(r rune) bool { return r == '{' || r == ',' }) {
			if key, _, found := strings.Cut(part, ":"); found {
				keys[strings.Trim(strings.TrimSpace(key), `"'`)] = true
			}
		}
	}
	return keys
}
