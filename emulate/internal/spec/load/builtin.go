package load

import (
	"embed"
	"io/fs"

	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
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
