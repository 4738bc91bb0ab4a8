package load

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
)

// Values returns all that a scenario and its files state, each as KEY=VALUE for --set.
func Values(s *scenario.Scenario) []string { return appendValues(nil, "", s.Root()) }

func appendValues(values []string, path string, n *yamldoc.Node) []string {
	if text, ok := inOneLine(n); ok {
		return append(values, strings.TrimPrefix(path, ".")+"="+text)
	}
	for i, item := range n.Items {
		step := stepTo(item, i)
		if n.Kind == yamldoc.Mapping {
			step = n.Keys[i].Text
		}
		values = appendValues(values, path+"."+step, item)
	}
	return values
}

// stepTo names an element of a list by its name or id, unless a path cannot hold that.
func stepTo(element *yamldoc.Node, index int) string {
	name := cmp.Or(element.Get("name"), element.Get("id"), &yamldoc.Node{}).Text
	if _, err := strconv.Atoi(name); err == nil || name == "" || strings.ContainsAny(name, ".=") {
		return strconv.Itoa(index)
	}
	return name
}

var needsNoQuotes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?[\w./][-\w./+]*$`) })

// inOneLine writes a scalar, or a list of scalars, as YAML.
func inOneLine(n *yamldoc.Node) (text string, ok bool) {
	switch {
	case n.Kind == yamldoc.Scalar && needsNoQuotes().MatchString(n.Text) && !strings.EqualFold(n.Text, "null"):
		return n.Text, true
	case n.Kind == yamldoc.Scalar:
		return strconv.Quote(n.Text), true
	case n.Kind != yamldoc.List:
		return "", false
	}
	texts := make([]string, len(n.Items))
	for i, item := range n.Items {
		texts[i], ok = inOneLine(item)
		if !ok {
			return "", false
		}
	}
	return "[" + strings.Join(texts, ", ") + "]", true
}
