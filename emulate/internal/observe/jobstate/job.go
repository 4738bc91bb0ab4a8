package jobstate

import (
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// Phase is how far a job has come.
type Phase uint8

// The phases. Without Config.Progress a job is Queued until it is Over.
const (
	// Queued is the phase of a job that waits at a scheduler.
	Queued Phase = iota
	// Claiming is that of a job which KOALA has placed, until all its parts start.
	Claiming
	// Running lasts until the job is queued again or has its outcome, which may
	// come a step after it has given up its nodes.
	Running
	// Over is seen only in an Ended event.
	Over
)

// A Job is what the messages have told of one job. Only its Tracker changes it,
// and no longer once it is Over.
type Job struct {
	// Job is the request as it was first submitted.
	*protocol.Job
	// At is the scheduler that has the job now.
	At    protocol.Address
	Phase Phase
	// EligibleAt is when the job could first queue. It is protocol.Never while the
	// Holder keeps the job.
	EligibleAt protocol.Time

	// The remaining fields need Config.Progress.

	// Attempt is the number of its latest start, from 1.
	Attempt int
	// Why is the latest reason for the job to wait. It is empty while it runs.
	Why string
	// Parts is KOALA's placement, until the job is queued again.
	Parts []protocol.Part
	// Held has the job's nodes, with one entry for each site.
	Held []Holding
	// Shares are what it has of those nodes, unless it has them whole.
	Shares []protocol.Share

	older, newer *Job
}

// A Holding is the nodes that a job has on one site.
type Holding struct {
	Site  string
	Nodes protocol.NodeSet
}

// NodesOn returns the nodes that the job holds on a site.
func (j *Job) NodesOn(site string) protocol.NodeSet {
	for _, h := range j.Held {
		if h.Site == site {
			return h.Nodes
		}
	}
	return nil
}

// Width counts the nodes that the job holds on all sites.
func (j *Job) Width() int {
	width := 0
	for _, h := range j.Held {
		width += h.Nodes.Len()
	}
	return width
}

// Sites returns the sorted names of the sites where the job is queued, placed or
// running. There are none while a grid scheduler has yet to choose.
func (j *Job) Sites() []string {
	if isBatch(j.At) {
		return []string{j.At.Name()}
	}
	var sites []string
	for _, part := range j.Parts {
		sites = append(sites, part.Site)
	}
	slices.Sort(sites)
	return slices.Compact(sites)
}

// LastAttempt returns all the nodes that an ended job had since its last start,
// and their sites in the order of the outcome's spans.
func LastAttempt(o *protocol.Outcome) (nodes protocol.NodeSet, sites []string) {
	if o.Attempts == 0 {
		return nil, nil
	}
	for _, span := range o.Spans {
		if span.End <= o.Start && span.Start != o.Start {
			continue
		}
		nodes = nodes.Union(span.Nodes)
		if !slices.Contains(sites, span.Site) {
			sites = append(sites, span.Site)
		}
	}
	return nodes, sites
}

func isBatch(a protocol.Address) bool { return a.Role() == "batch" }
