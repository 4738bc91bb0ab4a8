package policy

import "github.com/gridstage/gridstage/protocol"

// Meta chooses the site of each task that a metascheduler gets.
type Meta interface {
	// Choose is called once for each task. It must not change or keep the view.
	Choose(view *MetaView) MetaPlan
}

// NewMeta creates the policy of one metascheduler. Register it with
// actors.Provide.
type NewMeta func(Options) Meta

// MetaView is a task and the sites that it can go to.
type MetaView struct {
	Now protocol.Time
	Job *protocol.Job
	// Offers come from the sites that are large enough, in the platform's order.
	// There is at least one.
	Offers []Offer
	// Load returns how long the running and queued jobs of an offer's site, and the tasks
	// sent to it, would keep all its working nodes busy.
	Load func(Offer) protocol.Duration
}

// Offer is what one site can do for a task.
type Offer struct {
	Site string
	// Rank is the site's place among all the sites of the metascheduler.
	Rank int
	// Completion is predicted from the site's speed, its queue, the tasks already sent
	// to it and the transfer of the task's inputs. It is protocol.Never while too many nodes are down.
	Completion protocol.Time
}

// MetaPlan is a metascheduler policy's decision.
type MetaPlan struct {
	// Offer is an index into the view.
	Offer int
	// Why completes the sentence "It went to this site because ...". Tasks that
	// follow each other to a site for the same reason share a message.
	Why string
}
