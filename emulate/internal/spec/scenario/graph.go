package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
)

// A graph holds the references between names: of a job to those that it waits for,
// say. The zero graph is empty.
type graph struct {
	// names holds the keys of edges, in the order in which they were written.
	names []string
	edges map[string][]edge
}

type edge struct {
	to string
	at *yamldoc.Node
}

func (g *graph) add(from, to string, at *yamldoc.Node) {
	if g.edges == nil {
		g.edges = map[string][]edge{}
	}
	if g.edges[from] == nil {
		g.names = append(g.names, from)
	}
	g.edges[from] = append(g.edges[from], edge{to, at})
}

// checkAcyclic returns bad input at a reference that closes a cycle. The message has
// a plural such as "jobs", and a verb such as "waits for".
func (g *graph) checkAcyclic(plural, verb string) error {
	var path []string
	onPath, cleared := map[string]bool{}, map[string]bool{}
	var visit func(name string) error
	visit = func(name string) error {
		if cleared[name] {
			return nil
		}
		path, onPath[name] = append(path, name), true
		for _, e := range g.edges[name] {
			if onPath[e.to] {
				return e.at.Errorf("the %s form a cycle: %s %s %s", plural, name, verb, describePath(path[slices.Index(path, e.to):], verb))
			}
			if err := visit(e.to); err != nil {
				return err
			}
		}
		path, onPath[name], cleared[name] = path[:len(path)-1], false, true
		return nil
	}
	for _, name := range g.names {
		if err := visit(name); err != nil {
			return err
		}
	}
	return nil
}

func describePath(names []string, verb string) string {
	const named = 8
	separator := ", which " + verb + " "
	if len(names) <= named {
		return strings.Join(names, separator)
	}
	return fmt.Sprintf("%s, and so on through %d more", strings.Join(names[:named], separator), len(names)-named)
}
