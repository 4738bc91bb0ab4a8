package remote

import (
	"fmt"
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

// String lists the patterns, or the first of many.
func (s Actors) String() string {
	const most = 10
	if len(s) > most {
		return fmt.Sprintf("%v and %d more", []string(s[:most]), len(s)-most)
	}
	return fmt.Sprint([]string(s))
}

// Unmatched returns the patterns that name none of some actors, and none of their children.
func (s Actors) Unmatched(actors []protocol.Address) []string {
	exists := map[protocol.Address]bool{}
	for _, a := range actors {
		exists[a] = true
	}
	return slices.DeleteFunc(slices.Clone(s), func(pattern string) bool {
		if pattern == Spawned || exists[protocol.Address(pattern)] {
			return true
		}
		matcher := Actors{pattern}.Matcher()
		return slices.ContainsFunc(actors, func(a protocol.Address) bool {
			return matcher.Has(a) || strings.HasPrefix(pattern, string(a.Child("")))
		})
	})
}

// A Matcher tells whether an actor is in a set. The set may name thousands in full.
type Matcher struct {
	patterns map[string]bool
	globs    []string // flattened, and without "*"
}

// Matcher returns the set's matcher.
func (s Actors) Matcher() Matcher {
	m := Matcher{patterns: map[string]bool{}}
	for _, pattern := range s {
		m.patterns[pattern] = true
		if pattern != "*" && strings.ContainsAny(pattern, `*?[\`) {
			m.globs = append(m.globs, flatten(pattern))
		}
	}
	return m
}

// Has reports whether an actor is in the set.
func (m Matcher) Has(a protocol.Address) bool { return m.exactness(a) > 0 }

// exactness is 0 for an actor outside the set, and the higher the more exactly the
// set names it.
func (m Matcher) exactness(a protocol.Address) int {
	matches := func(glob string) bool {
		matched, _ := path.Match(glob, flatten(string(a))) // Check has refused malformed globs
		return matched
	}
	switch {
	case m.patterns[string(a)]:
		return 3
	case m.patterns[Spawned] && isSpawned(a), slices.ContainsFunc(m.globs, matches):
		return 2
	case m.patterns["*"]:
		return 1
	}
	return 0
}

// flatten hides slashes from path.Match, whose * would stop at them.
func flatten(text string) string { return strings.ReplaceAll(text, "/", "\x00") }

func isSpawned(a protocol.Address) bool {
	name := a.Name()
	if a == protocol.SiteAddress(name) || a == protocol.BatchAddress(name) || a == protocol.SourceAddress(name) {
		return strings.Contains(name, "/")
	}
	return name != ""
}
