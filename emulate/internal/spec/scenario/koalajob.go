package scenario

import (
	"slices"
	"sync"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

// KoalaJob holds the keys of a job that only KOALA can serve, and its inputs, which the
// metascheduler moves too.
type KoalaJob struct {
	Components []Component `yaml:"components"`
	Flexible   bool        `yaml:"flexible"`
	Inputs     []string    `yaml:"inputs"`
	Slowdown   float64     `yaml:"slowdown"`
	Malleable  *Malleable  `yaml:"malleable"`
}

var koalaKeys = sync.OnceValue(yamldoc.Keys[KoalaJob])

// Component is a part of a job as a user writes it. See protocol.Component.
type Component struct {
	yamldoc.Place
	Label    string `yaml:"label"`
	Nodes    int    `yaml:"nodes"`
	MaxNodes int    `yaml:"max_nodes"`
	Site     string `yaml:"site"`
}

// koalaKey returns a key of KoalaJob that the job has, or "".
func (j *Job) koalaKey() string {
	for _, key := range koalaKeys() {
		// The inputs of a command are the submitter's own files.
		if j.Has(key) && (key != "inputs" || !j.isReal()) {
			return key
		}
	}
	return ""
}

// checkScheduler refuses a key that the job's scheduler cannot serve.
func (j *Job) checkScheduler() error {
	for _, key := range koalaKeys() {
		switch {
		case !j.Has(key) || j.To == toKoala:
		case key != "inputs":
			return j.At(key).Errorf("only KOALA serves a job with %s; give it to: koala", key)
		case j.To != toMeta && !j.isReal():
			return j.At(key).Errorf("only a grid scheduler moves a job's inputs; give it to: meta or to: koala")
		}
	}
	return nil
}

// resolveMetaInputs gives a job for the metascheduler its inputs.
func (s *Scenario) resolveMetaInputs(j *Job, job *protocol.Job) error {
	inputs, err := s.inputs(j)
	if inputs != nil {
		job.Request, s.metaInputs = &protocol.Request{Inputs: inputs}, true
	}
	return err
}

// impliesKoala reports whether a job that names no scheduler goes to KOALA. Any
// scheduler takes a priority, but scenarios of whole nodes and anonymous jobs rely
// on it to mean KOALA. So there it does, unless the job is a command.
func (s *Scenario) impliesKoala(j *Job) bool {
	if j.koalaKey() != "" {
		return true
	}
	return j.Has("priority") && !j.isReal() && j.Terms == (Terms{}) && j.firstOf(needsKeys()) == "" && j.firstOf(holdKeys()) == "" &&
		!slices.ContainsFunc(s.Sites, (*Site).alwaysShares)
}

// noteKoalaByPriority names the first job that only its priority sends to KOALA. It must
// come before the jobs are resolved, which gives them their `to`.
func (s *Scenario) noteKoalaByPriority() {
	for i := range s.Jobs {
		j := &s.Jobs[i]
		if j.To == "" && j.koalaKey() == "" && s.impliesKoala(j) {
			s.note(j.At("priority"), "a job with a priority and no to goes to KOALA, so no batch system orders or preempts by that priority; "+
				"give it to: %s for that, or else to: koala", s.Sites[0].Name)
			return
		}
	}
}

// resolveRequest completes a job for KOALA.
func (s *Scenario) resolveRequest(j *Job, job *protocol.Job) (err error) {
	switch {
	case j.Has("stage_in") || j.Has("stage_out"):
		return j.At("to").Errorf("KOALA does not stage inside a site; leave out stage_in and stage_out, and name the job's files in inputs")
	case j.koalaKey() == "" && !j.Has("priority"):
		return nil
	case j.Has("components") && (j.Has("nodes") || j.Flexible):
		return j.At("components").Errorf("a job with components can have neither nodes nor flexible; keep one")
	case j.Has("components") && len(j.Components) == 0:
		return j.At("components").Errorf("components is empty; give a list such as [{nodes: 2}, {nodes: 2, site: a}]")
	case j.Has("slowdown"):
		if err := checkSlowdown(j.At("slowdown"), j.Slowdown); err != nil {
			return err
		}
	}
	r := &protocol.Request{Flexible: j.Flexible, Priority: j.Priority, Slowdown: j.Slowdown}
	r.Inputs, err = s.inputs(j)
	if err != nil {
		return err
	}
	if j.Components != nil {
		job.Nodes = 0
	}
	for _, c := range j.Components {
		if err := s.checkComponent(&c); err != nil {
			return err
		}
		r.Components = append(r.Components, protocol.Component{Label: c.Label, Nodes: c.Nodes, MaxNodes: c.MaxNodes, Site: c.Site})
		job.Nodes += c.Nodes
	}
	job.Request = r
	if j.Malleable != nil {
		return s.resolveMalleable(j, job)
	}
	return nil
}

// inputs returns the scenario's files that a job fetches, or nil.
func (s *Scenario) inputs(j *Job) ([]string, error) {
	if j.isReal() || len(j.Inputs) == 0 {
		return nil, nil
	}
	return j.Inputs, s.checkInputs(j.At("inputs"), j.Inputs)
}

func (s *Scenario) checkComponent(c *Component) (err error) {
	if !c.Has("nodes") {
		c.Nodes = max(c.Nodes, 1)
	}
	switch {
	case c.Nodes < 1 || c.Nodes > units.MaxNodes:
		return c.At("nodes").Errorf("the component asks for %d nodes; give it from 1 to %d", c.Nodes, units.MaxNodes)
	case c.Has("max_nodes") && (c.MaxNodes < c.Nodes || c.MaxNodes > units.MaxNodes):
		return c.At("max_nodes").Errorf("max_nodes must be from the component's %d nodes to %d", c.Nodes, units.MaxNodes)
	case c.Site != "":
		_, err = s.site(c.At("site"), c.Site)
	}
	return err
}
