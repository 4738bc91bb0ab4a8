package policy

import "github.com/gridstage/gridstage/protocol"

// Resize divides a change in one site's nodes among its malleable jobs, which
// are given oldest first. Both methods return by how much each job changes: one
// number for each, none negative, and none that takes a job past its bounds.
// They must not change or keep jobs.
type Resize interface {
	// Grow hands out at most that many nodes.
	Grow(jobs []ResizeJob, nodes int) []int
	// Shrink takes exactly that many nodes. The jobs have them to spare.
	Shrink(jobs []ResizeJob, nodes int) []int
}

// NewResize creates KOALA's resize policy. Register it with actors.Provide.
type NewResize func() Resize

// ResizeJob is a malleable job on one site. A job with several components there
// is listed once for each.
type ResizeJob struct {
	ID             protocol.JobID
	Size, Min, Max int
}
