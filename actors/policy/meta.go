package policy

import "github.com/gridstage/gridstage/protocol"

// Meta chooses the site of each task that a metascheduler gets.
type Meta interface {
	// Choose returns the index of one of the offers. They come from the sites
	// that are large enough, in the platform's order, and there is at least one.
	Choose(task *protocol.Job, offers []Offer) int
	// Why completes the sentence "It went to this site because ...".
	Why() string
}

// NewMeta creates the policy of one metascheduler. Register it with
// actors.Provide.
type NewMeta func() Meta

// Offer is what one site can do for a task.
type Offer struct {
	Site string
	// Rank is the site's place among all the sites of the metascheduler.
	Rank int
	// Completion is predicted from the site's speed, its queue and the tasks
	// already sent to it. It is protocol.Never while too many nodes are down.
	Completion protocol.Time
}
