package policy

import "github.com/gridstage/gridstage/protocol"

// Placement chooses the sites of a job's components for KOALA.
type Placement interface {
	// Place returns a plan for all of the job, or one with no parts if the job
	// does not fit. It must not change or keep the view.
	//
	// KOALA also asks what would happen on an empty grid, or with running jobs
	// shrunk, so a call does not mean that the job is placed. A job that does not
	// fit the empty grid is rejected.
	Place(view *PlacementView) PlacementPlan
}

// NewPlacement creates KOALA's placement policy. Register it with actors.Provide.
type NewPlacement func(Options) Placement

// PlacementView is a job and the grid as KOALA believes it to be.
type PlacementView struct {
	Now protocol.Time
	Job protocol.JobID
	// Components are the largest first, each at its least size.
	Components []Component
	// Flexible allows the job's only component to be split into several parts.
	Flexible bool
	// Sites are those that can run the job, in the platform's order.
	Sites []PlacementSite
}

// Component is a part of a job that needs nodes of a single site.
type Component struct {
	Nodes int
	// Site is the only site that will do, or empty.
	Site string
}

// PlacementSite is a site that a component may go to.
type PlacementSite struct {
	Name string
	Idle int
	// Speed is that of one node, in flop/s.
	Speed float64
	// Transfer is how long the job's inputs take to get here from their nearest
	// replicas. It is zero if the site holds them all.
	Transfer protocol.Duration
}

// PlacementPlan is a placement policy's decision.
type PlacementPlan struct {
	Parts []Part
	// Why completes the sentence "It went to these sites because ...".
	Why string
}

// Part puts a component, or some nodes of a flexible one, on a site.
type Part struct {
	// Component and Site are indexes into the view.
	Component, Site int
	Nodes           int
}
