// Package version names the release of this program.
package version

import "runtime/debug"

const module = "github.com/gridstage/gridstage"

// release is set by the linker in a release archive.
var release string

// String returns the release, or else what Go knows of the build: a pseudo-version, or "(devel)".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" {
				return m.Version
			}
		}
	}
	return "(devel)"
}
