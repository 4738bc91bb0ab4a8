package api

import "github.com/gridstage/gridstage/protocol"

// AskDemand is the call by which a worker's token learns whether its site needs more workers.
var AskDemand = Method[DemandQuery, Demand]("demand")

// DemandQuery describes the workers that could come.
type DemandQuery struct {
	// Lifetime is 0 if it is not limited, or not known.
	Lifetime protocol.Duration `msgpack:"lifetime"`
}

// Demand counts slots. It names no job and no user.
type Demand struct {
	// Waiting are those of the queued commands that could start at the site now.
	// It leaves out the TooLong, whose walltime is missing or exceeds the query's Lifetime.
	Waiting int `msgpack:"waiting"`
	TooLong int `msgpack:"too_long"`
	// Busy are those of the site's that run a job.
	Busy int `msgpack:"busy"`
	// Workers counts the site's that take jobs. Offered are their slots, of which some are Free.
	Workers int `msgpack:"workers"`
	Offered int `msgpack:"offered"`
	Free    int `msgpack:"free"`
}
