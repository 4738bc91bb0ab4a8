package protocol

// MetaConfig spawns a metascheduler.
type MetaConfig struct {
	Policy string     `msgpack:"policy"`
	Sites  []SiteInfo `msgpack:"sites"`
}

// SiteInfo is what a grid scheduler knows of a site beforehand.
type SiteInfo struct {
	Name string `msgpack:"name"`
	// Nodes counts those that compute, and Speed is that of one, in flop/s.
	Nodes int     `msgpack:"nodes"`
	Speed float64 `msgpack:"speed"`
}

// Kind implements Message.
func (*MetaConfig) Kind() string { return "meta" }
