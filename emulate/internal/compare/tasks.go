package compare

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

// Tasks are the results of one system. Each file or folder at the top of its folder,
// or archive, is the result of a task.
type Tasks struct {
	result *result
	// byName holds a node for each task, whose children are its files by their whole paths.
	byName map[string]*node
}

// ReadTasks reads the results of a system.
func ReadTasks(ctx context.Context, path string, rules Rules) (*Tasks, error) {
	compiled, err := compile(rules)
	if err != nil {
		return nil, err
	}
	t := &Tasks{result: &result{ctx: ctx, rules: compiled, path: path}, byName: map[string]*node{}}
	tree, err := t.result.read()
	if err != nil {
		return nil, err
	}
	if len(tree.children) == 0 {
		return nil, badinput.Errorf(path, 0, "it holds no results; give a folder with a file or a folder for each task")
	}
	for file, child := range tree.children {
		name, _, _ := strings.Cut(file, "/")
		if t.byName[name] == nil {
			t.byName[name] = &node{children: map[string]*node{}}
		}
		t.byName[name].children[file] = child
	}
	return t, nil
}

// Len returns the number of tasks.
func (t *Tasks) Len() int { return len(t.byName) }

// Contrast is how the results of two systems compare.
type Contrast struct {
	// Shared counts the tasks that both have, and Differing those of them with other results.
	Shared, Differing int
	// First is the first difference in a shared task, or nil.
	First *Difference
}

// Contrast compares the tasks that two systems share.
func (t *Tasks) Contrast(other *Tasks) (Contrast, error) {
	var c Contrast
	for _, name := range slices.Sorted(maps.Keys(t.byName)) {
		a, b := t.byName[name], other.byName[name]
		if b == nil {
			continue
		}
		c.Shared++
		if maps.EqualFunc(a.children, b.children, func(x, y *node) bool { return x.sum == y.sum }) {
			continue
		}
		c.Differing++
		if c.First == nil {
			d := differ{a: t.result, b: other.result, firstOnly: true}
			if err := d.walkMembers("", position{node: a}, position{node: b}); err != nil {
				return c, err
			}
			c.First = &d.found[0]
		}
	}
	return c, nil
}
