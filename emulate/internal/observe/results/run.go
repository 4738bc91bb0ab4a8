package results

import "github.com/gridstage/gridstage/protocol"

// Run is what the results need to know of a run beyond its messages.
type Run struct {
	Name  string
	Seed  uint64
	Sites []Site
	// Study is nil unless the run classifies sites.
	Study *Study
}

// Site describes a site as the run begins.
type Site struct {
	Name, Domain string
	// Nodes are those that compute, and Speed is that of one, in flop/s.
	Nodes protocol.NodeSet
	Speed float64
	// Policy is that of the batch system.
	Policy string
	// Numerics gives the site's true results, in a run that classifies sites.
	Numerics *protocol.Numerics
}

// Study describes how a run classifies sites.
type Study struct {
	Goal       protocol.Goal
	Method     string
	Alpha, Rho float64
	// Baseline is the makespan of the state of the art on the idle platform.
	Baseline protocol.Duration
}
