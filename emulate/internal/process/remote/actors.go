package remote

import (
	"path"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/protocol"
)

// Spawned is the pattern of the actors that other actors start, such as runners.
const Spawned = "spawned"

// Actors is a set of actors, as patterns: an address, a glob whose * also crosses
// slashes, or Spawned.
type Actors []string

// Check refuses malformed patterns, as a fault in a flag or an argument.
func (s Actors) Check(flag string) error {
	for _, pattern := range s {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return badinput.Errorf(flag, 0, "%q is no pattern of actors; write one such as meta, 'site/*', '*/lyon' or %s", pattern, Spawned)
		}
	}
	return nil
}

// Has reports whether an actor is in the set.
func (s Actors) Has(a protocol.Address) bool { return s.exactness(a) > 0 }

// Unmatched returns the patterns that name none of some actors, and none of their children.
func (s Actors) Unmatched(actors []protocol.Address) []string {
	return slices.DeleteFunc(slices.Clone(s), func(pattern string) bool {
		return pattern == Spawned || slices.ContainsFunc(actors, func(a protocol.Address) bool {
			return Actors{pattern}.Has(a) || strings.HasPrefix(pattern, string(a.Child("")))
		})
	})
}

// exactness is 0 for an actor outside the set, and the higher the more exactly the
// set names it.
func (s Actors) exactness(a protocol.Address) int {
	flat := func(text string) string { return strings.ReplaceAll(text, "/", "\x00") }
	narrower := func(pattern string) bool {
		matches, _ := path.Match(flat(pattern), flat(string(a)))
		return matches && pattern != "*" || pattern == Spawned && isSpawned(a)
	}
	switch {
	case slices.Contains(s, string(a)):
		return 3
	case slices.ContainsFunc(s, narrower):
		return 2
	case slices.Contains(s, "*"):
		return 1
	}
	return 0
}

func isSpawned(a protocol.Address) bool {
	name := a.Name()
	if a == protocol.SiteAddress(name) || a == protocol.BatchAddress(name) || a == protocol.SourceAddress(name) {
		return strings.Contains(name, "/")
	}
	return name != ""
}
