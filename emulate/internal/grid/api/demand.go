package api

// AskDemand is the call by which a worker's token learns whether its site needs more workers.
var AskDemand = Method[None, Demand]("demand")

// Demand counts slots. It names no job and no user.
type Demand struct {
	// Waiting are those of the queued commands that could start at the site now.
	// Untimed are those of them that have no walltime.
	Waiting int `msgpack:"waiting"`
	Untimed int `msgpack:"untimed"`
	// Busy are those of the site's that run a job.
	Busy int `msgpack:"busy"`
	// Workers counts the site's that take jobs. Offered are their slots, of which some are Free.
	Workers int `msgpack:"workers"`
	Offered int `msgpack:"offered"`
	Free    int `msgpack:"free"`
}
