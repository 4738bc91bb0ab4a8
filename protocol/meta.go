package protocol

// MetaConfig spawns a metascheduler.
type MetaConfig struct {
	// Policy is a registered one, or else an outside scheduler. "external:NAME" is always
	// the latter.
	Policy string     `msgpack:"policy"`
	Sites  []SiteInfo `msgpack:"sites"`
	// Resubmit takes back the jobs that lose their nodes or their site, and passes
	// over sites that are down. That is always so for commands.
	Resubmit bool `msgpack:"resubmit"`
	// Estimates predicts by the jobs' walltimes, where they have one, and not by their
	// true durations.
	Estimates bool `msgpack:"estimates"`
	// Files are those that jobs may name as inputs, and Topology is what they cross.
	Files    []File    `msgpack:"files"`
	Topology *Topology `msgpack:"topology"`
	// NoLatency promises that messages to and from the sites take no time. What a site
	// has last said of itself is then as good as its answer to an Inquiry.
	NoLatency bool `msgpack:"no_latency"`
}

// SiteInfo is what a grid scheduler knows of a site beforehand.
type SiteInfo struct {
	Name string `msgpack:"name"`
	// Nodes counts those that compute, and Speed is that of one, in flop/s.
	Nodes int     `msgpack:"nodes"`
	Speed float64 `msgpack:"speed"`
	// Real says that workers back the site. Only such a site runs a Command.
	Real        bool   `msgpack:"real"`
	Fingerprint string `msgpack:"fingerprint"`
	// Cluster is that of the site's batch system.
	Cluster *Cluster `msgpack:"cluster"`
}

// SiteJoined tells a grid scheduler of a new site, or of a change in one.
type SiteJoined struct {
	Site SiteInfo `msgpack:"site"`
}

// Kind implements Message.
func (*SiteJoined) Kind() string { return "site-joined" }

// Kind implements Message.
func (*MetaConfig) Kind() string { return "meta" }
