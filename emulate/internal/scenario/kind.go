package scenario

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/input"
	"github.com/gridstage/gridstage/emulate/internal/platform"
	"github.com/gridstage/gridstage/emulate/internal/workload"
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
	case slices.Contains(Builtins(), name), rslScenario(name) != nil:
		return KindScenario
	case slices.Contains(platform.Builtins(), name), platform.IsSimGrid(name):
		return KindPlatform
	}
	head, _ := input.Head(name, 128<<10)
	// A key begins a line, or follows a brace or a comma.
	hasKey := func(keys string) bool {
		return regexp.MustCompile(`(?m)(?:^[^#;\n]*[{,]|^)\s*["']?(?:` + keys + `)["']?\s*:`).Match(head)
	}
	switch {
	case hasKey("platform|workloads") && !hasKey("nb_res|subtime"):
		return KindScenario
	case hasKey("nb_res|profiles|subtime"):
		return KindWorkload
	case hasKey("sites"):
		return KindPlatform
	case hasKey("jobs|events|batch|seed"):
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
