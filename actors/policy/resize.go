package policy

import "github.com/gridstage/gridstage/protocol"

// Resize divides a change in one site's nodes among its malleable jobs. Neither
// method may change or keep the view.
//
// A job may turn out to have no use for its share. KOALA then asks again without
// that job, so a call does not mean that the jobs are resized.
type Resize interface {
	// Grow hands out at most the view's Nodes.
	Grow(view *ResizeView) ResizePlan
	// Shrink takes exactly the view's Nodes. The jobs have them to spare.
	Shrink(view *ResizeView) ResizePlan
}

// NewResize creates KOALA's resize policy. Register it with actors.Provide.
type NewResize func(Options) Resize

// ResizeView is a number of nodes to divide on one site.
type ResizeView struct {
	Now   protocol.Time
	Site  string
	Nodes int
	// Jobs are those that can change in that direction, the oldest first.
	Jobs []ResizeJob
}

// ResizeJob is a malleable job on one site. A job with several components there
// is listed once for each.
type ResizeJob struct {
	ID protocol.JobID
	// Min and Max bound its Size on this site, given what it has elsewhere.
	Size, Min, Max int
}

// ResizePlan is a resize policy's decision.
type ResizePlan struct {
	// By says how many nodes each of the view's Jobs gains or loses. No number is
	// negative, and none takes a job past its bounds.
	By []int
}
