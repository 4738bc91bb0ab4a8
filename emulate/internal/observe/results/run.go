package results

import "github.com/gridstage/gridstage/protocol"

// Run is what the results need to know of a run beyond its messages.
type Run struct {
	Name  string
	Seed  uint64
	Sites []Site
	// MetaPolicy and Placement name the policies of the metascheduler and of KOALA.
	MetaPolicy, Placement string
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
	// Groups divide Nodes by what they have. There are none where the platform
	// does not say.
	Groups []NodeGroup
	// Numerics gives the site's true results, in a run that classifies sites.
	Numerics *protocol.Numerics
}

// A NodeGroup is nodes that are alike.
type NodeGroup struct {
	Name  string
	Nodes protocol.NodeSet
	// Cores, Memory (in bytes) and GPUs are those of each node. Zero cores or
	// memory means that the platform does not say.
	Cores  int
	Memory int64
	GPUs   int
}

// Study describes how a run classifies sites.
type Study struct {
	Goal       protocol.Goal
	Method     string
	Alpha, Rho float64
	// Baseline is the makespan of the state of the art on the idle platform.
	Baseline protocol.Duration
}
