// Package rsl reads requests in the Resource Specification Language of Globus,
// version 1.0, with the attributes minCount and maxCount added. It turns a request
// into the keys of a job, and does not know the grid that the job is for.
package rsl

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
)

// MaxSize is the size in bytes of the longest request.
const MaxSize = 1 << 20

// Request is a job with one component or more.
type Request struct {
	// Notes name the attributes that have no effect here.
	Notes []string

	components []component
}

type component struct {
	position
	label, executable string
	site              value
	arguments, env    []string
	// unresolved is set if the command uses a variable that has no value here.
	unresolved error
	// The numbers are zero where the request gives none.
	count, hostCount, minCount, maxCount int
	minutes                              int
}

var beginning = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\x{feff}?\s*(\(\*|[&+|]\s*\(|\(\s*"?\w+"?\s*=)`)
})

// Recognizes reports whether a text begins like a request.
func Recognizes(text []byte) bool { return beginning().Match(text) }

// Parse reads a request. Its errors are bad input, and name a line and a column.
func Parse(file string, text []byte) (*Request, error) {
	if len(text) > MaxSize {
		return nil, position{file, 1, 1}.errorf("the request is longer than %d MiB", MaxSize>>20)
	}
	tokens, err := scan(file, string(text))
	if err != nil {
		return nil, err
	}
	root, err := (&parser{tokens: tokens}).request()
	if err != nil {
		return nil, err
	}
	r := new(Request)
	if err := r.add(root, component{}); err != nil {
		return nil, err
	}
	return r, nil
}

// add adds the components of a clause. They begin as c, which holds what the
// clauses around it say.
func (r *Request) add(cl clause, c component) error {
	c.position = cl.head.position
	var subjobs []clause
	var seen []string
	for _, part := range cl.conjuncts() {
		name := canonical(part.head.text)
		switch {
		case part.head.kind == "+":
			subjobs = append(subjobs, part.operands...)
		case name == canonical(substitution): // the parser has applied it
		case slices.Contains(seen, name):
			return part.head.errorf("the component already has %s; join components with +, as in +(&(count=2))(&(count=4))", part.head)
		default:
			seen = append(seen, name)
			if err := r.set(&c, part); err != nil {
				return err
			}
		}
	}
	if subjobs == nil {
		r.components = append(r.components, c)
		return c.check()
	}
	for _, subjob := range subjobs {
		if subjob.head.literal() && canonical(subjob.head.text) == canonical(substitution) {
			continue
		}
		if err := r.add(subjob, c); err != nil {
			return err
		}
	}
	if r.components == nil {
		return c.errorf("the request has no component")
	}
	return nil
}

// conjuncts returns the clauses that cl joins with &, at any depth.
func (cl clause) conjuncts() (all []clause) {
	if cl.head.kind != "&" {
		return []clause{cl}
	}
	for _, operand := range cl.operands {
		all = append(all, operand.conjuncts()...)
	}
	return all
}

const substitution = "rsl_substitution"

var (
	understood = []string{
		"count", "hostCount", "minCount", "maxCount", "label", "resourceManagerContact",
		"executable", "arguments", "environment", "maxWallTime", "maxTime", substitution,
	}
	// ignored holds the other attributes of GRAM and DUROC.
	ignored = []string{
		"directory", "stdin", "stdout", "stderr", "jobType", "queue", "project", "maxCpuTime", "minMemory", "maxMemory",
		"gramMyJob", "dryRun", "saveState", "twoPhase", "restart", "stdoutPosition", "stderrPosition", "remoteIoUrl",
		"scratchDir", "libraryPath", "fileStageIn", "fileStageInShared", "fileStageOut", "fileCleanUp", "gassCache",
		"proxyTimeout", "userName", "subjobCommsType", "subjobStartType",
	}
)

// canonical drops what does not count in an attribute's name: case and underscores.
func canonical(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func (r *Request) set(c *component, relation clause) (err error) {
	var v value
	name := canonical(relation.head.text)
	if name == "executable" || name == "arguments" || name == "environment" {
		c.unresolved = cmp.Or(c.unresolved, unresolved(relation.values))
	}
	switch name {
	case "count":
		c.count, err = relation.number()
	case "hostcount":
		c.hostCount, err = relation.number()
	case "mincount":
		c.minCount, err = relation.number()
	case "maxcount":
		c.maxCount, err = relation.number()
	case "maxwalltime":
		c.minutes, err = relation.number()
	case "maxtime":
		var minutes int
		minutes, err = relation.number()
		c.minutes = cmp.Or(c.minutes, minutes)
	case "label":
		v, err = relation.single()
		c.label = v.text
	case "executable":
		v, err = relation.single()
		c.executable = v.text
	case "resourcemanagercontact":
		// The site is the host of HOST:PORT/SERVICE:SUBJECT.
		c.site, err = relation.single()
		if end := strings.IndexAny(c.site.text, ":/"); end > 0 {
			c.site.text = c.site.text[:end]
		}
	case "arguments":
		c.arguments, err = relation.texts()
	case "environment":
		c.env, err = relation.assignments()
	default:
		if !slices.ContainsFunc(ignored, func(known string) bool { return canonical(known) == name }) {
			const longest = 100
			text := relation.head.text
			return relation.head.errorf("%s", badinput.Unknown("attribute", text[:min(len(text), longest)], slices.Concat(understood, ignored)))
		}
		r.Notes = append(r.Notes, fmt.Sprintf("%v: %s has no effect here", relation.head.position, relation.head.text))
	}
	return err
}

func (cl clause) single() (value, error) {
	v := cl.values[0]
	if len(cl.values) == 1 && v.list == nil {
		return v, nil
	}
	return value{}, cl.values[len(cl.values)-1].errorf("%s takes a single value; quote one that has spaces", cl.head)
}

func (cl clause) number() (int, error) {
	v, err := cl.single()
	if err != nil {
		return 0, err
	}
	n, err := strconv.Atoi(strings.TrimSpace(v.text))
	if err != nil || n < 1 || n > units.MaxNodes {
		return 0, v.errorf("%s must be a whole number from 1 to %d, not %.40q", cl.head, units.MaxNodes, v.text)
	}
	return n, nil
}

func (cl clause) texts() (texts []string, err error) {
	for _, v := range cl.values {
		if v.list != nil {
			return nil, v.errorf("%s takes no parentheses; quote a value that has any", cl.head)
		}
		texts = append(texts, v.text)
	}
	return texts, nil
}

func (cl clause) assignments() (all []string, err error) {
	for _, v := range cl.values {
		name, text, err := v.pair()
		if err != nil {
			return nil, err
		}
		all = append(all, name+"="+text)
	}
	return all, nil
}

// nodes returns the least and the most nodes of c. A count beside one bound is the other.
func (c *component) nodes() (least, most int) {
	count := cmp.Or(c.hostCount, c.count)
	least = cmp.Or(c.minCount, count, 1)
	return least, cmp.Or(c.maxCount, count, least)
}

func (c *component) check() error {
	least, most := c.nodes()
	count := cmp.Or(c.hostCount, c.count, least)
	if count < least || count > most {
		return c.errorf("the component's sizes contradict each other; give minCount <= count <= maxCount")
	}
	return nil
}
