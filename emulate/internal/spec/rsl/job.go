package rsl

import (
	"slices"
	"strconv"

	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
)

// Job returns the request as the keys of a job for emulated sites. RSL does not say
// how long a program runs, so the job takes its walltime, if it has one.
func (r *Request) Job() *yamldoc.Node {
	job := r.keys()
	if walltime := job.Get("walltime"); walltime != nil {
		put(job, "runtime", walltime)
	}
	return job
}

// Command returns the request as the keys of a job for real sites.
func (r *Request) Command() (*yamldoc.Node, error) {
	first := &r.components[0]
	for _, c := range r.components {
		if c.executable == "" {
			return nil, c.errorf("the component names no executable")
		}
		if c.unresolved != nil {
			return nil, c.unresolved
		}
		if c.executable != first.executable || !slices.Equal(c.arguments, first.arguments) || !slices.Equal(c.env, first.env) {
			return nil, c.errorf("the components of a real job all run one command, and this one has another; let one program choose by its rank")
		}
	}
	job := r.keys()
	put(job, "command", first.list(slices.Concat([]string{first.executable}, first.arguments)))
	if first.env != nil {
		put(job, "env", first.list(first.env))
	}
	return job, nil
}

// keys returns what both kinds of job have. Components run for the same time, so
// the longest walltime is that of all.
func (r *Request) keys() *yamldoc.Node {
	first := r.components[0].position
	job, components, minutes := first.node(yamldoc.Mapping, ""), first.node(yamldoc.List, ""), 0
	for _, c := range r.components {
		n := c.node(yamldoc.Mapping, "")
		least, most := c.nodes()
		put(n, "nodes", c.scalar(strconv.Itoa(least)))
		if most > least {
			put(n, "max_nodes", c.scalar(strconv.Itoa(most)))
		}
		if c.label != "" {
			put(n, "label", c.scalar(c.label))
		}
		if c.site.text != "" {
			put(n, "site", c.site.scalar(c.site.text))
		}
		components.Items, minutes = append(components.Items, n), max(minutes, c.minutes)
	}
	put(job, "to", first.scalar("koala"))
	put(job, "components", components)
	if minutes > 0 {
		put(job, "walltime", first.scalar(strconv.Itoa(minutes)+"m"))
	}
	return job
}

// node keeps the line, so that a fault found later names it.
func (p position) node(kind yamldoc.Kind, text string) *yamldoc.Node {
	return &yamldoc.Node{Kind: kind, Text: text, File: p.file, Line: p.line}
}

func (p position) scalar(text string) *yamldoc.Node { return p.node(yamldoc.Scalar, text) }

func (p position) list(texts []string) *yamldoc.Node {
	n := p.node(yamldoc.List, "")
	for _, text := range texts {
		n.Items = append(n.Items, p.scalar(text))
	}
	return n
}

func put(mapping *yamldoc.Node, key string, value *yamldoc.Node) {
	mapping.Keys = append(mapping.Keys, &yamldoc.Node{Kind: yamldoc.Scalar, Text: key, File: value.File, Line: value.Line})
	mapping.Items = append(mapping.Items, value)
}
